// Tells one rollout from the next, and a revert from a change, for the policy's checks and canary.
#pragma once

#include <optional>
#include <vector>

#include "diff/state/inventory.hpp"

namespace repool::diff {

// The recorded one, brought up to date with these steps. Nothing if the policy has no use for it.
std::optional<RolloutRecord> rollout_record(const Inventory& inventory, const std::vector<Step>& steps);

// Whether the step replaces or changes a compute node for a commit. A smaller `count` does neither.
bool can_be_canary(const Inventory& inventory, const Step& step);
// Whether the step takes back what an earlier commit did: as a revert, or by removing a node of a rollout
// that a check or a canary has stalled.
bool is_revert(const Inventory& inventory, const RolloutRecord& rollout, const Step& step);
// False if its drain would move no pod, so that nothing could be learnt from it.
bool counts_as_canary(const Inventory& inventory, const Step& step);

}  // namespace repool::diff
