// The promises about drains and gates.
#include <algorithm>
#include <functional>

#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {
namespace {

int most_down(const FakeApp& app) {
  if (app.kind != "Deployment") return 1;
  return std::clamp(app.replicas * std::stoi(app.max_unavailable) / 100, 1, std::max(app.replicas - 1, 1));
}

bool is_daemon(const Pod& pod) { return pod.owner && pod.owner->kind == "DaemonSet"; }

}  // namespace

bool Oracle::has_been_ready(const std::string& node, Duration span) const {
  const auto& found = *find_node(node);
  if (const auto first = first_ready_.find(found.uid); first != first_ready_.end())
    return first->second + span <= world_.now();
  return found.readiness == Readiness::Ready && found.readiness_since + span <= world_.now();
}

// A pool that keeps its name is replaced by itself. Any other node makes way for all pools of its role.
bool Oracle::successors_are_ready(const Suspect& run, const MachineIdentity& old) const {
  const auto& spec = *run.spec();
  const bool keeps_name = std::ranges::count(spec.pools, old.pool, &Pool::name) > 0;
  const auto is_filled = [&](const Pool& pool, int ordinal) {
    return std::ranges::any_of(world_.api().current_nodes(), [&](const auto& entry) {
      const auto& [identity, endpoint] = made_.at(entry.first);
      const bool is_ready = has_been_ready(entry.first, spec.policy.min_ready.value_or(0s));
      if (!is_static(pool))
        return identity != old && identity.pool == pool.name && identity.ordinal == ordinal && is_ready;
      // A host that changes its pool has to leave the old one first.
      return endpoint == pool.hosts.at(static_cast<std::size_t>(ordinal - 1)) &&
             (identity.pool != pool.name || (identity != old && is_ready));
    });
  };
  for (const auto& pool : spec.pools) {
    if (pool.role != old.role || (keeps_name && pool.name != old.pool)) continue;
    for (int ordinal = 1; ordinal <= pool.min_count; ++ordinal) {
      if (!is_filled(pool, ordinal)) return false;
    }
  }
  return true;
}

bool Oracle::is_gated(const Suspect& run, const Pod& pod) const {
  const auto* machine = find_machine(pod.node);
  return run.spec() != nullptr && pod.phase == PodPhase::Running && machine != nullptr && machine->running &&
         std::ranges::any_of(run.spec()->policy.gates, [&](const Gate& gate) { return covers(gate, pod); });
}

void Oracle::count_recovered_replicas() {
  if (!has_api()) return;
  const auto& api = world_.api();
  for (const auto& [name, node] : api.current_nodes()) {
    if (node.readiness == Readiness::Ready) first_ready_.try_emplace(node.uid, node.readiness_since);
  }
  if (world_.store.records.empty()) deleted_first_.clear();
  // Only a node that is being drained remembers what it took down.
  const auto remembers = [&](const std::string& name) {
    const auto* node = find_node(name);
    return find_machine(name) != nullptr &&
           (node == nullptr ? deleted_first_.contains(name) : node->unschedulable);
  };
  std::erase_if(awaited_, [&](const auto& entry) {
    return !remembers(entry.first) || !api.apps().contains(entry.second) ||
           api.available(entry.second) >= api.apps().at(entry.second).replicas;
  });
  for (auto& [app, nodes] : drained_by_) {
    if (std::erase_if(nodes, std::not_fn(remembers)) > 0 && api.apps().contains(app) &&
        !api.apps().at(app).fails_on.empty())
      taken_down_[app] = 0;
  }
  for (auto& [app, taken] : taken_down_) {
    if (taken == 0 || !api.apps().contains(app)) continue;
    // A replica on a dead node is not the drain's doing.
    const auto accounted_for = std::ranges::count_if(api.pods, [&, &own = app](const auto& entry) {
      const Pod& pod = entry.second;
      const auto* node = find_node(pod.node);
      const bool is_down = node != nullptr && node->readiness == Readiness::Unreachable;
      return pod.labels.at("app") == own &&
             ((pod.ready && !pod.terminates_at) || is_down || (!pod.node.empty() && !is_alive(pod.node)));
    });
    // Nor is one that was crashing before.
    const auto crashing = std::ranges::count_if(api.pods, [&, &own = app](const auto& entry) {
      return entry.second.labels.at("app") == own && crashing_before_.contains(entry.second.uid) &&
             !entry.second.ready && !entry.second.terminates_at;
    });
    taken = std::clamp(api.apps().at(app).replicas - static_cast<int>(accounted_for + crashing), 0, taken);
  }
}

