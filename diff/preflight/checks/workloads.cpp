#include "diff/preflight/checks/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "diff/data/host_paths.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/workloads/webhook_backends.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// The claim of an ephemeral volume is named after its pod, and goes with it.
bool keeps_state(const Pod& pod) {
  const auto lasts = [&](const std::string& claim) { return !claim.starts_with(pod.name + "-"); };
  return is_replica(pod) && (pod.owner->kind == "StatefulSet" || std::ranges::any_of(pod.claims, lasts));
}

class WorkloadChecker {
 public:
  explicit WorkloadChecker(const ClusterSnapshot& snapshot) : snapshot_(snapshot) {}

  std::vector<Risk> find() && {
    std::map<std::string, PodGroup> workloads;
    OncePerClass group_of(snapshot_, [&](const Pod& pod) { return &workloads[snapshot_.workload_of(pod)]; });
    for (const auto* pod : snapshot_.moving) group_of(*pod)->push_back(pod);
    for (const auto& [name, pods] : workloads) {
      no_controller(name, pods);
      jobs(name, pods);
      own_webhook(name, pods);
      no_budget(name, pods);
      one_node(name, pods);
      empty_dirs(name, pods);
      host_paths(name, pods);
      grace_periods(name, pods);
    }
    for (const auto& gate : snapshot_.policy.gates) idle_gate(gate);
    return std::move(risks_);
  }

 private:
  static PodGroup those(const PodGroup& pods, const auto& holds) {
    PodGroup found;
    std::ranges::copy_if(pods, std::back_inserter(found), [&](const Pod* pod) { return holds(*pod); });
    return found;
  }

  // `fault` goes on from the workload's name. With no pods there is no risk.
  void add(const char* name, const std::string& workload, const PodGroup& pods, std::string_view fault,
           std::string_view remedy, Severity severity = Severity::Warning) {
    if (pods.empty()) return;
    risks_.push_back({.name = name,
                      .severity = severity,
                      .message = fmt::format("{} {}", workload, fault),
                      .remedy = std::string(remedy),
                      .objects = {workload},
                      .nodes = nodes_of(pods)});
  }

  void no_controller(const std::string& workload, const PodGroup& pods) {
    if (pods.front()->owner || is_awaited(*pods.front(), snapshot_.policy.drain)) return;
    const std::string_view fault = "has no controller, so nothing would bring it back after its eviction.";
    if (snapshot_.policy.drain.allow_unmanaged_pods) {
      return add(risk_name("UnmanagedPod"), workload, pods, fault,
                 "drain.allowUnmanagedPods lets it go. If it is needed, run it under a controller.");
    }
    add(risk_name("UnmanagedPod"), workload, pods, fault,
        "Delete it, or run it under a controller, or set drain.allowUnmanagedPods in the RolloutPolicy to "
        "have it evicted. Accepting this lets the rollout start, and the drain waits for it.",
        Severity::Blocker);
  }

  void jobs(const std::string& workload, const PodGroup& pods) {
    const auto& policy = snapshot_.policy.drain;
    const auto awaited = those(pods, [&](const Pod& pod) { return is_awaited(pod, policy); });
    if (!awaited.empty()) {
      add(risk_name("WaitsForJob"), workload, awaited,
          fmt::format("{}, so its node waits, cordoned, until it ends{}. Other nodes go on.",
                      why_awaited(*awaited.front()),
                      policy.job_timeout ? " or for " + format_duration(*policy.job_timeout) : ""),
          policy.job_timeout ? "" : "Nothing, or bound the wait with drain.jobTimeout in the RolloutPolicy.");
    }
    add(risk_name("DoNotDisruptIgnored"), workload,
        those(pods, [](const Pod& pod) { return pod.do_not_disrupt && !pod.ends_by_itself; }),
        "asks not to be disrupted, but never ends by itself, so it is evicted all the same.",
        "To choose the moment, lock its node, or give it a gate or a PodDisruptionBudget.");
  }

  void own_webhook(const std::string& workload, const PodGroup& pods) {
    const auto backend = backends_.find(pods.front());
    if (backend == backends_.end() || !backend->second.is_needed_for_itself || !backend->second.is_alone)
      return;
    const auto* controller = snapshot_.controller_of(*pods.front());
    if (controller != nullptr && controller->replicas > 1) return;
    if (why_down_in_move(*pods.front()).empty()) return;
    add(risk_name("WebhookBlocksItself"), workload, pods,
        fmt::format(
            "is the only backend of admission webhook {}, which fails closed and would have to admit its "
            "replacement.",
            printable(backend->second.webhook->name)),
        "Run two replicas, or leave its namespace out of the webhook's namespaceSelector. Accepting this "
        "lets the rollout start, and the drain waits for it.",
        Severity::Blocker);
  }

