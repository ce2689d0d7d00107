#include "providers/opentofu/pool_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/guard.hpp"
#include "providers/opentofu/transcript.hpp"
#include "providers/ownership.hpp"

namespace repool::opentofu {
namespace {

bool is_empty(const PoolEntry& pool) {
  return !has_machine(pool, Phase::Made) && !has_machine(pool, Phase::Ordered);
}

}  // namespace

std::exception_ptr foreign_machine(const std::string& name) {
  return std::make_exception_ptr(
      Error("cannot touch machine " + name + ": it no longer has this cluster's labels"));
}

Failures PoolChange::carry_out(Wishes wishes) {
  wishes_ = std::move(wishes);
  // One machine that cannot be had must not fail the others, so those that went well get another apply.
  while (true) {
    try {
      unfinished_.clear();
      attempt();
      return failures_;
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

void PoolChange::attempt() {
  module_.tofu().save_rescued_state(pool_.workspace);
  // A new machine must not inherit the disk of one that had its name.
  const bool name_is_taken = std::ranges::any_of(pool_.machines, [&](const auto& entry) {
    return entry.second.phase == Phase::Gone && wishes_.orders.contains(entry.first);
  });
  if (name_is_taken) {
    PoolChange clearing(options_, module_, ledger_, pool_);
    clearing.adopt_leftovers();
    clearing.converge();
    std::erase_if(wishes_.orders, [&](const auto& order) { return made_in(pool_, order.first) != nullptr; });
  }
  adopt_leftovers();
  converge();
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
  for (const auto& address : found.imports) targets.push_back("-target=" + address);
  if (!targets.empty()) {
    const auto plan = module_.plan(pool_, user_data(), targets);
    if (const auto reasons = objections(plan.content, pool_, {}); !reasons.empty()) refuse(reasons);
    module_.tofu().run(plan.apply);
  }
  save(adopted);
}

void PoolChange::converge() {
  if (pool_.machines.empty() && wishes_.orders.empty()) return;
  const auto plan = acceptable_plan();
  // Machines that are to go stay Made until they have gone, so that they are listed until then.
  auto ahead = pool_;
  ahead.checked = {};
  const auto target = wanted();
  ahead.dissolving = ahead.dissolving || is_empty(target);
  for (const auto& order : wishes_.orders) ahead.machines[order.first] = target.machines.at(order.first);
  save(ahead);
  apply(plan);
  record_results();
}

SavedPlan PoolChange::acceptable_plan() {
  bool checked = false;
  while (true) {
    const auto target = wanted();
    auto plan =
        module_.plan(target, user_data(),
                     is_empty(target) ? std::vector<std::string>{"-destroy"} : std::vector<std::string>{});
    if (revive(plan.content)) continue;
    auto reasons = objections(plan.content, target, wishes_.stopping);
    if (reasons.empty()) reasons = output_objections(plan.content, target, wishes_.stopping);
    // The cause may be that a machine vanished or was stopped; and one that changed may have lost our labels.
    const bool in_doubt = !reasons.empty() || std::ranges::any_of(wished_for(), [&](const auto& name) {
      return made_in(pool_, name) != nullptr &&
             plan.content.drifted.contains(pool_.machines.at(name).server.id);
    });
    if (in_doubt && !std::exchange(checked, true) && has_machine(pool_, Phase::Made) &&
        learn(module_.check(pool_)))
      continue;
    if (!reasons.empty()) refuse(reasons);
    return plan;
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

void PoolChange::apply(const SavedPlan& plan) {
  const auto ending = module_.tofu().attempt(plan.apply);
  if (ending.succeeded) return;
  unfinished_ = unfinished_in(ending.transcript);
  throw_failure(plan.apply.activity, ending.transcript, plan.apply.secrets);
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

void PoolChange::save(const PoolEntry& pool) {
  ledger_.save(pool);
  pool_ = pool;
}

void PoolChange::refuse(const std::vector<std::string>& objections) const {
  constexpr std::size_t most = 3;
  auto shown = objections;
  if (shown.size() > most) {
    shown.resize(most);
    shown.push_back(fmt::format("and {} more", objections.size() - most));
  }
  throw Error(printable(fmt::format("refused OpenTofu's plan for pool {} in workspace {}: {}", pool_.name,
                                    pool_.workspace, join(shown, "; "))));
}

}  // namespace repool::opentofu
