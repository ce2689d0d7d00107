// The steps that bring a cluster's add-ons to what its policy lists.
#pragma once

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// After the nodes' steps have their holds. It also adds a wait for each add-on that has failed as it is now.
void add_addon_steps(const Inventory& inventory, ClusterPlan& plan);

}  // namespace repool::diff