void Oracle::judge_eviction(const Suspect& run, const Pod& pod) {
  if (pod.terminates_at || pod.node.empty()) return;
  const auto& api = world_.api();
  const auto* node = find_node(pod.node);
  object_unless(node != nullptr && node->unschedulable, "S12: a pod is evicted with no cordon");
  object_unless(pod.owner && !is_daemon(pod), "S16: a pod is evicted that would not come back elsewhere");
  // A broken pod passes its gates on a node that a revert removes.
  const auto& nodes = world_.status().nodes;
  const bool is_stuck = !pod.ready && std::ranges::any_of(nodes, [&](const NodeRecord& record) {
    return record.identity.name == pod.node && record.superseded;
  });
  if (is_gated(run, pod) && !is_stuck) {
    object_unless(run.cleared_pod == pod.uid, "Gate: a pod is evicted without a yes");
    object_unless(started_.contains(pod.name) && started_.at(pod.name) == pod.uid,
                  "Gate: a pod is evicted without its start");
    object_unless(unsettled_.empty(), "Gate: a pod is evicted before the last has settled");
  }
  const auto& app = pod.labels.at("app");
  object_unless(!pod.ends_by_itself || !is_alive(pod.node), "S38: a job is evicted that cannot be retried");
  if (!pod.ready || !is_alive(pod.node) || !api.apps().contains(app)) return;
  judge_replacement(pod);
  if (api.budgets.contains(app)) return;
  count_recovered_replicas();
  // Those that a spread keeps Pending wait for this node to be empty.
  const auto skewed = std::ranges::count_if(api.pods, [&](const auto& entry) {
    return entry.second.labels.at("app") == app && entry.second.unschedulable && !entry.second.fault.empty();
  });
  object_unless(taken_down_[app] - (api.available(app) > 1 ? skewed : 0) < most_down(api.apps().at(app)),
                "S15: too many replicas are down at once");
}

// What has only just happened comes too late.
void Oracle::judge_replacement(const Pod& pod) {
  const auto& api = world_.api();
  const auto& app = pod.labels.at("app");
  object_unless(!api.admission_refusals.contains(app) || world_.now() < refused_since + 15s,
                "S38: a pod is evicted whose replacement admission refuses");
  for (const auto& [name, other] : api.pods) {
    const bool is_broken_below = other.owner == pod.owner && name < pod.name && !other.ready &&
                                 !other.terminates_at && is_alive(other.node) && api.has_node(other.node) &&
                                 api.node(other.node).readiness == Readiness::Ready &&
                                 other.ready_changed + longest_lag + 3s < world_.now();
    object_unless(!api.apps().at(app).ordered || !is_broken_below,
                  "S38: a pod is evicted above a broken one");
  }
}

void Oracle::judge_node_deletion(const Node& node, const Machine* machine) {
  const bool has_pods = std::ranges::any_of(world_.api().pods, [&](const auto& entry) {
    return entry.second.node == node.name && !is_daemon(entry.second);
  });
  object_unless(machine == nullptr || (node.unschedulable && !has_pods),
                "S13: a Node is deleted, with its pods, while its machine exists");
}

void Oracle::note_eviction(const Suspect& run, const Pod& pod) {
  if (pod.terminates_at) return;
  const auto& app = pod.labels.at("app");
  if (pod.ready && world_.api().apps().contains(app)) {
    for (const auto& [name, other] : world_.api().pods) {
      if (taken_down_[app] == 0 && other.labels.at("app") == app && !other.fault.empty())
        crashing_before_.insert(other.uid);
    }
    ++taken_down_[app];
    drained_by_[app].insert(pod.node);
    if (world_.api().available(app) + 1 == world_.api().apps().at(app).replicas)
      awaited_.emplace(pod.node, app);
  }
  if (is_gated(run, pod) && run.cleared_pod == pod.uid) unsettled_ = pod.name;
}

void Oracle::on_gate_answer(Suspect& run, const std::string& step, const Pod& pod, bool yes) {
  if (step == "until") run.cleared_pod = yes ? pod.uid : "";
  if (!yes) return;
  if (step == "start") started_[pod.name] = pod.uid;
  if (step == "finish") started_.erase(pod.name);
  if (step == "settled") unsettled_.clear();
}

void Oracle::judge_deletion(const Suspect& run, const Machine& machine) {
  if (!has_api() || run.spec() == nullptr) return;
  const auto& name = machine.identity.name;
  const auto& policy = run.spec()->policy;
  auto& api = world_.api();
  object_unless(world_.cloud.etcd().find(name) == nullptr, "S21: a machine goes before its etcd member");
  judge_lost_data(run, machine);
  const auto* node = find_node(name);
  const bool may_give_up =
      !machine.running || policy.force || policy.drain.on_timeout == OnDrainTimeout::DeleteNode;
  for (const auto& [pod_name, pod] : api.pods) {
    // A static host may have to come back for it.
    const bool may_need_host = pod.unschedulable && !made_.at(name).endpoint.empty();
    object_unless(
        may_give_up || pod.fault.empty() || may_need_host || !awaited_.contains({name, pod.labels.at("app")}),
        "S37: a machine goes while what moved off it is down");
  }
  if (node == nullptr) return;
  judge_repair_deletion(run, machine);
  object_unless(node->unschedulable, "S12: a machine goes with no cordon");
  bool abandons_pods = false;
  for (const auto& [pod_name, pod] : api.pods) {
    if (pod.node != name || is_daemon(pod)) continue;
    abandons_pods = true;
    const bool is_given_up =
        pod.terminates_at &&
        (!machine.running || (node->readiness == Readiness::Unreachable &&
                              *pod.terminates_at + policy.drain.unreachable_timeout <= world_.now()));
    const bool may_die = policy.drain.on_timeout == OnDrainTimeout::DeleteNode && pod.owner &&
                         (pod.terminates_at || !is_gated(run, pod));
    object_unless(is_given_up || may_die, "S12: a machine goes under a pod");
  }
  if (abandons_pods) count_recovered_replicas();
  object_unless(std::ranges::none_of(api.volumes[name], &FakeVolume::attached),
                "S18: a machine goes with a volume attached");
}

}  // namespace repool::test
