// What a control node needs beyond any other: etcd is measured just before each change, and backed up.
// Each is to be run as a task of `pass.change`. Where it says no, it has recorded a wait or taken a stage.
#pragma once

#include "apply/nodes/action_context.hpp"
#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Whether it has no etcd member any more, so that its machine or its Node may go. It takes one stage towards
// that: out of the proxies with its API server stopped; then leadership moved and the member removed.
bool leave_control_plane(Pass& pass, const ActionContext& context, const NodeAction& action);

// Whether it may be down for a while. An upgrade is backed up first.
bool may_take_down(Pass& pass, const ActionContext& context, const NodeAction& action);
// Whether this commit has taken a control plane down on some host, which is then recorded as a wait.
bool has_failed_before(Pass& pass, const ActionContext& context, const NodeAction& action);

// Whether it may join. The member that a failed join left is removed first.
bool may_join(Pass& pass, const ActionContext& context, const NodeAction& action);

}  // namespace repool::apply
