// Making machines, and making them into nodes.
#pragma once

#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Takes each action as far as a registered Node, all at once; one that is held, only as far as a prepared
// host. An action that was cut short earlier goes on from its machine.
void create_nodes(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions);

}  // namespace repool::apply
