#include "providers/opentofu/plan_guard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::opentofu {
namespace {

bool only_does(const ResourceChange& change, std::string_view action) {
  return change.actions.size() == 1 && change.actions.front() == action;
}

bool only_relabels(const ResourceChange& change) {
  const std::set<std::string> names{"tags", "tags_all", "labels", "effective_labels", "terraform_labels"};
  return only_does(change, "update") && !change.attributes.empty() &&
         std::ranges::all_of(change.attributes, [&](const auto& name) { return names.contains(name); });
}

// To delete this resource only stops OpenTofu from managing an instance's power.
bool only_lets_go(const ResourceChange& change) {
  return change.type == "aws_ec2_instance_state" && only_does(change, "delete");
}

std::string describe(const ResourceChange& change) {
  const auto verb = change.actions.size() > 1     ? "replace"
                    : only_does(change, "delete") ? "destroy"
                                                  : join(change.actions, "");
  auto cause = change.attributes.empty() ? change.reason : "for a change of " + list_some(change.attributes);
  if (change.reason == "replace_because_tainted") cause = "it is tainted";
  return fmt::format("{} {}{}", verb, change.address, cause.empty() ? "" : " (" + cause + ')');
}

std::string objection_to(const ResourceChange& change, const ModulePlan& plan, const PoolEntry& wanted,
                         const std::set<std::string>& stopping) {
  if (only_relabels(change) || only_lets_go(change)) return {};
  bool is_served = false;
  for (const auto& [name, machine] : wanted.machines) {
    const bool keyed = is_keyed_by(change.address, name);
    if (machine.phase != Phase::Made) {
      is_served = is_served || keyed;
    } else if (stopping.contains(name)) {
      is_served = is_served || (keyed && change.actions.size() == 1);
    } else if (keyed && only_does(change, "create") && plan.has(machine.server.id)) {
      // It gets back a part that an unfinished deletion took.
      continue;
    } else if (change.id == machine.server.id ||
               ((keyed || change.values.contains(machine.server.id)) && !is_firewall(change))) {
      return fmt::format("it would {}, a part of machine {}, which is to stay", describe(change), name);
    }
  }
  if (is_served || only_does(change, "create") || is_firewall(change) || !has_machine(wanted, Phase::Made))
    return {};
  return fmt::format("it would {}, on which the machines that stay may depend", describe(change));
}

bool has_resource_for(const ModulePlan& plan, const std::string& name) {
  return std::ranges::any_of(plan.changes, [&](const auto& one) { return is_keyed_by(one.address, name); }) ||
         std::ranges::any_of(plan.existing, [&](const auto& one) { return is_keyed_by(one.first, name); }) ||
         std::ranges::any_of(plan.imports, [&](const auto& one) { return is_keyed_by(one, name); });
}

}  // namespace

std::vector<std::string> objections(const ModulePlan& plan, const PoolEntry& wanted,
                                    const std::set<std::string>& stopping) {
  std::vector<std::string> found;
  if (plan.holds_credentials)
    found.emplace_back("the credentials could reach the state; give their variable `ephemeral = true`");
  for (const auto& entry : plan.before) {
    if (!wanted.machines.contains(entry.first))
      found.push_back(fmt::format("the state has a machine {} that repool has no record of", entry.first));
  }
  for (const auto& change : plan.changes) {
    if (auto objection = objection_to(change, plan, wanted, stopping); !objection.empty())
      found.push_back(std::move(objection));
  }
  return found;
}

std::vector<std::string> firewall_objections(const ModulePlan& plan, const PoolEntry& wanted) {
  if (!wanted.firewall.any() || (plan.takes_firewall && !plan.firewalls.empty())) return {};
  return {
      fmt::format("the RolloutPolicy sets firewall, but the module has no {}; add one, or take the field out",
                  plan.takes_firewall ? "firewall resource" : "variable `firewall`")};
}

bool only_fights_drift(const ModulePlan& plan, const PoolEntry& wanted,
                       const std::set<std::string>& stopping) {
  auto rest = plan;
  const auto dropped = std::erase_if(rest.changes, [&](const ResourceChange& change) {
    return only_does(change, "update") && plan.drifted.contains(change.address) &&
           !objection_to(change, plan, wanted, stopping).empty();
  });
  return dropped > 0 && objections(rest, wanted, stopping).empty();
}

std::vector<std::string> output_objections(const ModulePlan& plan, const PoolEntry& wanted,
                                           const std::set<std::string>& stopping) {
  std::vector<std::string> found;
  for (const auto& [name, machine] : wanted.machines) {
    const bool is_reported = plan.after.contains(name);
    const auto reported = is_reported ? plan.after.at(name) : Reported{};
    if (machine.phase == Phase::Ordered && !has_resource_for(plan, name)) {
      found.push_back(fmt::format("no resource has the key \"{}\"; use for_each over var.machines", name));
    } else if (machine.phase == Phase::Gone && is_reported) {
      found.push_back(fmt::format("the output `machines` would still have {}", name));
    } else if (machine.phase != Phase::Made || (stopping.contains(name) && !is_reported)) {
      continue;
    } else if (reported.id != machine.server.id) {
      found.push_back(fmt::format("machine {} would not keep its ID {}", name, machine.server.id));
    } else if (machine.server.running && reported.running == false) {
      found.push_back(fmt::format("machine {} would be stopped", name));
    }
  }
  return found;
}

std::vector<std::string> losses(const ModulePlan& plan) {
  std::vector<std::string> found;
  for (const auto& change : plan.changes) {
    if (!only_does(change, "update") && !only_does(change, "create")) found.push_back(describe(change));
  }
  return found;
}

void refuse_plan(const PoolEntry& pool, std::vector<std::string> objections, bool may_pass) {
  constexpr std::size_t most = 3;
  if (const auto count = objections.size(); count > most) {
    objections.resize(most);
    objections.push_back(fmt::format("and {} more", count - most));
  }
  const auto message = printable(fmt::format("refused OpenTofu's plan for pool {} in workspace {}: {}",
                                             pool.name, pool.workspace, join(objections, "; ")));
  if (may_pass) throw Unavailable(message);
  throw Error(message);
}

}  // namespace repool::opentofu
