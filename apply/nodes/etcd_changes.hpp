// Work on etcd that leaves its membership as it is.
#pragma once

#include "apply/nodes/actions.hpp"

namespace repool::apply {

// Takes the node's member to its step's patch release.
void upgrade_etcd(Pass& pass, const ActionContext& context, const NodeAction& action);
void take_scheduled_backup(Pass& pass, const ActionContext& context, const NodeAction& action);
void encrypt_secrets(Pass& pass, const ActionContext& context);

}  // namespace repool::apply
