#include "apply/nodes/etcd_changes.hpp"

#include <fmt/format.h>

#include "apply/nodes/etcd_membership.hpp"

namespace repool::apply {

void upgrade_etcd(Pass& pass, const ActionContext& context, const NodeAction& action) {
  if (has_failed_before(pass, context, action)) return;
  const auto version = etcd_upgrade_of(*action.step).value_or(Version());
  pass.change({[&] {
    if (!may_take_down(pass, context, action) || !pass.read_unlocked(*action.node)) return;
    context.hosts().kubeadm.upgrade_etcd(*action.machine, version);
    pass.did(action.node, event_reasons::upgraded,
             fmt::format("upgraded the etcd member of {} to {}", action.name(), number_of(version)));
  }});
}

void take_scheduled_backup(Pass& pass, const ActionContext& context, const NodeAction& action) {
  pass.change({[&] {
    context.hosts().backups.back_up(*action.machine, "scheduled");
    pass.did(fmt::format("took the scheduled etcd snapshot on {}", action.name()));
  }});
}

void encrypt_secrets(Pass& pass, const ActionContext& context) {
  pass.change({[&] {
    context.hosts().kubeadm.encrypt_secrets(context.plan.name);
    pass.did("encrypted all Secrets in etcd");
  }});
}

}  // namespace repool::apply
