// Data on nodes, the faults that a repair meets, and what a person does about them.
#include <algorithm>

#include "model/text.hpp"
#include "tests/faults/simulation/schedule.hpp"

namespace repool::test {

// Nothing new is written to a node once it is cordoned, or down.
std::string Schedule::pick_writable_node() {
  auto name = pick_node();
  const bool works = world_.cloud.machines.contains(name) && !world_.api().node(name).unschedulable &&
                     world_.api().node(name).readiness == Readiness::Ready &&
                     world_.cloud.host(name).contact == Contact::Answers;
  return works ? name : "";
}

void Schedule::write_files(const std::string& node, const std::string& path,
                           const std::function<void(FakeCluster&)>& move) {
  world_.cloud.files(node).insert(path);
  undo_later("move " + path + " off " + node, [=, this](FakeCluster& api) {
    if (world_.cloud.machines.contains(node)) world_.cloud.files(node).erase(path);
    move(api);
  });
}

bool Schedule::write_by_host_path() {
  const auto node = pick_writable_node();
  if (node.empty()) return false;
  const auto pod = "writer" + std::to_string(undoings_.size());
  const auto path = "/srv/" + pod;
  world_.api().add_pod(pod, node, dice_.one_in(3) ? "DaemonSet" : "Store").host_paths = {{path}};
  write_files(node, path, [=](FakeCluster& api) {
    api.remove_pod(pod);
    if (!api.has_node(node)) return;
    api.edit_node(node, [&](Node& edited) {
      auto& annotations = edited.metadata.annotations;
      if (!annotations.contains(keys::host_path_data)) return;
      auto lines = split(annotations.at(keys::host_path_data), '\n');
      std::erase_if(lines, [&](const std::string& line) { return line.ends_with(path); });
      annotations[keys::host_path_data] = join(lines, "\n");
    });
  });
  return true;
}

// Only the status tells of them then, so it has to have them.
bool Schedule::leave_files() {
  const auto* record = find_record(world_.store.records, "prod");
  if (record == nullptr || !simulation.has_api() || simulation.has_rival()) return false;
  for (const auto& node : record->nodes) {
    for (const auto& [path, workload] : node.written_paths) {
      const auto pod = path.substr(path.rfind('/') + 1);
      if (!world_.api().pods.contains(pod)) continue;
      world_.api().remove_pod(pod);
      return true;
    }
  }
  return false;
}

bool Schedule::retain_volume() {
  const auto node = pick_writable_node();
  if (node.empty()) return false;
  const auto name = "shelf" + std::to_string(undoings_.size());
  const auto key = "example.com/" + name;
  world_.api().edit_node(node, [&](Node& edited) { edited.metadata.labels[key] = "a"; });
  const PersistentVolume volume{.name = name,
                                .affinity = {{.labels = {{.key = key, .values = {"a"}}}}},
                                .source = PersistentVolume::Source::Local,
                                .state = PersistentVolume::State::Retained,
                                .path = "/srv/" + name};
  world_.api().other_volumes.push_back(volume);
  write_files(node, volume.path, [=](FakeCluster& api) { std::erase(api.other_volumes, volume); });
  return true;
}

bool Schedule::write_to_data_disk() {
  const auto node = pick_writable_node();
  if (node.empty() || !simulation.real_servers ||
      world_.api().node(node).metadata.labels.at(keys::role) != "compute")
    return false;
  write_files(node, data_disk_path, [](FakeCluster& /*api*/) {});
  return true;
}

// Files that no run has seen, and to which no pod or volume leads, cannot be known once the host is silent.
bool Schedule::has_unseen_files(const std::string& machine) {
  if (!world_.cloud.files(machine).contains(data_disk_path)) return false;
  const auto& nodes = world_.status().nodes;
  const auto recorded =
      std::ranges::find(nodes, world_.cloud.machines.at(machine).identity, &NodeRecord::identity);
  return recorded->host.data_disk != DataDisk::HasFiles || simulation.is_in_run();
}

bool Schedule::stop_kubelet() {
  const auto name = pick_victim();
  if (!name.empty()) world_.cloud.stop_kubelet(name);
  return !name.empty();
}

bool Schedule::hang_host() {
  const auto name = pick_victim();
  if (!name.empty()) world_.cloud.hang(name);
  return !name.empty();
}

// All of one compute pool, or one compute node of each.
bool Schedule::cut_off_nodes() {
  const auto first = pick_victim();
  if (first.empty()) return false;
  const bool whole_pool = !dice_.one_in(3);
  const auto pool = world_.cloud.machines.at(first).identity.pool;
  std::set<std::string> pools;
  std::vector<Machine> machines;
  for (const auto& node : world_.status().nodes) {
    const auto& identity = node.identity;
    if (identity.role == Role::Compute && can_fail(identity.name) &&
        (whole_pool ? identity.pool == pool : pools.insert(identity.pool).second))
      machines.push_back(world_.cloud.machines.at(identity.name));
  }
  if (machines.size() < 2) return false;
  for (const auto& machine : machines) world_.cloud.cut_power(machine.identity.name);
  const auto reconnect = [this, machines] {
    for (const auto& machine : machines) {
      const auto found = world_.cloud.machines.find(machine.identity.name);
      if (found != world_.cloud.machines.end() && found->second.id == machine.id && found->second.running)
        world_.cloud.restore_power(machine.identity.name);
    }
  };
  undoings_.emplace_back(reconnect);
  // Long enough for repairs to be due.
  storm_lasts_ = std::max<Duration>(storm_lasts_, 90s);
  return true;
}

bool Schedule::set_clock_forward() {
  simulation.current().skew += dice_.pick<Duration>({20s, 11min, 24h});
  return true;
}

// Nothing tells repool that the data of a silent machine has been moved.
bool Schedule::answer_dead_data_node(const std::string& phase) {
  if (phase != "Waiting") return false;
  for (const auto& wait : world_.status().waits) {
    if (wait.reason != wait_reasons::local_volume || world_.cloud.host(wait.node).contact == Contact::Answers)
      continue;
    note("person: deletes a dead server that is held for its disk", wait.node);
    world_.cloud.lose(wait.node);
    return true;
  }
  return false;
}

}  // namespace repool::test
