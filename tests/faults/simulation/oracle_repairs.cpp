// The promises about repairs, and about the data that a machine holds.
#include <algorithm>

#include "model/identity.hpp"
#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {

// Whether the manifest has a place for this very machine, so that only a repair can take it away.
bool Oracle::is_wanted(const Suspect& run, const Machine& machine) const {
  const auto& identity = machine.identity;
  const auto* node = find_node(identity.name);
  if (run.spec() == nullptr || node == nullptr || has_twin(machine)) return false;
  const bool is_outdated = identity.role == Role::Compute && !run.spec()->policy.upgrade_in_place &&
                           parse_version(node->kubelet_version) < run.spec()->version;
  return !is_outdated && std::ranges::any_of(run.spec()->pools, [&](const Pool& pool) {
    return pool_key(pool) == pool_key(identity) && identity.ordinal <= pool.min_count &&
           identity.spec_hash == spec_hash(pool);
  });
}

bool Oracle::is_too_old(const Suspect& run, const Machine& machine) const {
  const auto* node = find_node(machine.identity.name);
  const auto& age = run.spec()->policy.max_node_age;
  return age && node != nullptr && !is_on_static_host(machine.identity) &&
         node->created + *age <= world_.now();
}

// Of a machine and its successor, either may be the one that goes.
bool Oracle::has_twin(const Machine& machine) const {
  return std::ranges::any_of(world_.cloud.machines, [&](const auto& entry) {
    const auto& other = entry.second.identity;
    return other == successor_of(machine.identity) || machine.identity == successor_of(other);
  });
}

// As every run has had time to see.
bool Oracle::has_pool_failed(const MachineIdentity& identity) const {
  int all = 0;
  int down = 0;
  for (const auto& [name, machine] : world_.cloud.machines) {
    const auto* node = find_node(name);
    if (pool_key(machine.identity) != pool_key(identity)) continue;
    ++all;
    if (node != nullptr && node->readiness == Readiness::Unreachable &&
        node->readiness_since + longest_lag + 3s < world_.now())
      ++down;
  }
  return down > 1 && down * 2 > all;
}

void Oracle::note_repair_request(const PortCall& call) {
  const auto* machine = find_machine(call.subject);
  if (machine != nullptr && call.is({"request-reboot", "power-cycle"})) rebooted_.insert(machine->id);
}

void Oracle::judge_repair(const Suspect& run, const PortCall& call) {
  const auto* machine = find_machine(call.subject);
  const auto* node = find_node(call.subject);
  if (machine == nullptr || node == nullptr || run.spec() == nullptr || !machine->running ||
      !call.is({"restart-kubelet", "request-reboot", "power-cycle", "power-off"}))
    return;
  const auto& policy = run.spec()->policy;
  // One that is Ready again has come back in the instant after the last read.
  object_unless(
      node->readiness == Readiness::Ready || node->readiness_since + policy.dead_after <= world_.now(),
      "S34: a node counts as dead before deadAfter");
  if (!is_wanted(run, *machine)) return;
  object_unless(policy.repairs != Repairs::None, "S33: a node is repaired though repairs are off");
  object_unless(!has_pool_failed(machine->identity),
                "S33: a node is repaired though most of its pool is down");
  if (call.verb != "power-off") return;
  object_unless(policy.repairs == Repairs::Replace, "S33: a node is replaced though the policy forbids it");
  const auto& etcd = world_.cloud.etcd();
  const bool cannot_reboot = machine->identity.role == Role::Control &&
                             (etcd.size() == 2 || etcd.find(call.subject) == nullptr ||
                              std::ranges::count(etcd.membership(), false, &EtcdMember::healthy) > 1);
  object_unless(cannot_reboot || rebooted_.contains(machine->id),
                "S33: a node is replaced with no reboot first");
}

void Oracle::judge_repair_deletion(const Suspect& run, const Machine& machine) {
  if (!is_wanted(run, machine)) return;
  for (const auto& [name, other] : world_.cloud.machines) {
    const auto& identity = other.identity;
    const auto earlier = repaired_.find({identity.pool, identity.ordinal});
    if (other.id == machine.id || earlier == repaired_.end() || earlier->second == other.id ||
        !is_wanted(run, other))
      continue;
    const auto& node = *find_node(name);
    object_unless(node.readiness == Readiness::Ready || first_ready_.contains(node.uid) ||
                      identity.role == Role::Control,
                  "S33: a node is replaced before the last one's successor is Ready");
  }
  repaired_[{machine.identity.pool, machine.identity.ordinal}] = machine.id;
}

void Oracle::judge_lost_data(const Suspect& run, const Machine& machine) {
  const auto& name = machine.identity.name;
  object_unless(!is_alive(name) || !world_.api().volume_port.has_needed_files(name),
                "S40: a machine goes before a pod is Ready on its volume's copy");
  if (run.spec()->policy.force) return;
  object_unless(!world_.api().volume_port.has_needed_files(name),
                "S18: a dead machine goes with a volume's source");
  object_unless(std::ranges::none_of(world_.api().volumes[name], &FakeVolume::local),
                "S18: a machine goes with a local volume");
  object_unless(world_.cloud.files(name).empty(), "S18: a machine goes with files on it");
}

}  // namespace repool::test