  // For a single replica. Empty if it stays up.
  std::string why_down_in_move(const Pod& pod) const {
    auto cause = surge_obstacle(snapshot_, surge_rules_, pod);
    if (cause.empty() && (seeks_own_replicas(pod) || excludes_beyond_node(pod.needs)))
      return "its pod affinity or anti-affinity may keep a second pod from being scheduled";
    const auto* controller = snapshot_.controller_of(pod);
    const auto is_spent = [](const Budget* budget) { return budget->disruptions_allowed == 0; };
    if (!cause.empty() || rolling_update_of(*controller).min_available > 0 ||
        std::ranges::any_of(snapshot_.budgets_of(pod), is_spent))
      return cause;
    return "its strategy has maxUnavailable: " + controller->max_unavailable;
  }

  void no_budget(const std::string& workload, const PodGroup& pods) {
    const auto bare = those(pods, [&](const Pod& pod) { return snapshot_.budgets_of(pod).empty(); });
    add(risk_name("StatefulWithoutBudget"), workload, those(bare, keeps_state),
        "keeps state and has no PodDisruptionBudget, so only its pods' readiness paces their eviction.",
        "Add a PodDisruptionBudget with maxUnavailable: 1. If a Ready pod may still be catching up, add a "
        "gate too.");
    const auto* controller = snapshot_.controller_of(*pods.front());
    if (controller == nullptr || controller->replicas != 1) return;
    const auto can_go = [&](const Pod& pod) {
      return std::ranges::all_of(snapshot_.budgets_of(pod),
                                 [](const Budget* budget) { return budget->disruptions_allowed > 0; });
    };
    const auto cause = why_down_in_move(*pods.front());
    if (cause.empty()) return;
    add(risk_name("SingleReplica"), workload, those(pods, can_go),
        fmt::format("has one replica{}, so it is down while that pod moves.{}",
                    bare.empty() ? ", which its PodDisruptionBudget lets go" : " and no PodDisruptionBudget",
                    controller->kind == "Deployment"
                        ? " Its replacement does not start first, since " + cause + "."
                        : ""),
        "If it has to stay up, run two replicas or more, under a PodDisruptionBudget with maxUnavailable: "
        "1.");
  }

  // Few clusters need the count, so it is made at the first call.
  int live_replicas_of(const Pod& replica) {
    if (!live_replicas_) {
      auto& counts = live_replicas_.emplace();
      OncePerClass count_of(snapshot_, [&](const Pod& pod) { return &counts[workload_uid(snapshot_, pod)]; });
      for (const auto& pod : snapshot_.workloads.pods) {
        if (is_replica(pod) && pod.phase != PodPhase::Finished && !pod.terminates_at) ++*count_of(pod);
      }
    }
    return (*live_replicas_)[workload_uid(snapshot_, replica)];
  }

  void one_node(const std::string& workload, const PodGroup& pods) {
    const Pod& first = *pods.front();
    const auto is_elsewhere = [&](const Pod* pod) { return pod->node != first.node; };
    if (pods.size() < 2 || !is_replica(first) || std::ranges::any_of(pods, is_elsewhere)) return;
    // One that has just been evicted from another node may have no successor yet.
    const auto* controller = snapshot_.controller_of(first);
    const int all = std::max(live_replicas_of(first), controller == nullptr ? 0 : controller->replicas);
    if (std::ssize(pods) < all || (controller != nullptr && controller->replicas < 2)) return;
    auto fault = fmt::format("has all of its replicas on node {}, which is to be drained.", first.node);
    std::string remedy =
        "Spread them with topologySpreadConstraints or a pod anti-affinity on kubernetes.io/hostname.";
    if (seeks_own_replicas(first)) {
      fault += " Its pod affinity keeps them together, so all of them may be down while they move.";
      remedy = "If it has to stay up, make that affinity a preferred one.";
    } else if (tolerates_cordon(first)) {
      fault += " They tolerate its cordon, so the drain waits if they come back to it.";
      remedy = "Take out their toleration for node.kubernetes.io/unschedulable.";
    }
    add(risk_name("ReplicasOnOneNode"), workload, pods, fault, remedy);
  }

  void empty_dirs(const std::string& workload, const PodGroup& pods) {
    std::set<std::string> names;
    for (const auto* pod : pods) names.insert(pod->empty_dirs.begin(), pod->empty_dirs.end());
    if (names.empty()) return;
    add(risk_name("EmptyDirData"), workload,
        those(pods, [](const Pod& pod) { return !pod.empty_dirs.empty(); }),
        fmt::format("has data in emptyDir ({}), which is lost when a pod is evicted.",
                    list_some({names.begin(), names.end()})),
        "If the data has to last, keep it in a PersistentVolumeClaim.");
  }

