// When a step would be unsafe for the cluster as a whole, or cannot be taken on its host.
#pragma once

#include <optional>
#include <vector>

#include "diff/inventory.hpp"
#include "model/wait.hpp"

namespace repool::diff {

// Why a dead member may not be repaired: so many are down that a network fault is likelier.
std::optional<Wait> repair_brake(const Inventory& inventory, const Member& member);

// Why a control node may not go, may not be down for a while, or may not join. Nothing for other nodes.
std::optional<Wait> removal_guard(const Inventory& inventory, const Member& member);
std::optional<Wait> outage_guard(const Inventory& inventory, const Member& member);
std::optional<Wait> admission_guard(const Inventory& inventory, const MachineIdentity& node);
// One or two control nodes cannot be upgraded with the API up.
bool accepts_api_downtime(const Inventory& inventory);
// What is wrong with etcd, where no step mends it.
std::vector<Wait> etcd_waits(const Inventory& inventory);

// Why nothing can be done on the member's host now.
std::optional<Wait> host_guard(const Member& member);
// Why this node may not come or go: a working node's host would not learn of it.
std::optional<Wait> wiring_guard(const Inventory& inventory, const std::string& node);
// Why a static host cannot be claimed; or, for a cluster that seems new, why none can be.
std::optional<Wait> candidate_guard(const Inventory& inventory, const std::string& node,
                                    const std::string& endpoint);

}  // namespace repool::diff
