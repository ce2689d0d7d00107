// The plan of a rollout that has halted at its canary.
#pragma once

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// For a plan that has its holds, and the nodes to reopen. It chooses the new nodes whose pods go back, leaves
// repool's marks on those, and says how to go on.
void plan_halt(const Inventory& inventory, ClusterPlan& plan);

// Whether a claim's volume is on this node alone. False if the cluster's contents were not read.
bool has_local_volume(const Inventory& inventory, const Node& node);

}  // namespace repool::diff
