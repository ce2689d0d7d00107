// The part of a repair that can be undone: restarting a dead node's kubelet, or its machine.
#pragma once

#include <vector>

#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// Notes each attempt on its Node. It does not wait for the node to come back.
void restart_nodes(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions);

}  // namespace repool::apply
