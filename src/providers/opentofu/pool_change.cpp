#include "providers/opentofu/pool_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/diagnostics.hpp"
#include "providers/opentofu/plan_guard.hpp"
#include "providers/ownership.hpp"
#include "support/log.hpp"

namespace repool::opentofu {
namespace {

bool is_empty(const PoolEntry& pool) {
  return !has_machine(pool, Phase::Made) && !has_machine(pool, Phase::Ordered);
}

std::string in_words(const PoolChanges& wishes) {
  std::vector<std::string> parts;
  if (!wishes.orders.empty()) parts.push_back("making " + counted(wishes.orders.size(), "machine"));
  if (!wishes.stopping.empty()) parts.push_back("powering off " + counted(wishes.stopping.size(), "machine"));
  if (!wishes.leaving.empty()) parts.push_back("deleting " + counted(wishes.leaving.size(), "machine"));
  return parts.empty() ? "deleting leftovers" : join(parts, ", ");
}

// For a plan that deletes what the state has of the machines that are Gone; none if it has nothing.
std::vector<std::string> flags_to_delete_only(const ModulePlan& plan, const PoolEntry& pool) {
  std::vector<std::string> flags;
  for (const auto& resource : plan.existing) {
    for (const auto& [name, machine] : pool.machines) {
      if (machine.phase == Phase::Gone && is_keyed_by(resource.first, name))
        flags.push_back("-target=" + resource.first);
    }
  }
  if (!flags.empty()) flags.emplace_back("-destroy");
  return flags;
}

}  // namespace

std::exception_ptr foreign_machine(const std::string& name) {
  return std::make_exception_ptr(
      Error("cannot touch machine " + name + ": it no longer has this cluster's labels"));
}

Failures PoolChange::carry_out(PoolChanges wishes) {
  wishes_ = std::move(wishes);
  // One machine that cannot be had must not fail the others, so those that went well get another apply.
  while (true) {
    try {
      unfinished_.clear();
      is_still_allowed();
      if (wished_for().empty() && !failures_.empty()) return failures_;
      if (attempt()) return failures_;
    } catch (const Error&) {
      const auto names = wished_for();
      if (names.empty() && failures_.empty()) throw;
      auto culprits = names;
      std::erase_if(culprits, [&](const std::string& name) {
        return std::ranges::none_of(unfinished_,
                                    [&](const auto& address) { return is_keyed_by(address, name); });
      });
      for (const auto& name : culprits.empty() ? names : culprits) fail(name, std::current_exception());
      if (wished_for().empty()) return failures_;
    }
  }
}

bool PoolChange::is_still_allowed() {
  const auto names = wished_for();
  for (const auto& [name, recheck] : wishes_.rechecks) {
    try {
      if (names.contains(name)) recheck();
    } catch (...) {
      fail(name, std::current_exception());
    }
  }
  return wished_for() == names;
}

bool PoolChange::attempt() {
  module_.tofu().save_rescued_state(pool_.workspace);
  // A new machine must not inherit the disk of one that had its name.
  const bool name_is_taken = std::ranges::any_of(pool_.machines, [&](const auto& entry) {
    return entry.second.phase == Phase::Gone && wishes_.orders.contains(entry.first);
  });
  if (name_is_taken) {
    PoolChange clearing(options_, module_, record_store_, pool_);
    clearing.adopt_leftovers();
    clearing.converge();
    std::erase_if(wishes_.orders, [&](const auto& order) { return made_in(pool_, order.first) != nullptr; });
  }
  adopt_leftovers();
  return converge();
}

// A module can import only what it is asked to make. So it is asked for the leftovers once more, but only the
// imports are applied; from then on the state has all that there is to delete.
void PoolChange::adopt_leftovers() {
  auto adopted = pool_;
  bool has_leftovers = false;
  for (auto& [name, machine] : adopted.machines) {
    if (machine.phase != Phase::Ordered || wishes_.orders.contains(name)) continue;
    machine.phase = Phase::Gone;
    has_leftovers = true;
  }
  if (!has_leftovers) return;
  std::vector<std::string> targets;
  const auto found = module_.plan(pool_, user_data()).content;
  targets.reserve(found.imports.size());
  for (const auto& address : found.imports) targets.push_back("-target=" + address);
  if (!targets.empty()) {
    const auto plan = module_.plan(pool_, user_data(), targets);
    if (const auto reasons = objections(plan.content, pool_, {}); !reasons.empty())
      refuse_plan(pool_, reasons);
    module_.tofu().run(plan.apply);
  }
  save(adopted);
}

bool PoolChange::converge() {
  if (pool_.machines.empty() && wishes_.orders.empty()) return true;
  const auto names = wished_for();
  const auto verdict = judged_plan();
  if (wished_for().empty() && !names.empty()) return false;
  if (verdict.objections.empty()) {
    if (!write_ahead_and_apply(verdict.plan)) return false;
    record_results();
    return true;
  }
  const auto& refused = verdict.plan.content;
  const bool may_pass = only_fights_drift(refused, wanted(), wishes_.stopping);
  // What is wrong with the rest of the pool must not keep drained machines from going.
  const auto flags = flags_to_delete_only(refused, wanted());
  if (!has_machine(pool_, Phase::Made)) refuse_plan(pool_, verdict.objections);
  if (!flags.empty()) {
    const auto plan = module_.plan(wanted(), user_data(), flags);
    if (!objections(plan.content, wanted(), {}).empty()) refuse_plan(pool_, verdict.objections, may_pass);
    if (!write_ahead_and_apply(plan)) return false;
  }
  record_deletions();
  if (!wished_for().empty()) refuse_plan(pool_, verdict.objections, may_pass);
  return true;
}

// After an apply that only deleted. The entries stay, since the module's output may still name them.
void PoolChange::record_deletions() {
  if (wishes_.leaving.empty()) return;
  const auto state = module_.state(pool_);
  auto result = pool_;
  for (const auto& name : wishes_.leaving) {
    if (!state.ids.contains(result.machines.at(name).server.id)) result.machines.at(name).phase = Phase::Gone;
  }
  save(result);
  std::erase_if(wishes_.leaving, [&](const auto& name) { return made_in(pool_, name) == nullptr; });
}

bool PoolChange::write_ahead_and_apply(const SavedPlan& plan) {
  // Machines that are to go stay Made until they have gone, so that they are listed until then.
  auto ahead = pool_;
  ahead.checked = {};
  const auto target = wanted();
  ahead.dissolving = is_empty(target);
  for (const auto& order : wishes_.orders) ahead.machines[order.first] = target.machines.at(order.first);
  save(ahead);
  if (!is_still_allowed()) return false;
  log::info(fmt::format("OpenTofu is changing pool {} at provider {}: {}", pool_.name, options_.provider.name,
                        in_words(wishes_)));
  const auto ending = module_.tofu().attempt(plan.apply);
  if (ending.succeeded) return true;
  unfinished_ = unfinished_in(ending.transcript);
  throw_failure(plan.apply.activity, ending.transcript, plan.apply.secrets);
}

PoolChange::Verdict PoolChange::judged_plan() {
  bool checked = false;
  while (true) {
    const auto target = wanted();
    auto plan =
        module_.plan(target, user_data(),
                     is_empty(target) ? std::vector<std::string>{"-destroy"} : std::vector<std::string>{});
    if (revive(plan.content)) continue;
    auto reasons = objections(plan.content, target, wishes_.stopping);
    if (reasons.empty()) reasons = output_objections(plan.content, target, wishes_.stopping);
    if (reasons.empty() && !wishes_.orders.empty()) reasons = firewall_objections(plan.content, target);
    // The cause may be that a machine vanished or was stopped; and one that changed may have lost our labels.
    const bool in_doubt = !reasons.empty() || std::ranges::any_of(wished_for(), [&](const auto& name) {
      const auto* server = made_in(pool_, name);
      return server != nullptr && std::ranges::any_of(plan.content.drifted, [&](const auto& one) {
               return one.second == server->id;
             });
    });
    if (in_doubt && !std::exchange(checked, true) && has_machine(pool_, Phase::Made) &&
        learn(module_.check(pool_)))
      continue;
    return {std::move(plan), std::move(reasons)};
  }
}

// A machine that was taken for gone but is there after all has not been drained. Returns whether there was
// one.
bool PoolChange::revive(const ModulePlan& plan) {
  auto revived = pool_;
  bool found = false;
  for (auto& entry : revived.machines) {
    auto& machine = entry.second;
    if (machine.phase != Phase::Gone || machine.server.id.empty() || !plan.has(machine.server.id)) continue;
    machine.phase = Phase::Made;
    found = true;
  }
  if (found) save(revived);
  return found;
}

// Whether the module's input changes by it.
bool PoolChange::learn(const PoolEntry& seen) {
  const auto input = [&] { return module_variables(options_.cluster, wanted(), {}, {}); };
  const auto before = input();
  save(seen);
  for (const auto& [name, machine] : pool_.machines) {
    if (machine.phase == Phase::Made && wished_for().contains(name) &&
        !providers::identity_in(options_.cluster, name, machine.server.labels))
      fail(name, foreign_machine(name));
  }
  return input() != before;
}

void PoolChange::record_results() {
  auto result = wanted();
  std::erase_if(result.machines, [](const auto& entry) { return entry.second.phase == Phase::Gone; });
  const auto state = result.machines.empty() ? ModuleState{} : module_.state(result);
  StringMap breaches;
  for (auto& [name, machine] : result.machines) {
    if (state.machines.contains(name)) update_server(machine.server, state.machines.at(name));
    if (machine.phase == Phase::Ordered) {
      breaches[name] = breach_of_contract(machine, state);
      machine.phase = Phase::Made;
      if (!breaches[name].empty()) machine = {Phase::Gone, {.name = name}};
    } else if (!state.ids.contains(machine.server.id)) {
      machine.phase = Phase::Gone;
    } else if (wishes_.stopping.contains(name) &&
               (!state.machines.contains(name) || state.machines.at(name).running != false)) {
      machine.server.running = true;
      breaches[name] = "does not say that it is off";
    }
  }
  result.checked = system_now();
  result.dissolving = false;
  save(result);
  for (const auto& [name, breach] : breaches) {
    if (breach.empty()) continue;
    fail(name, std::make_exception_ptr(Error(fmt::format(
                   "the module of provider {} breaks its contract for machine {}: its output `machines` {}",
                   options_.provider.name, name, breach))));
  }
}

std::string PoolChange::breach_of_contract(const MachineEntry& machine, const ModuleState& state) const {
  const auto& server = machine.server;
  if (!state.machines.contains(server.name)) return "has no such entry";
  if (server.id.empty() || !state.ids.contains(server.id))
    return "gives no `id` that one of its resources has";
  if (server.address.empty()) return "gives no IP `address`";
  if (!state.machines.at(server.name).labels ||
      !providers::identity_in(options_.cluster, server.name, server.labels))
    return "does not give back its `labels`";
  if (pool_.spec.storage_disk_gb > 0 && server.disk_paths.empty()) return "gives no `disk_paths`";
  return {};
}

void PoolChange::fail(const std::string& name, const std::exception_ptr& failure) {
  failures_.emplace(name, failure);
  wishes_.orders.erase(name);
  wishes_.stopping.erase(name);
  wishes_.leaving.erase(name);
}

std::set<std::string> PoolChange::wished_for() const {
  auto names = wishes_.leaving;
  names.insert(wishes_.stopping.begin(), wishes_.stopping.end());
  for (const auto& order : wishes_.orders) names.insert(order.first);
  return names;
}

PoolEntry PoolChange::wanted() const {
  auto target = pool_;
  for (auto& [name, machine] : target.machines) {
    if (wishes_.stopping.contains(name)) machine.server.running = false;
    if (wishes_.leaving.contains(name)) machine.phase = Phase::Gone;
  }
  for (const auto& [name, order] : wishes_.orders) {
    target.machines[name] = {Phase::Ordered, {.name = name, .labels = order.labels, .created = system_now()}};
    target.public_key = order.public_key;
  }
  return target;
}

StringMap PoolChange::user_data() const {
  StringMap result;
  for (const auto& [name, order] : wishes_.orders) result[name] = order.user_data;
  return result;
}

void PoolChange::save(const PoolEntry& pool) { pool_ = record_store_.save(pool); }

}  // namespace repool::opentofu
