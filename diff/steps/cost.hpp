// What a cluster's cloud machines cost before, during and after a plan.
#pragma once

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// Nothing if no machine's price is known.
std::optional<Cost> cost_of(const Inventory& inventory, const std::vector<Step>& steps);

}  // namespace repool::diff
