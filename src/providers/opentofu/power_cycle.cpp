#include "providers/opentofu/power_cycle.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/plan_guard.hpp"
#include "providers/opentofu/pool_change.hpp"
#include "providers/ownership.hpp"
#include "support/log.hpp"

namespace repool::opentofu {

bool PowerCycle::carry_out(const Recheck& recheck) {
  module_.tofu().save_rescued_state(pool_.workspace);
  // The record does not know whether an earlier cycle got as far as powering it off.
  pool_ = module_.check(pool_);
  const auto* server = made_in(pool_, name_);
  if (server == nullptr) return false;
  if (!providers::identity_in(options_.cluster, name_, server->labels))
    std::rethrow_exception(foreign_machine(name_));
  const bool runs = server->running;
  const auto first = plan_power(!runs);
  if (!first) return false;

  // If this run ends from here on, the next list asks the cloud.
  pool_.checked = {};
  pool_ = record_store_.save(pool_);
  recheck();
  log::info(
      fmt::format("OpenTofu is power-cycling machine {} at provider {}", name_, options_.provider.name));
  module_.tofu().run(first->apply);
  if (runs) {
    // With no second recheck, which could only leave it off.
    const auto second = plan_power(true);
    if (!second) throw Error(fmt::format("cannot start machine {} again, so it stays off", name_));
    module_.tofu().run(second->apply);
  }
  record_result();
  return true;
}

std::optional<SavedPlan> PowerCycle::plan_power(bool on) {
  auto target = without_orders(pool_);
  target.machines.at(name_).server.running = on;
  auto plan = module_.plan(target, {});
  const auto& content = plan.content;
  const auto lost = losses(content);
  const bool switches = std::ranges::any_of(
      content.changes, [&](const ResourceChange& change) { return is_keyed_by(change.address, name_); });
  if (!lost.empty() || !switches) {
    log::warning(printable(fmt::format("the module of provider {} cannot power machine {} {}: it would {}",
                                       options_.provider.name, name_, on ? "on" : "off",
                                       lost.empty() ? "do nothing to it" : list_some(lost))));
    return std::nullopt;
  }
  auto reasons = objections(content, target, {name_});
  if (reasons.empty()) reasons = output_objections(content, target, {});
  if (!reasons.empty()) refuse_plan(pool_, reasons, only_fights_drift(content, target, {name_}));
  return plan;
}

// From the cloud, since the state lacks an address that the machine got as it started.
void PowerCycle::record_result() {
  pool_ = module_.check(pool_);
  pool_.checked = system_now();
  pool_ = record_store_.save(pool_);
  const auto* server = made_in(pool_, name_);
  if (server == nullptr || !server->running)
    throw Unavailable(fmt::format("machine {} does not run after its power cycle", name_));
}

}  // namespace repool::opentofu
