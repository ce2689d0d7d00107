#include "sandbox/supervisor/state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sandbox/control_plane/etcd_process.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

Site::Site(Folder folder, Runtime runtime)
    : folder_(std::move(folder)), runtime_(std::move(runtime)), fleet_(folder_) {
  make_private_folder(folder_.machines());
  make_private_folder(folder_.clusters());
  make_private_folder(folder_.unreachable());
  for (const auto& entry : std::filesystem::directory_iterator(folder_.clusters())) {
    const auto found = entry.is_directory() ? read_access(entry) : std::nullopt;
    if (found && has_member(found->cluster)) {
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

std::vector<MachineRecord> Site::list(const std::string& cluster) {
  const std::lock_guard lock(mutex_);
  return fleet_.list(cluster);
}

MachineRecord Site::create(const MachineRecord& wanted) {
  const std::lock_guard lock(mutex_);
  return fleet_.create(wanted);
}

void Site::power_off(const std::string& id) {
  fleet_.power_off(id);
  const auto record = fleet_.find(id);
  if (!record || record->installed.member_key.empty()) return;
  if (const auto plane = find_plane(record->machine.identity.cluster)) plane->members().settle();
}

void Site::destroy(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto record = fleet_.find(id);
  if (!record) return;
  const auto& cluster = record->machine.identity.cluster;
  fleet_.destroy(id);
  note_change_of_peers(cluster);
  if (record->installed.member_key.empty() || !planes_.contains(cluster)) return;
  const auto plane = planes_.at(cluster);
  if (has_member(cluster)) {
    lock.unlock();
    return plane->members().settle();
  }
  log::info(cluster + ": its last control node is gone; deleting its control plane");
  planes_.erase(cluster);
  plane->stop();
  remove_tree(plane->folder());
}

void Site::rewire(const std::string& cluster) {
  for (const auto& record : fleet_.list(cluster)) {
    if (!record.answers()) continue;
    fleet_.install(record.machine.id, [](Installation& installed) { installed.miswired = false; });
  }
}

void Site::note_change_of_peers(const std::string& cluster) {
  if (fleet_.unreachable_names().empty() && fleet_.names_where(&Installation::hung).empty()) return;
  for (const auto& record : fleet_.list(cluster)) {
    if (!record.is_cut_off() || !record.installed.set_up) continue;
    fleet_.install(record.machine.id, [](Installation& installed) { installed.miswired = true; });
  }
}

std::vector<etcd::Seat> Site::seats(const std::string& cluster) {
  const auto plane = find_plane(cluster);
  return plane ? plane->members().seats() : std::vector<etcd::Seat>();
}

std::optional<Access> Site::access(const std::string& cluster, const std::stop_token& stop) {
  const auto plane = find_plane(cluster);
  if (!plane) return std::nullopt;
  return plane->await_ready(stop).access;
}

void Site::await_all(const std::stop_token& stop) {
  for (const auto& cluster : clusters()) {
    try {
      access(cluster, stop);
    } catch (const NoQuorum& error) {
      log::warning(error.what());  // That is the state in which it was left.
    }
  }
}

std::vector<std::string> Site::clusters() {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  names.reserve(planes_.size());
  for (const auto& [name, plane] : planes_) names.push_back(name);
  return names;
}

std::shared_ptr<ControlPlane> Site::find_plane(const std::string& cluster) {
  const std::lock_guard lock(mutex_);
  return planes_.contains(cluster) ? planes_.at(cluster) : nullptr;
}

std::shared_ptr<ControlPlane> Site::found_plane(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto record = fleet_.find(id);
  if (!record) throw Error("cannot start a control plane on a machine that is gone");
  const auto& identity = record->machine.identity;
  if (planes_.contains(identity.cluster)) {
    if (!record->installed.member_key.empty()) return planes_.at(identity.cluster);
    throw Error(fmt::format("cannot start a control plane on {}: cluster {} has one already", identity.name,
                            identity.cluster));
  }
  const auto home = create_cluster_folder(folder_.clusters(), identity.cluster);
  fleet_.install(id, [&](Installation& installed) {
    installed.member_key = random_hex(8);
    installed.initial_cluster = identity.name + '=' + peer_url_of(record->machine);
    installed.founder = true;
  });
  return planes_[identity.cluster] =
             std::make_shared<ControlPlane>(runtime_, fleet_, home, read_access(home).value());
}

bool Site::has_member(const std::string& cluster) const {
  return std::ranges::any_of(fleet_.list(cluster, Role::Control), [](const MachineRecord& record) {
    return !record.installed.member_key.empty();
  });
}

}  // namespace repool::sandbox
