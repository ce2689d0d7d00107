// What can happen on either side of any port call.
#include <algorithm>

#include "tests/faults/simulation/schedule.hpp"

namespace repool::test {

const std::vector<Schedule::Incident>& Schedule::incidents() {
  static const std::vector<Incident> all{
      {"kill", 8, &Schedule::kill},
      {"call times out", 8, &Schedule::time_out},
      {"call fails", 4, &Schedule::fail},
      {"stop signal", 2, &Schedule::stop},
      {"slow call", 4, &Schedule::slow_call},
      {"lagging view", 10, &Schedule::lag},
      {"lease lapses", 3, &Schedule::lapse_lease},
      {"lease taken away", 2, &Schedule::steal_lease},
      {"second reconciler", 6, &Schedule::start_rival},
      {"push in mid-run", 4, &Schedule::push_midway},
      {"revert", 5, &Schedule::revert},
      {"lock", 14, &Schedule::lock},
      {"cordon by hand", 2, &Schedule::cordon},
      {"another's label, annotation and taint", 4, &Schedule::annotate},
      {"gate closes", 6, &Schedule::close_gate},
      {"local volume", 2, &Schedule::bind_local_volume},
      {"pod with no controller", 1, &Schedule::add_bare_pod},
      {"join will fail", 2, &Schedule::fail_join},
      {"unexplained etcd member", 1, &Schedule::add_stranger},
      {"host path data", 3, &Schedule::write_by_host_path},
      {"pod leaves its files", 12, &Schedule::leave_files},
      {"retained volume, pinned by a label", 2, &Schedule::retain_volume},
      {"files on the data disk", 5, &Schedule::write_to_data_disk},
      {"pods fail on a pool", 10, &Schedule::fail_pods},
      {"job that cannot be retried", 6, &Schedule::start_job},
      {"admission refuses new pods", 4, &Schedule::refuse_admission},
      {"lowest ordered replica breaks", 8, &Schedule::break_lowest_replica},
      {"kubelet stops", 2, &Schedule::stop_kubelet},
      {"host hangs", 2, &Schedule::hang_host},
      {"nodes fail together", 4, &Schedule::cut_off_nodes},
      {"runner's clock is set forward", 2, &Schedule::set_clock_forward},
      {"node dies", 7, &Schedule::cut_power},
      {"machine vanishes", 3, &Schedule::lose_machine}};
  return all;
}

bool Schedule::kill() {
  fault_ = Fault::Kill;
  return true;
}

bool Schedule::time_out() {
  fault_ = Fault::Unavailable;
  return true;
}

bool Schedule::fail() {
  fault_ = Fault::Error;
  return true;
}

bool Schedule::stop() {
  simulation.current().stop = true;
  return true;
}

bool Schedule::slow_call() {
  simulation.take_time(dice_.up_to(2s));
  detail_.clear();
  return true;
}

bool Schedule::lag() {
  if (simulation.has_api()) simulation.freeze_view(dice_.up_to(longest_lag));
  return simulation.has_api();
}

bool Schedule::lapse_lease() {
  if (!simulation.holds_lease()) return false;
  simulation.lapse_lease();
  return true;
}

// Its holder learns of this only when it next asks the remote.
bool Schedule::steal_lease() {
  if (!simulation.holds_lease()) return false;
  world_.store.leases["prod"] = {{"somebody", world_.now() + 5s}, ++world_.store.leases_taken};
  return true;
}

// As often as not, a push has started it.
bool Schedule::start_rival() {
  if (simulation.has_rival()) return false;
  if (dice_.one_in(2)) push_something();
  simulation.start_rival(dice_.up_to(15s));
  return true;
}

bool Schedule::push_midway() {
  push_something();
  return true;
}

bool Schedule::revert() {
  if (ends_in_revert_) return false;
  if (!simulation.newest().clusters.empty() && !author_.revert()) return false;
  simulation.push(author_.manifest());
  detail_ = summary(author_.manifest());
  return true;
}

std::string Schedule::pick_node() {
  if (!simulation.has_api() || world_.api().current_nodes().empty()) return "";
  const auto& nodes = world_.api().current_nodes();
  if (simulation.is_in_run() && nodes.contains(simulation.current().call.subject) && dice_.one_in(2))
    return detail_ = simulation.current().call.subject;
  return detail_ = std::next(nodes.begin(), dice_.between(0, static_cast<int>(nodes.size()) - 1))->first;
}

void Schedule::undo_later(const std::string& what, const std::function<void(FakeCluster&)>& undo) {
  const auto if_there = [this, what, undo, api = &world_.api()] {
    if (!simulation.has_api() || api != &world_.api()) return;
    simulation.tell(what);
    undo(*api);
    world_.wake();
  };
  undoings_.emplace_back(if_there);
  if (!dice_.one_in(4)) world_.after(dice_.up_to(dice_.one_in(3) ? 100ms : 20s), if_there);
}

bool Schedule::lock() {
  const auto node = pick_node();
  if (node.empty()) return false;
  world_.api().lock(node, dice_.pick<std::string>({"true", "false", ""}));
  simulation.oracle.locked_by_hand.insert(node);
  undo_later("unlock " + node, [node](FakeCluster& api) {
    if (api.has_node(node)) api.unlock(node);
  });
  return true;
}

bool Schedule::cordon() {
  const auto name = pick_node();
  if (name.empty() || world_.api().node(name).unschedulable) return false;
  const auto uid = world_.api().node(name).uid;
  world_.api().edit_node(name, [](Node& node) { node.unschedulable = true; });
  simulation.oracle.cordoned_by_hand.insert(uid);
  undo_later("uncordon " + name, [this, name, uid](FakeCluster& api) {
    // Nobody lifts a cordon under a drain that is going on.
    if (!api.has_node(name) || api.node(name).uid != uid ||
        (simulation.disturb && api.node(name).metadata.annotations.contains(keys::drain_started)))
      return;
    if (simulation.oracle.cordoned_by_hand.erase(uid) > 0)
      api.edit_node(name, [](Node& node) { node.unschedulable = false; });
  });
  return true;
}

bool Schedule::annotate() {
  const auto name = pick_node();
  if (name.empty() || world_.api().node(name).metadata.labels.contains(foreign_key)) return false;
  world_.api().edit_node(name, [](Node& node) {
    node.metadata.labels[foreign_key] = node.metadata.annotations[foreign_key] = "yes";
    node.metadata.taints.push_back({foreign_key, "", "PreferNoSchedule"});
  });
  return true;
}

bool Schedule::close_gate() {
  const auto* spec = simulation.current().spec();
  if (!simulation.has_api() || spec == nullptr || spec->policy.gates.empty()) return false;
  const auto step = detail_ = dice_.pick<std::string>({"start", "until", "until", "finish", "settled"});
  simulation.refusing_steps.insert(step);
  undo_later("gate opens: " + step, [this, step](FakeCluster&) { simulation.refusing_steps.erase(step); });
  return true;
}

bool Schedule::bind_local_volume() {
  const auto node = pick_node();
  if (node.empty() || world_.api().node(node).unschedulable) return false;
  const FakeVolume volume{"disk-" + node, "default/disk-" + node, false, true};
  world_.api().volumes[node].push_back(volume);
  undo_later("delete the claim on " + node, [=](FakeCluster& api) { std::erase(api.volumes[node], volume); });
  return true;
}

bool Schedule::add_bare_pod() {
  const auto node = pick_node();
  if (node.empty() || world_.api().node(node).unschedulable) return false;
  world_.api().add_pod("bare", node);
  undo_later("delete the bare pod", [](FakeCluster& api) { api.remove_pod("bare"); });
  return true;
}

bool Schedule::fail_join() {
  world_.cloud.failing_joins = 1;
  return true;
}

bool Schedule::add_stranger() {
  if (!simulation.has_api() || world_.cloud.etcd().find("stranger") != nullptr) return false;
  world_.cloud.etcd().add("stranger", true);
  undo_later("remove the stranger", [this](FakeCluster&) { world_.cloud.etcd().forget("stranger"); });
  return true;
}

bool Schedule::is_down(const std::string& machine) {
  const auto& machines = world_.cloud.machines;
  if (!machines.contains(machine) || machines.at(machine).id != victim_id_) return false;
  const bool is_unreachable = simulation.has_api() && world_.api().has_node(machine) &&
                              world_.api().node(machine).readiness == Readiness::Unreachable;
  return is_unreachable || world_.cloud.host(machine).contact != Contact::Answers;
}

// It works, and is known to have worked.
bool Schedule::can_fail(const std::string& machine) {
  const auto* record = find_record(world_.store.records, "prod");
  if (record == nullptr || !world_.cloud.machines.contains(machine) || !world_.api().has_node(machine))
    return false;
  const auto recorded =
      std::ranges::find(record->nodes, world_.cloud.machines.at(machine).identity, &NodeRecord::identity);
  return recorded != record->nodes.end() && recorded->joined && !has_unseen_files(machine) &&
         world_.api().node(machine).readiness == Readiness::Ready;
}

// One whose loss repool is to get over by itself, and with which etcd keeps its quorum.
std::string Schedule::pick_victim() {
  auto name = pick_node();
  if (name.empty() || !can_fail(name)) return "";
  const auto& machine = world_.cloud.machines.at(name);
  const bool all_work = std::ranges::all_of(world_.api().current_nodes(), [&](const auto& entry) {
    return world_.cloud.machines.contains(entry.first) && world_.cloud.machines.at(entry.first).running;
  });
  if (is_down(victim_) || !all_work) return "";
  if (machine.identity.role == Role::Control) {
    const auto& etcd = world_.cloud.etcd();
    if (etcd.size() < 3 || !etcd.is_whole() || simulation.is_mid_step()) return "";
    happened.insert("control node down");
  }
  simulation.oracle.count_recovered_replicas();
  victim_ = name;
  victim_id_ = machine.id;
  return name;
}

bool Schedule::cut_power() {
  const auto name = pick_victim();
  if (name.empty()) return false;
  world_.cloud.cut_power(name);
  if (!dice_.one_in(3)) return true;
  world_.after(dice_.up_to(70s), [this, name] {
    if (!is_down(name) || !world_.cloud.machines.at(name).running) return;
    note("node comes back", name);
    world_.cloud.restore_power(name);
  });
  return true;
}

bool Schedule::lose_machine() {
  const auto name = pick_victim();
  if (!name.empty()) world_.cloud.lose(name);
  return !name.empty();
}

}  // namespace repool::test
