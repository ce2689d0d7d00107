// The order in which a plan's steps are taken.
#pragma once

#include <vector>

#include "diff/steps/phases.hpp"

namespace repool::diff {

// By phase. In a phase: creations, lowest ordinal first; then drains, highest first, or upgrades likewise.
void order_steps(const Inventory& inventory, const RolloutPhases& phases, std::vector<Step>& steps);

// How many machines there are as these steps are taken, one by one.
MachineCounts count_machines(const Inventory& inventory, const std::vector<Step>& steps);

}  // namespace repool::diff
