// Work in place on a node that stays: an upgrade, new settings, new certificates, a reboot.
#pragma once

#include <optional>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

bool certificates_are_due(const Inventory& inventory, const NodeState& state);

// For a wanted node that has joined and has a Node. Once begun, it has a step until it is back in service.
std::optional<Step> maintenance_step(const Inventory& inventory, const NodeState& state);
// For a node that has yet to join, at an older version than is wanted.
Step later_upgrade_step(const Inventory& inventory, const Pool& pool, const MachineIdentity& node,
                        const Version& from);

// Whether the step belongs to the control plane's upgrade, which all other nodes wait for.
inline bool upgrades_control_plane(const Step& step) {
  return step.node.role == Role::Control && (maintenance_of(step).upgrade || !maintenance_of(step).any());
}

}  // namespace repool::diff
