// Making machines, and making them into nodes.
#pragma once

#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Takes each job as far as a registered Node, all at once; one that is held, only as far as a prepared host.
// A job that was cut short earlier goes on from its machine.
void create_nodes(Pass& pass, const Plant& plant, const std::vector<Job>& jobs);

}  // namespace repool::apply
