// What the text and the Markdown form of a plan both say.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"

namespace repool::report {

// One short line, with nothing from a manifest in it: "Plan: 3 to create, 0 to update, 3 to remove."
std::string plan_verdict(const Plan& plan);

// Likewise, for `repool preflight`: "Preflight: 1 blocker, 2 warnings."
std::string preflight_verdict(const Plan& plan);
// For a cluster in the mode Preflight, where the verdict is about several. Else empty.
std::string mode_note(const Plan& plan, const ClusterPlan& cluster);

// Whether it only reboots the node or renews its certificates.
bool is_maintenance(const Step& step);

// A plan shows these right below its verdict.
inline bool is_capacity_loss(const Risk& risk) { return risk.name == risk_name("CapacityLoss"); }

// Clusters are changed side by side, so their peaks add up. Those that are only checked count if all are.
MachineCounts total_machines(const Plan& plan);

// Steps of one kind on one pool, for one reason.
using StepGroup = std::vector<const Step*>;
// In the order of their first steps.
std::vector<StepGroup> group_steps(const std::vector<Step>& steps);

// "compute", or "load balancer edge"
std::string role_of(const MachineIdentity& node);

}  // namespace repool::report
