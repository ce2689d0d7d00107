// The moments of a call, and the promises about intent, locks, machines and leases.
#include "tests/faults/simulation/oracle.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "model/identity.hpp"

namespace repool::test {
namespace {

bool has_taint_key(const Node& node, const char* key) {
  return std::ranges::count(node.metadata.taints, std::string_view(key), &Taint::key) > 0;
}

bool keeps(const StringMap& before, const StringMap& after, const char* key) {
  return !before.contains(key) || (after.contains(key) && after.at(key) == before.at(key));
}

}  // namespace

bool PortCall::is(std::initializer_list<std::string_view> verbs) const {
  return std::ranges::find(verbs, verb) != verbs.end();
}

bool PortCall::is_change() const {
  return !verb.starts_with("read-") &&
         !is({"nodes", "connect", "workloads", "list", "survey", "inspect", "reach-etcd", "members",
              "confirm", "source", "acquire", "queue"});
}

void Oracle::require(bool holds, const char* promise, const std::string& subject) {
  if (!holds) violations.push_back(promise + (subject.empty() ? "" : " (" + subject + ")"));
}

void Oracle::object_unless(bool holds, const char* promise) {
  if (!holds) objections_.push_back(promise);
}

void Oracle::on_request(const Suspect& run, const PortCall& call) {
  if (!call.is_change()) return;
  note_repair_request(call);
  require(run.lease_confirmed, "S28: a change without a confirmed lease", call.verb);
  require(!run.lease_lapsed, "S28: a change after the lease has lapsed", call.verb);
}

void Oracle::before_effect(const Suspect& run, const PortCall& call) {
  if (!call.is_change()) return;
  objections_.clear();
  node_before_.reset();
  pod_before_.reset();
  effects_before_ = world_.effects.size();
  api_answered_ = api_answers();
  judge_source(run, call);
  judge_schedule(run, call);
  if (call.is({"write", "erase"}))
    return object_unless(run.commits_seen == world_.store.commits.size(),
                         "S27: it overwrites a status unread");

  object_unless(run.commit >= newest_commit_, "S28: an older commit is applied after a newer one");
  object_unless(run.spec() != nullptr || run.desired.allow_destroy.contains("prod") || call.verb == "tidy",
                "S2: a cluster is touched that allowDestroy does not name");
  object_unless(call.verb != "initialise" || !has_existed_, "S23: the cluster is initialised again");
  const auto* machine = find_machine(call.subject);
  if (call.verb == "evict" && has_api() && world_.api().pods.contains(call.subject)) {
    if (const auto& pod = world_.api().pods.at(call.subject); !world_.api().fails_precondition(pod)) {
      pod_before_ = pod;
      judge_eviction(run, pod);
    }
  } else if (const auto* node = find_node(call.subject); node != nullptr && call.verb == "update-node") {
    node_before_ = *node;
  } else if (call.verb == "destroy" && machine != nullptr) {
    judge_deletion(run, *machine);
  } else if (call.verb == "delete-node") {
    if (node != nullptr) judge_node_deletion(*node, machine);
  } else if (call.is({"upgrade", "reboot", "renew"})) {
    object_unless(node != nullptr && node->unschedulable, "S12: a node is worked on with no cordon");
    // Only a kubelet of a new version replaces static pods after the call has returned.
    repeats_upgrade_ = call.verb == "upgrade" && machine != nullptr && run.spec() != nullptr &&
                       world_.cloud.host(call.subject).api_server == run.spec()->version &&
                       (!world_.cloud.host(call.subject).upgrading ||
                        (node != nullptr && parse_version(node->kubelet_version) == run.spec()->version));
    if (call.verb == "upgrade" && machine != nullptr) judge_upgrade(run, *machine);
  }
  judge_lock(run, call);
  judge_repair(run, call);
  judge_control_step(run, call);
}

void Oracle::judge_lock(const Suspect& run, const PortCall& call) {
  if (!has_api() ||
      !call.is({"evict", "power-off", "destroy", "delete-node", "upgrade", "upgrade-etcd", "reboot", "renew",
                "withdraw", "remove-member", "restart-kubelet", "request-reboot", "power-cycle"}))
    return;
  const auto& name = pod_before_ ? pod_before_->node : call.subject;
  const auto* node = find_node(name);
  if (node == nullptr || (api_was_destroyed_ && !api_answers() && run.spec() == nullptr)) return;
  const bool was_read = run.read_unlocked.contains(name);
  object_unless(was_read,
                is_locked(*node) ? "S6: the node is locked" : "S8: its lock was not read just before");
  if (was_read && is_locked(*node)) ++late_locks;
}

void Oracle::after_effect(Suspect& run, const PortCall& call) {
  if (has_api())
    std::ranges::copy(std::exchange(world_.api().volume_port.broken_promises, {}),
                      std::back_inserter(violations));
  if (call.verb == "connect") run.looked_at = world_.now();
  if (call.verb == "read-node") {
    const auto* node = find_node(call.subject);
    run.read_unlocked.erase(call.subject);
    if (node != nullptr && !is_locked(*node)) run.read_unlocked.insert(call.subject);
    return;
  }
  run.read_unlocked.clear();
  run.measured.reset();
  if (call.verb == "members" && has_api()) run.measured = world_.cloud.etcd().membership();
  if (call.verb == "confirm") {
    const auto lease = world_.store.leases.find("prod");
    run.lease_confirmed = lease != world_.store.leases.end() && lease->second.holder.name == run.name;
  }
  if (call.is({"read-status", "write", "erase"})) run.commits_seen = world_.store.commits.size();
  // With its gate, the promise has left the policy.
  if (call.verb == "delete-passage" && run.spec()->policy.gates.empty()) unsettled_.clear();
  if (!call.is_change() || world_.effects.size() == effects_before_) return;

  for (const char* promise : objections_) require(false, promise, call.verb + " " + call.subject);
  // A cluster that has lost all its machines is destroyed by this alone.
  if (call.verb == "erase" && run.desired.allow_destroy.contains("prod")) has_existed_ &= has_api();
  if (call.is({"write", "erase"})) return;
  newest_commit_ = run.commit;
  if (call.verb == "delete-node" && find_machine(call.subject) != nullptr) {
    deleted_first_.insert(call.subject);
    ++nodes_deleted_first;
  }
  if (call.is({"join", "destroy"})) deleted_first_.erase(call.subject);
  if (call.verb == "create") judge_creation(run, call.subject);
  if (node_before_) judge_node_edit(run, *node_before_, *find_node(call.subject));
  if (pod_before_) note_eviction(run, *pod_before_);
  if (call.is({"upgrade", "reboot", "renew"}) && !repeats_upgrade_) restarted_[call.subject] = world_.now();
  if (call.verb == "initialise") {
    has_existed_ = true;
    api_was_destroyed_ = false;
    started_.clear();
    unsettled_.clear();
    taken_down_.clear();
    first_ready_.clear();
    cordoned_by_hand.clear();
  }
  if (run.spec() == nullptr) {
    api_was_destroyed_ |= api_answered_ && !api_answers();
    has_existed_ &= has_api();
    return;
  }
  require(api_answers() || !api_answered_, "S22: the API is gone", call.verb + " " + call.subject);
  check_skew();
}

void Oracle::on_lost_reply(Suspect& run) {
  run.read_unlocked.clear();
  run.measured.reset();
  run.cleared_pod.clear();
}

void Oracle::on_wait(Suspect& run) {
  on_lost_reply(run);
  run.lease_confirmed = false;
  count_recovered_replicas();
}

void Oracle::judge_creation(const Suspect& run, const std::string& name) {
  const auto& identity = find_machine(name)->identity;
  made_[name] = {identity, world_.cloud.host(name).found.login.endpoint};
  const auto* record = find_record(world_.store.records, "prod");
  require(record != nullptr && std::ranges::count(record->nodes, identity, &NodeRecord::identity) > 0,
          "S25: a machine is made that is not on record", name);
  for (const auto& [other_name, other] : world_.cloud.machines) {
    if (other_name == name || other.identity.spec_hash != identity.spec_hash ||
        other.identity.pool != identity.pool || other.identity.ordinal != identity.ordinal)
      continue;
    const auto* node = find_node(other_name);
    const bool is_outdated = identity.role == Role::Compute && node != nullptr &&
                             parse_version(node->kubelet_version) < run.spec()->version;
    if (is_outdated) continue;
    require(is_too_old(run, other), "S25, S34: a machine is made twice", name);
    ++successors;
    const auto in_turn = std::ranges::count_if(world_.cloud.machines, [&](const auto& entry) {
      const auto* old = find_node(entry.first);
      return find_machine(successor_of(entry.second.identity).name) != nullptr &&
             (old == nullptr || !locked_by_hand.contains(old->name));
    });
    require(in_turn <= (identity.role == Role::Control ? 1 : run.spec()->policy.max_unavailable),
            "S45: more old machines are replaced at once than maxUnavailable allows", name);
  }
}

void Oracle::judge_node_edit(const Suspect& run, const Node& before, const Node& after) {
  const auto& name = before.name;
  judge_scheduled_edit(run, before, after);
  require(keeps(before.metadata.labels, after.metadata.labels, keys::lock), "S9: a lock is removed", name);
  require(keeps(before.metadata.labels, after.metadata.labels, foreign_key) &&
              keeps(before.metadata.annotations, after.metadata.annotations, foreign_key) &&
              has_taint_key(before, foreign_key) == has_taint_key(after, foreign_key),
          "S9: another's label, annotation or taint is removed", name);
  require(after.unschedulable || !cordoned_by_hand.contains(before.uid), "S4: another's cordon is lifted",
          name);
  if (has_taint_key(after, keys::out_of_service) && !has_taint_key(before, keys::out_of_service))
    require(find_machine(name) == nullptr || !find_machine(name)->running,
            "S13: the pods of a machine that is not off are let go", name);
  if (before.unschedulable || !after.unschedulable) return;
  require(!is_locked(before), "S6: a locked node is cordoned", name);

  const auto& identity = made_.at(name).identity;
  const bool works = before.readiness == Readiness::Ready && is_alive(name) &&
                     before.readiness_since + longest_lag + 1s < world_.now() &&
                     (identity.role != Role::Control || world_.cloud.etcd().find(name) != nullptr);
  if (works && has_taint_key(after, keys::outgoing))
    require(successors_are_ready(run, identity), "S10: an old node is drained before the new are Ready",
            name);
}

void Oracle::check_skew() {
  if (!has_api()) return;
  for (const auto& server : world_.cloud.etcd().serving) {
    const auto version = world_.cloud.host(server).api_server;
    for (const auto& [name, node] : world_.api().current_nodes()) {
      if (made_.at(name).identity.role == Role::Compute || name == server)
        require(parse_version(node.kubelet_version) <= version, "S24: a kubelet is newer than an API server",
                name);
    }
  }
}

bool Oracle::api_answers() const {
  return has_api() && world_.cloud.etcd().has_quorum() && !world_.cloud.etcd().serving.empty();
}

bool Oracle::is_alive(const std::string& machine) const {
  const auto* found = find_machine(machine);
  return found != nullptr && found->running && world_.cloud.host(machine).contact == Contact::Answers;
}

const Node* Oracle::find_node(const std::string& name) const {
  if (!has_api()) return nullptr;
  const auto& nodes = world_.api().current_nodes();
  const auto node = nodes.find(name);
  return node == nodes.end() ? nullptr : &node->second;
}

const Machine* Oracle::find_machine(const std::string& name) const {
  const auto machine = world_.cloud.machines.find(name);
  return machine == world_.cloud.machines.end() ? nullptr : &machine->second;
}

}  // namespace repool::test
