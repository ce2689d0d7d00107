// Takes a drained node out of the cluster's external load balancers before the node stops.
#pragma once

#include <optional>
#include <vector>

#include "apply/drain/drain.hpp"

namespace repool::apply {

// Labels the Node, and then waits for connections to end. Only for a node whose pods serve elsewhere: with
// `externalTrafficPolicy: Local`, it may until then be the only way to them.
std::optional<Wait> leave_load_balancers(Pass& pass, const Node& node, const std::vector<Node>& nodes,
                                         const Workloads& workloads, const DrainPolicy& policy);

}  // namespace repool::apply
