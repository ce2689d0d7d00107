// When the machines that have reached the policy's `maxNodeAge` get their successors. No commit asks for
// that, so it comes after all other work, and nothing about it refuses a commit.
#pragma once

#include <functional>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

using StepPlanner = std::function<ClusterPlan(const Inventory&)>;

// The plan of `inventory`; or, if that leaves nothing to do, the plan that replaces the oldest nodes which
// can be drained. The others get a wait and no successor. Once a successor exists, the inventory itself has
// the old node as outgoing.
ClusterPlan plan_with_node_age(const Inventory& inventory, const StepPlanner& plan_steps);

}  // namespace repool::diff
