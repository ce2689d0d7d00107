// What a node that does not work yet, or any more, waits for.
#pragma once

#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

Wait not_ready(const Inventory& inventory, const NodeState& state);

// The waits of the wanted nodes and of etcd that no step of the plan stands for.
std::vector<Wait> health_waits(const Inventory& inventory, const ClusterPlan& plan);

}  // namespace repool::diff
