// When a step has to wait for a host: one that is busy, silent or unknown.
#pragma once

#include <optional>

#include "diff/state/inventory.hpp"
#include "model/wait.hpp"

namespace repool::diff {

// Why nothing can be done on the node's host now.
std::optional<Wait> host_guard(const NodeState& state);
// A static host that does not answer cannot be reset, so it is let go only once its Node is dead too.
std::optional<Wait> outgoing_host_guard(const Inventory& inventory, const NodeState& state);
// Why the Node of a node that has no machine stays.
std::optional<Wait> leftover_node_guard(const NodeState& state);
// Why this node may not come or go: a working node's host would not learn of it.
std::optional<Wait> mesh_guard(const Inventory& inventory, const std::string& node);
// Why a static host cannot be claimed; or, for a cluster that seems new, why none can be.
std::optional<Wait> candidate_guard(const Inventory& inventory, const std::string& node,
                                    const std::string& endpoint);

}  // namespace repool::diff
