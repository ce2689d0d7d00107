#include "sandbox/supervisor/state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sandbox/control_plane/etcd_process.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

SupervisorState::SupervisorState(Folder folder, Runtime runtime)
    : folder_(std::move(folder)), runtime_(std::move(runtime)), machine_store_(folder_) {
  make_private_folder(folder_.machines());
  make_private_folder(folder_.clusters());
  make_private_folder(folder_.unreachable());
  for (const auto& entry : std::filesystem::directory_iterator(folder_.clusters())) {
    const auto found = entry.is_directory() ? read_access(entry) : std::nullopt;
    if (found && has_member(found->cluster)) {
      planes_[found->cluster] = std::make_shared<ControlPlane>(runtime_, machine_store_, entry, *found);
    } else {
      remove_tree(entry);  // Its making or its deletion was cut short.
    }
  }
}

std::vector<MachineRecord> SupervisorState::list() {
  const std::lock_guard lock(mutex_);
  return machine_store_.list();
}

std::vector<MachineRecord> SupervisorState::list(const std::string& cluster) {
  const std::lock_guard lock(mutex_);
  return machine_store_.list(cluster);
}

MachineRecord SupervisorState::create(const MachineRecord& wanted) {
  const std::lock_guard lock(mutex_);
  return machine_store_.create(wanted);
}

void SupervisorState::power_off(const std::string& id) {
  machine_store_.power_off(id);
  const auto record = machine_store_.find(id);
  if (!record || record->installed.member_key.empty()) return;
  if (const auto plane = find_plane(record->machine.identity.cluster)) plane->members().settle();
}

void SupervisorState::destroy(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto record = machine_store_.find(id);
  if (!record) return;
  const auto& cluster = record->machine.identity.cluster;
  machine_store_.destroy(id);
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

void SupervisorState::update_mesh(const std::string& cluster) {
  for (const auto& record : machine_store_.list(cluster)) {
    if (!record.answers()) continue;
    machine_store_.install(record.machine.id,
                           [](Installation& installed) { installed.mesh_outdated = false; });
  }
}

void SupervisorState::note_change_of_peers(const std::string& cluster) {
  if (machine_store_.unreachable_names().empty() && machine_store_.names_where(&Installation::hung).empty())
    return;
  for (const auto& record : machine_store_.list(cluster)) {
    if (!record.is_cut_off() || !record.installed.set_up) continue;
    machine_store_.install(record.machine.id,
                           [](Installation& installed) { installed.mesh_outdated = true; });
  }
}

std::vector<etcd::Peer> SupervisorState::peers(const std::string& cluster) {
  const auto plane = find_plane(cluster);
  return plane ? plane->members().peers() : std::vector<etcd::Peer>();
}

std::optional<Access> SupervisorState::access(const std::string& cluster, const std::stop_token& stop) {
  const auto plane = find_plane(cluster);
  if (!plane) return std::nullopt;
  return plane->await_ready(stop).access;
}

void SupervisorState::await_all(const std::stop_token& stop) {
  for (const auto& cluster : clusters()) {
    try {
      access(cluster, stop);
    } catch (const NoQuorum& error) {
      log::warning(error.what());  // That is the state in which it was left.
    }
  }
}

std::vector<std::string> SupervisorState::clusters() {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  names.reserve(planes_.size());
  for (const auto& [name, plane] : planes_) names.push_back(name);
  return names;
}

std::shared_ptr<ControlPlane> SupervisorState::find_plane(const std::string& cluster) {
  const std::lock_guard lock(mutex_);
  return planes_.contains(cluster) ? planes_.at(cluster) : nullptr;
}

std::shared_ptr<ControlPlane> SupervisorState::found_plane(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto record = machine_store_.find(id);
  if (!record) throw Error("cannot start a control plane on a machine that is gone");
  const auto& identity = record->machine.identity;
  if (planes_.contains(identity.cluster)) {
    if (!record->installed.member_key.empty()) return planes_.at(identity.cluster);
    throw Error(fmt::format("cannot start a control plane on {}: cluster {} has one already", identity.name,
                            identity.cluster));
  }
  const auto home = create_cluster_folder(folder_.clusters(), identity.cluster);
  machine_store_.install(id, [&](Installation& installed) {
    installed.member_key = random_hex(8);
    installed.initial_cluster = identity.name + '=' + peer_url_of(record->machine);
    installed.founder = true;
  });
  return planes_[identity.cluster] =
             std::make_shared<ControlPlane>(runtime_, machine_store_, home, read_access(home).value());
}

bool SupervisorState::has_member(const std::string& cluster) const {
  return std::ranges::any_of(machine_store_.list(cluster, Role::Control), [](const MachineRecord& record) {
    return !record.installed.member_key.empty();
  });
}

}  // namespace repool::sandbox
