// Drains after which the machine stays: of a canary's old nodes, and of the new nodes after a halt.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "apply/drain/drain.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Returns the nodes that are empty, and whose pods serve elsewhere.
std::set<std::string> drain_canaries(Pass& pass, const ActionContext& context,
                                     const std::vector<NodeAction>& actions, const Policy& policy,
                                     DrainMemory& memory);

// For a halted rollout: the old nodes take pods again, and the scheduler avoids the new ones. They replace
// other edits of the same nodes.
void add_halt_edits(const ClusterPlan& plan, const std::vector<Node>& nodes, std::vector<NodeEdit>& edits);

// Moves the pods of the plan's `returning` nodes back. Returns whether that is over: they serve again, one
// fits nowhere, or the drains have timed out.
bool return_pods(Pass& pass, const ActionContext& context, const Policy& policy, DrainMemory& memory);

}  // namespace repool::apply
