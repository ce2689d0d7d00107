// Deleting machines and Nodes, each after a last check of its lock.
#pragma once

#include <functional>

#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"
#include "model/policy.hpp"

namespace repool::apply {

// To be run as a task of `pass.change`. The Node is left for a later pass, which finds it without a machine.
void delete_machine(Pass& pass, const ActionContext& context, const NodeAction& action);

// Takes Leftover and Destroy steps. `before_api_goes` is called before the deletion of a control machine that
// the API will not outlast.
// Returns the actions whose machines have to register a Node again before they can go.
std::vector<NodeAction> delete_undrained(Pass& pass, const ActionContext& context,
                                         const std::vector<NodeAction>& actions, const Policy& policy,
                                         const std::function<void()>& before_api_goes);

// For a Node whose deletion has not taken effect. `state` follows its name.
void wait_for_finalizer(Pass& pass, const Node& node, const char* state);

}  // namespace repool::apply
