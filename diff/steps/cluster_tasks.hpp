// Work for the whole cluster that is done on one control host, and so belongs to that node's step.
#pragma once

#include "diff/state/inventory.hpp"

namespace repool::diff {

// Only once every API server can read what another has encrypted.
bool encrypts_secrets(const Inventory& inventory, const NodeState& state);
// If no control host has a backup within the policy's interval.
bool takes_scheduled_backup(const Inventory& inventory, const NodeState& state);

}  // namespace repool::diff
