// When taking a node out would be unsafe for the cluster as a whole.
#pragma once

#include <optional>

#include "diff/inventory.hpp"
#include "model/wait.hpp"

namespace repool::diff {

// Why a dead member may not be repaired: so many are down that a network fault is likelier.
std::optional<Wait> repair_brake(const Inventory& inventory, const Member& member);

// Why a control node may not go: the Ready ones would not be a majority of those that remain.
std::optional<Wait> quorum_guard(const Inventory& inventory, const Member& member);

}  // namespace repool::diff
