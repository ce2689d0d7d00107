// etcd asks for a certain patch release on all members before any goes to its next minor release.
#pragma once

#include <optional>

#include "diff/state/inventory.hpp"
#include "model/step.hpp"

namespace repool::diff {

// That patch release, if this node's member lacks it and the manifest takes etcd to the next minor release.
std::optional<Version> missing_etcd_patch(const Inventory& inventory, const NodeState& state);
// Whether repool has yet to give a wanted member its patch, or cannot tell.
bool awaits_etcd_patches(const Inventory& inventory);
// A wanted control node that may lack it, since its host does not say. Null if there is none.
const NodeState* unknown_etcd_patch(const Inventory& inventory);
// For a wanted node. Nothing if the policy chooses etcd's image.
std::optional<Step> etcd_upgrade_step(const Inventory& inventory, const NodeState& state);

}  // namespace repool::diff
