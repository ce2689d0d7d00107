#include "diff/rollout/rollout_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::string rollout_target(const Inventory& inventory) {
  auto text = fmt::format("{}\n{}\n{}\n{}\n", to_string(inventory.target_version),
                          inventory.settings_for(Role::Control), inventory.settings_for(Role::Compute),
                          inventory.policy.reboot_token);
  for (const auto& pool : inventory.spec->pools) {
    if (pool.role == Role::LoadBalancer) continue;
    auto hosts = pool.hosts;
    std::ranges::sort(hosts);
    text += fmt::format("{} {} {} {}\n", to_string(pool.role), pool.name, inventory.hash_of(pool),
                        join(hosts, ","));
  }
  return sha256(text).substr(0, 12);
}

bool is_stalled(const Inventory& inventory, const RolloutRecord& rollout) {
  if (rollout.target.empty() || rollout.finished) return false;
  return (rollout.canary && rollout.canary->stage != CanaryStage::Passed) ||
         std::ranges::count(inventory.input.record->waits, wait_reasons::check, &Wait::reason) > 0;
}

// Those that the rollout has made and the next one removes, and those that it has changed in place.
std::set<std::string> nodes_changed(const Inventory& inventory, const RolloutRecord& rollout) {
  std::set<std::string> names;
  const auto& recorded = inventory.input.record->nodes;
  const bool works_in_place = std::ranges::any_of(recorded, [](const NodeRecord& node) {
    return node.service_due && node.identity.role == Role::Compute;
  });
  for (const auto& node : recorded) {
    const auto* state = inventory.find(node.identity.name);
    if (state == nullptr) continue;
    const bool is_canary = rollout.canary && std::ranges::count(rollout.canary->nodes, node.identity.name,
                                                                &CanaryNode::name) > 0;
    const bool is_done = works_in_place && !node.service_due && !state->is_control();
    if (!node.outgoing && (state->superseded || (state->wanted_by != nullptr && (is_canary || is_done))))
      names.insert(node.identity.name);
  }
  return names;
}

RolloutRecord next_rollout(const Inventory& inventory, const RolloutRecord& last, std::string target) {
  RolloutRecord next{.target = std::move(target), .base = last.base, .abandoned = last.abandoned};
  next.is_revert = next.target == last.base;
  if (next.is_revert) {
    next.abandoned = last.target;
  } else if (last.finished) {
    next.base = last.target;
  }
  next.new_nodes = last.new_nodes;
  next.nodes_to_fix = last.nodes_to_fix;
  if (is_stalled(inventory, last)) next.nodes_to_fix.merge(nodes_changed(inventory, last));
  return next;
}

void note_new_nodes(const Inventory& inventory, const std::vector<Step>& steps, RolloutRecord& rollout) {
  std::erase_if(rollout.new_nodes, [&](const std::string& name) {
    const auto* state = inventory.find(name);
    return state != nullptr && state->wanted_by == nullptr;
  });
  // What is made later is growth.
  if (rollout.canary) return;
  for (const auto& step : steps) {
    const auto* state = inventory.find(step.node.name);
    if (step.action() == Action::CreateNode && step.node.role == Role::Compute &&
        !inventory.is_vacant(step.node) && (state == nullptr || !state->joined))
      rollout.new_nodes.insert(step.node.name);
  }
  if (inventory.input.record == nullptr) return;
  for (const auto& node : inventory.input.record->nodes) {
    if (node.for_refused_commit && node.identity.role == Role::Compute)
      rollout.new_nodes.insert(node.identity.name);
  }
}

