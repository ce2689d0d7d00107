#include "sandbox/site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sandbox/node_duties.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

Site::Site(Folder folder, Runtime runtime)
    : folder_(std::move(folder)), runtime_(std::move(runtime)), fleet_(folder_.machines()) {
  make_private_folder(folder_.machines());
  make_private_folder(folder_.clusters());
  for (const auto& entry : std::filesystem::directory_iterator(folder_.clusters())) {
    const auto found = entry.is_directory() ? read_access(entry) : std::nullopt;
    if (found && has_control_machine(found->cluster)) {
      planes_[found->cluster] = std::make_shared<ControlPlane>(runtime_, fleet_, entry, *found);
    } else {
      remove_tree(entry);  // Its making or its deletion was cut short.
    }
  }
}

std::vector<MachineRecord> Site::list() {
  const std::lock_guard lock(mutex_);
  return fleet_.list();
}

MachineRecord Site::create(const MachineRecord& wanted) {
  const std::lock_guard lock(mutex_);
  return fleet_.create(wanted);
}

void Site::power_off(const std::string& id) { fleet_.power_off(id); }

void Site::destroy(const std::string& id) {
  const std::lock_guard lock(mutex_);
  fleet_.destroy(id);
  for (auto entry = planes_.begin(); entry != planes_.end();) {
    if (has_control_machine(entry->first)) {
      ++entry;
      continue;
    }
    log::info(entry->first + ": its last control machine is gone; deleting its control plane");
    const auto plane = entry->second;
    entry = planes_.erase(entry);
    plane->stop();
    remove_tree(plane->folder());
  }
}

void Site::initialise(const Machine& machine, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto identity = require_voice(machine).record().machine.identity;
  if (identity.role != Role::Control) {
    throw Error(
        fmt::format("cannot start a control plane on {}: it is not a control machine", identity.name));
  }
  if (!planes_.contains(identity.cluster)) {
    const auto home = create_cluster_folder(folder_.clusters(), identity.cluster);
    planes_[identity.cluster] =
        std::make_shared<ControlPlane>(runtime_, fleet_, home, read_access(home).value());
  }
  const auto plane = planes_.at(identity.cluster);
  lock.unlock();
  plane->await_ready(stop);
}

void Site::join(const Machine& machine, const Version& version, const NodeMetadata& metadata,
                const std::stop_token& stop) {
  const auto identity = require_voice(machine).record().machine.identity;
  const auto plane = find_plane(identity.cluster);
  if (!plane) {
    throw Error(
        fmt::format("cannot join {}: cluster {} has no control plane", identity.name, identity.cluster));
  }
  const auto api = plane->await_ready(stop);
  register_node(*api.client, require_voice(machine), version, metadata);
}

std::optional<Access> Site::access(const std::string& cluster, const std::stop_token& stop) {
  const auto plane = find_plane(cluster);
  if (!plane) return std::nullopt;
  return plane->await_ready(stop).access;
}

void Site::await_all(const std::stop_token& stop) {
  for (const auto& cluster : clusters()) access(cluster, stop);
}

std::vector<std::string> Site::clusters() {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  names.reserve(planes_.size());
  for (const auto& [name, plane] : planes_) names.push_back(name);
  return names;
}

bool Site::has_control_machine(const std::string& cluster) const {
  return std::ranges::any_of(fleet_.list(), [&](const MachineRecord& record) {
    return record.machine.identity.cluster == cluster && record.machine.identity.role == Role::Control;
  });
}

Fleet::Voice Site::require_voice(const Machine& machine) const {
  if (auto voice = fleet_.voice_of(machine.id)) return std::move(*voice);
  throw Error(fmt::format("cannot reach machine {}: it is powered off or gone", machine.identity.name));
}

std::shared_ptr<ControlPlane> Site::find_plane(const std::string& cluster) {
  const std::lock_guard lock(mutex_);
  return planes_.contains(cluster) ? planes_.at(cluster) : nullptr;
}

}  // namespace repool::sandbox