  // On a node that goes, that is LocalDataLoss.
  void host_paths(const std::string& workload, const PodGroup& pods) {
    std::set<std::string> paths;
    const auto moved = those(pods, [&](const Pod& pod) {
      const auto& node_info = snapshot_.node_info_of(pod);
      if (!node_info.in_place || node_info.node == nullptr) return false;
      const auto own = data_paths(pod);
      if (own.empty() || snapshot_.nodes_by_label.admits_only(
                             affinity_of(pod.needs.node_selector, pod.needs.node_affinity), *node_info.node))
        return false;
      paths.insert(own.begin(), own.end());
      return true;
    });
    if (moved.empty()) return;
    add(risk_name("HostPathLeftBehind"), workload, moved,
        fmt::format(
            "writes to {} on its node, and may start on another node without those files, which stay behind.",
            printable(list_some({paths.begin(), paths.end()}))),
        "Pin it to its node with a nodeSelector, or keep the data in a PersistentVolumeClaim.");
  }

  void grace_periods(const std::string& workload, const PodGroup& pods) {
    add(risk_name("ZeroGracePeriod"), workload,
        those(pods, [](const Pod& pod) { return pod.grace_period <= 0s; }),
        "has a grace period of 0, so an evicted pod has no time to shut down, and its successor may start "
        "while it still runs.",
        "Set terminationGracePeriodSeconds to the time that it needs, or leave it out for 30 seconds.");
    const auto timeout = snapshot_.policy.drain.timeout;
    const auto slow = those(pods, [&](const Pod& pod) { return pod.grace_period > timeout; });
    if (slow.empty()) return;
    const auto longest = format_duration(std::ranges::max(slow, {}, &Pod::grace_period)->grace_period);
    add(risk_name("LongGracePeriod"), workload, slow,
        fmt::format("has a grace period of {}, which is longer than the drain timeout of {}. It is not cut "
                    "short, so the drain may run out of time.",
                    longest, format_duration(timeout)),
        fmt::format("Raise drain.timeout in the RolloutPolicy above {}, or lower "
                    "terminationGracePeriodSeconds.",
                    longest));
  }

  void idle_gate(const Gate& gate) {
    if (std::ranges::any_of(snapshot_.workloads.pods, [&](const Pod& pod) { return covers(gate, pod); }))
      return;
    risks_.push_back(
        {.name = risk_name("GateMatchesNothing"),
         .severity = Severity::Warning,
         .message = fmt::format("gate {} matches no pod in {}, so it guards nothing.", gate.name,
                                gate.ns.empty() ? "the cluster" : "namespace " + gate.ns),
         .remedy = "Compare its namespace and selector with `kubectl get pods -A --show-labels`, or take it "
                   "out of the RolloutPolicy.",
         .objects = {"Gate " + gate.name}});
  }

  const ClusterSnapshot& snapshot_;
  SurgeRules surge_rules_{snapshot_.workloads, snapshot_.policy.drain};
  std::map<const Pod*, WebhookBackend> backends_ = webhook_backends(snapshot_.workloads);
  std::optional<std::unordered_map<std::string_view, int>> live_replicas_;
  std::vector<Risk> risks_;
};

}  // namespace

std::vector<std::string> workloads_of(const ClusterSnapshot& snapshot, const PodGroup& pods) {
  std::set<std::string> names;
  for (const auto* pod : pods) names.insert(snapshot.workload_of(*pod));
  return {names.begin(), names.end()};
}

std::vector<std::string> nodes_of(const PodGroup& pods) {
  std::set<std::string> names;
  for (const auto* pod : pods) names.insert(pod->node);
  return {names.begin(), names.end()};
}

std::string_view workload_uid(const ClusterSnapshot& snapshot, const Pod& pod) {
  if (!pod.owner) return {};
  const auto* controller = snapshot.controller_of(pod);
  return controller == nullptr ? pod.owner->uid : controller->uid;
}

std::string surge_obstacle(const ClusterSnapshot& snapshot, const SurgeRules& rules, const Pod& pod) {
  return rules.obstacle({pod, snapshot.controller_of(pod), snapshot.budgets_of(pod),
                         snapshot.node_info_of(pod).node, snapshot.is_gated(pod)});
}

std::vector<Risk> workload_risks(const ClusterSnapshot& snapshot) {
  auto risks = budget_risks(snapshot);
  std::ranges::move(WorkloadChecker(snapshot).find(), std::back_inserter(risks));
  std::ranges::stable_sort(risks, {}, &Risk::name);
  return risks;
}

}  // namespace repool::diff