// A node is a canary from its cordon on, whichever run made that, so a kill loses none.
void note_canary_nodes(const Inventory& inventory, const std::vector<Step>& steps, RolloutRecord& rollout) {
  if (rollout.canary && rollout.canary->stage != CanaryStage::Draining) return;
  auto canary = rollout.canary.value_or(CanaryRecord());
  for (const auto& step : steps) {
    const auto* state = inventory.find(step.node.name);
    if (state == nullptr || state->node == nullptr || !can_be_canary(inventory, step) ||
        is_revert(inventory, rollout, step))
      continue;
    const auto known = std::ranges::find(canary.nodes, step.node.name, &CanaryNode::name);
    if (known != canary.nodes.end()) {
      // Another takes its place, since a lock holds no node but its own.
      if (state->locked() && !known->drained) canary.nodes.erase(known);
    } else if (!state->locked() && removal_has_begun(*state->node)) {
      canary.nodes.push_back({step.node.name, counts_as_canary(inventory, step)});
    }
  }
  rollout.canary = canary.nodes.empty() ? std::nullopt : std::optional(std::move(canary));
}

bool is_part_of_rollout(const Step& step) {
  const auto* remove = step.as<RemoveNode>();
  return step.action() == Action::UpgradeNode ||
         (is_disruption(step) && remove != nullptr && !remove->for_age);
}

}  // namespace

bool can_be_canary(const Inventory& inventory, const Step& step) {
  if (step.node.role != Role::Compute) return false;
  if (step.action() == Action::UpgradeNode)
    return maintenance_of(step).upgrade || maintenance_of(step).reboot;
  if (removal_of(step) != Removal::Drain) return false;
  const NodeState& state = *inventory.find(step.node.name);
  const Pool* pool = inventory.pool_of(state);
  return state.wanted_by == nullptr &&
         (pool == nullptr || is_static(*pool) || step.node.spec_hash != inventory.hash_of(*pool) ||
          inventory.is_replaced_by_upgrade(state, *pool));
}

bool is_revert(const Inventory& inventory, const RolloutRecord& rollout, const Step& step) {
  if (rollout.is_revert) return true;
  return is_superseded(step) &&
         (rollout.nodes_to_fix.contains(step.node.name) ||
          (rollout.target != rollout.abandoned && inventory.is_reverted(*inventory.find(step.node.name))));
}

bool counts_as_canary(const Inventory& inventory, const Step& step) {
  const auto& contents = inventory.input.observation.contents;
  // Work in place, or a host's move to another pool, changes the machine whatever ran on it.
  if (!contents || step.action() == Action::UpgradeNode ||
      (is_on_static_host(step.node) && !inventory.has_left_manifest(*inventory.find(step.node.name))))
    return true;
  return std::ranges::any_of(contents->workloads.pods, [&](const Pod& pod) {
    return pod.node == step.node.name && !stays_on_node(pod);
  });
}

std::optional<RolloutRecord> rollout_record(const Inventory& inventory, const std::vector<Step>& steps) {
  const auto& policy = inventory.policy;
  if (inventory.spec == nullptr || (policy.checks.empty() && !policy.canary)) return std::nullopt;
  const auto* record = inventory.input.record;
  auto rollout = record == nullptr ? RolloutRecord() : record->rollout.value_or(RolloutRecord());
  if (auto target = rollout_target(inventory); target != rollout.target)
    rollout = next_rollout(inventory, rollout, std::move(target));
  if (!policy.canary) rollout.canary.reset();
  if (rollout.finished) return rollout;

  std::erase_if(rollout.nodes_to_fix, [&](const std::string& name) {
    const auto* state = inventory.find(name);
    return state == nullptr || state->locked() || std::ranges::none_of(steps, [&](const Step& step) {
             return step.node.name == name && is_disruption(step);
           });
  });
  if (policy.canary) {
    note_new_nodes(inventory, steps, rollout);
    note_canary_nodes(inventory, steps, rollout);
  }
  if (std::ranges::none_of(steps, is_part_of_rollout) &&
      (!rollout.canary || rollout.canary->stage == CanaryStage::Passed)) {
    rollout.finished = true;
    rollout.is_revert = false;
    rollout.new_nodes.clear();
  }
  return rollout;
}

}  // namespace repool::diff
