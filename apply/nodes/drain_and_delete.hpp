// Taking out nodes that may have pods: lock, cordon, evict, wait for pods and volumes, lock again, delete.
#pragma once

#include "apply/drain/drain.hpp"
#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Takes each action one stage on from wherever its Node shows it to be.
void drain_and_remove(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions,
                      const Policy& policy, DrainMemory& memory);

}  // namespace repool::apply
