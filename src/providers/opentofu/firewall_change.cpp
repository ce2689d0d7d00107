#include "providers/opentofu/firewall_change.hpp"

#include <fmt/format.h>

#include "providers/opentofu/plan_guard.hpp"
#include "support/log.hpp"

namespace repool::opentofu {

void change_firewall(Module& module, RecordStore& record_store, PoolEntry pool,
                     const FirewallSources& sources, const Recheck& recheck) {
  module.tofu().save_rescued_state(pool.workspace);
  auto target = without_orders(pool);
  target.firewall = sources;
  const auto whole = module.plan(target, {}).content;
  if (const auto reasons = firewall_objections(whole, target); !reasons.empty()) refuse_plan(pool, reasons);
  std::vector<std::string> flags;
  flags.reserve(whole.firewalls.size());
  for (const auto& address : whole.firewalls) flags.push_back("-target=" + address);
  if (!flags.empty()) {
    const auto plan = module.plan(target, {}, flags);
    if (const auto reasons = objections(plan.content, target, {}); !reasons.empty())
      refuse_plan(pool, reasons);
    // If this run ends in the apply, a revert finds the old sources on record, and still has to apply them.
    pool.firewall_drifted = true;
    pool = record_store.save(pool);
    recheck();
    log::info(fmt::format("OpenTofu is changing the firewall of pool {} at provider {}", pool.name,
                          pool.spec.provider));
    module.tofu().run(plan.apply);
  }
  pool.firewall = sources;
  pool.firewall_drifted = false;
  record_store.save(pool);
}

}  // namespace repool::opentofu
