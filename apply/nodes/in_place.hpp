// Work on a node that stays: lock, cordon, evict, lock again, work on its host, wait until it is Ready,
// uncordon, wait for the replicas that it moved.
#pragma once

#include "apply/drain/drain.hpp"
#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Takes the action one stage on from wherever its Node shows it to be.
void maintain_in_place(Pass& pass, const ActionContext& context, const NodeAction& action,
                       const DrainPolicy& policy, DrainMemory& memory);

}  // namespace repool::apply
