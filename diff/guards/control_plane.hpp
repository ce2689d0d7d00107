// When a step would be unsafe for the cluster as a whole.
#pragma once

#include <optional>
#include <vector>

#include "diff/state/inventory.hpp"
#include "model/wait.hpp"

namespace repool::diff {

// Why a control node may not go, may not be down for a while, or may not join. Nothing for other nodes.
std::optional<Wait> removal_guard(const Inventory& inventory, const NodeState& state);
std::optional<Wait> outage_guard(const Inventory& inventory, const NodeState& state, bool may_stop_api);
std::optional<Wait> admission_guard(const Inventory& inventory, const MachineIdentity& node);
// One or two control nodes cannot be upgraded with the API up.
bool accepts_api_downtime(const Inventory& inventory);
// What is wrong with etcd, where no step fixes it.
std::vector<Wait> etcd_waits(const Inventory& inventory);

// The API has to outlive every other node, or their locks could not be read.
std::optional<Wait> destruction_guard(const Inventory& inventory, const NodeState& state);

}  // namespace repool::diff
