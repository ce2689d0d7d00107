// What it takes to make the clusters equal to their manifests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/canary.hpp"
#include "model/cloud.hpp"
#include "model/cluster_step.hpp"
#include "model/risk.hpp"
#include "model/step.hpp"
#include "model/wait.hpp"
#include "model/window.hpp"

namespace repool {

struct MachineCounts {
  int now = 0;
  int peak = 0;  // If the steps are taken in their order.
  int after = 0;
};

struct ClusterPlan {
  std::string name;
  std::vector<Step> steps;  // In the order in which they will be taken.
  std::vector<Risk> risks;
  std::vector<Wait> waits;  // What keeps it from converging, though no step fixes it yet.
  MachineCounts machines;
  std::optional<Time> changes_at;          // When the same facts will give another plan.
  std::optional<Cost> cost;                // Nothing if no price is known.
  std::vector<ConditionalUpdate> updates;  // Where a preflight, or the policy's mode, asks for them.
  bool checks_only = false;  // The mode is Preflight: no step is taken, so no blocker refuses the commit.
  Schedule schedule;
  bool creates_only = false;  // It is refused for data on old nodes, but creates the nodes to move that to.
  std::vector<std::string> changed_settings;  // For people, where an earlier commit is known.
  std::vector<ClusterStep> cluster_steps;     // Taken beside `steps`, in this order.
  RolloutPlan rollout;
};

struct Plan {
  std::vector<ClusterPlan> clusters;
};

// "blocker", "warning"
std::string to_string(Severity severity);

// The holds of its steps, then its other waits.
std::vector<Wait> all_waits(const ClusterPlan& plan);
std::size_t count_steps(const ClusterPlan& plan, Action action);
bool has_blocker(const ClusterPlan& plan);
bool is_refused(const ClusterPlan& plan);
bool is_refused(const Plan& plan);
// Whether it is refused, but only by clusters that still create their new nodes.
bool creates_only(const Plan& plan);
inline bool has_steps(const ClusterPlan& plan) { return !plan.steps.empty() || !plan.cluster_steps.empty(); }
inline bool has_work(const ClusterPlan& plan) { return has_steps(plan) || !plan.waits.empty(); }
// "2 add-ons to apply", and so on for each kind that there is.
std::vector<std::string> count_cluster_steps(const std::vector<ClusterStep>& steps);

}  // namespace repool
