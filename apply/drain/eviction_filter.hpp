// Which pods of the draining nodes may be evicted now, and what holds the others. It changes nothing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/gates/gate_runner.hpp"
#include "diff/workloads/webhook_backends.hpp"
#include "model/policy.hpp"

namespace repool::apply {

struct DrainTarget {
  Node node;
  bool powered_off = false;       // So a terminating pod has certainly stopped.
  bool superseded = false;        // As in its NodeRecord.
  bool only_broken_pods = false;  // As in its Step.
  bool comes_back = false;        // It is worked on in place,
  bool may_keep_pods = false;     // and its pods would outlive that.
  bool has_node = true;           // False once its Node has been deleted before its machine.
  std::optional<Time> started;    // If its Node does not say when its drain began.
  // Whether a pod is evicted although this replacement of it fits on no node.
  std::function<bool(const Pod&, const ReplicaGroup&)> may_go_down = [](const Pod&, const ReplicaGroup&) {
    return false;
  };
};

struct NodeDrain {
  std::vector<std::string> obstacles;  // One for each pod that stays for now, by name.
  int moving = 0;                      // Pods that are being evicted, or are within their grace period.
  // A pod has no controller or has a gate, or the server has not really answered for one.
  bool must_not_be_abandoned = false;
  std::vector<std::string> stranded;  // The pods that stay for a replica which has long fitted on no node.
  bool has_refused_replacement = false;
  // The pods that are waited for until they end, as obstacles, and the number that stay with them.
  std::vector<std::string> jobs;
  int beside_jobs = 0;
  // They were evicted, and are back since they tolerate the cordon. They keep no node from being empty.
  std::vector<std::string> returned;

  bool has_only_jobs() const { return !jobs.empty() && obstacles.empty() && moving == 0; }
  bool empty() const { return jobs.empty() && beside_jobs == 0 && obstacles.empty() && moving == 0; }
};

// A pod whose turn it is at its gates. It is not yet counted in its NodeDrain.
struct GatedPod {
  const Pod* pod = nullptr;
  std::optional<std::string> obstacle;  // A budget that only its `start` can open.
};

struct EvictionChoice {
  std::vector<const Pod*> evict;  // In order.
  std::vector<GatedPod> gated;
  std::vector<const Pod*> surge;                     // Those whose replacements are to start first.
  std::vector<const Pod*> undo_surge;                // Those that may no longer surge.
  std::map<const Pod*, std::string> surge_given_up;  // Why each goes, if it does, with no Ready replacement.
  std::map<std::string, NodeDrain> nodes;
  std::optional<Time> changes_at;

  void note_change_at(Time moment, Time now) {
    if (moment > now) changes_at = std::min(changes_at.value_or(moment), moment);
  }
};

struct DrainView {
  const std::vector<Node>& nodes;
  const Workloads& workloads;
  const Replicas& replicas;
  const std::map<const Pod*, diff::WebhookBackend>& backends;
  const DrainMemory& memory;
  const DrainPolicy& policy;
  const GateRunner& gates;
  Time now;
};

// As `placing_rank`.
std::pair<bool, std::int64_t> eviction_rank(const Pod& pod);
EvictionChoice choose_evictions(const std::vector<DrainTarget>& targets, const DrainView& view);

// Whether the pod keeps this node from counting as empty.
bool blocks_drain(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy, Time now);
// Until when the drain waits for the pod to end by itself. Nothing if it does not, or no longer.
std::optional<Time> awaited_until(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy,
                                  Time now);
// It has come to the node in spite of the cordon, as its next replacement would.
bool has_returned(const Pod& pod, const DrainTarget& target, const DrainMemory& memory);
// A broken replica on a node that a revert removes. It serves nothing there, so no gate holds it.
bool is_stuck_on(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy, Time now);
// To follow the pod's name.
std::string refusal_obstacle(const Budget* budget, const std::string& message);
std::string unmanaged_obstacle(const Pod& pod);

}  // namespace repool::apply
