// The steps that make the clouds' firewalls equal to the policy's. They wait for no node and no window, since
// they may be what lets repool reach the nodes.
#pragma once

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// One for each provider that needs it.
void add_firewall_steps(const Inventory& inventory, ClusterPlan& plan);

}  // namespace repool::diff
