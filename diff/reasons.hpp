// Why a node is created or removed, in the terms of the manifest.
#pragma once

#include <string>

#include "diff/inventory.hpp"

namespace repool::diff {

std::string creation_reason(const Inventory& inventory, const Slot& slot, const MachineIdentity& identity);
// For a member that the manifest no longer wants.
std::string outgoing_reason(const Inventory& inventory, const Member& member);
std::string version_change(const Version& from, const Version& to);
// For one that it wants, but that is broken.
std::string repair_reason(const Inventory& inventory, const Member& member);

}  // namespace repool::diff
