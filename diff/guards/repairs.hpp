// The repair of a wanted node that is broken: restart its kubelet, reboot it, and only then replace it.
#pragma once

#include <optional>
#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// Both are for a wanted node. While a restart is given its time, it needs neither.
std::optional<Step> restart_step(const Inventory& inventory, const NodeState& state);
bool needs_replacing(const Inventory& inventory, const NodeState& state);

// For the outgoing nodes that are dead and wait for their data: only a node that works can hand that over.
std::vector<Step> restarts_for_data(const Inventory& inventory, const std::vector<Risk>& risks);

// Why a dead node is left alone: so many are down that a fault of the network is likelier.
std::optional<Wait> repair_brake(const Inventory& inventory, const NodeState& state);

// For a node that has a removal step.
inline bool deletes_for_repair(const NodeState& state) {
  return state.wanted_by != nullptr && state.machine != nullptr;
}
// For one that the policy's `repairs` keeps from being replaced.
Wait not_replaced(const NodeState& state);

// Holds the deletions of repairs while the successor of an earlier one is starting. The steps have their
// holds.
void await_replacements(const Inventory& inventory, std::vector<Step>& steps);

}  // namespace repool::diff
