#include "diff/steps.hpp"

#include <utility>

#include "diff/guards.hpp"
#include "diff/identity.hpp"
#include "diff/marks.hpp"
#include "diff/metadata.hpp"
#include "diff/reasons.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

Removal removal_for(const Inventory& inventory, const Member& member) {
  if (inventory.spec == nullptr) return Removal::Destroy;
  if (member.machine == nullptr || member.node == nullptr) return Removal::Leftover;
  if (!member.has_worked()) return Removal::Discard;
  return member.health == Health::Dead ? Removal::Fence : Removal::Drain;
}

Step removal_step(const Inventory& inventory, const Member& member, std::string reason) {
  Step step{.action = Action::RemoveNode,
            .node = member.identity,
            .reason = std::move(reason),
            .removal = removal_for(inventory, member),
            .was_locked = member.was_locked};
  const auto* pool = inventory.recorded_pool(member.identity);
  if (member.node == nullptr && pool != nullptr) step.metadata = pool->metadata;
  step.version = inventory.version;
  return step;
}

bool needs_replacing(const Inventory& inventory, const Member& member) {
  if (member.health == Health::MachineMissing) return true;
  // One that never worked is left for someone to look at: another like it would only fail the same way.
  if (!member.joined) return false;
  // A static host cannot be made anew.
  if (is_static(*member.wanted_by)) return false;
  if (member.health != Health::NodeMissing) return member.health == Health::Dead;
  // A Node never comes back by itself, so where the machine may not go it is registered again instead.
  return !member.was_locked && !repair_brake(inventory, member) && !quorum_guard(inventory, member);
}

std::optional<Step> update_step(const Member& member, const NodeMetadata& wanted) {
  const Node& node = *member.node;
  if (updated_node(node, wanted) == node) return std::nullopt;
  const auto unmarked = without_marks(node);
  auto changes = describe_changes(unmarked.metadata, with_managed(unmarked.metadata, wanted));
  if (unmarked != node) changes.insert(changes.begin(), "wanted again, so its removal is undone");
  return Step{
      .action = Action::UpdateNode,
      .node = member.identity,
      .reason = changes.empty() ? "restore repool's own labels and annotations" : list_some(changes, 6),
      .metadata = wanted};
}

// Returns the node that will be in the slot, and the version that it will have, if that is known.
std::pair<MachineIdentity, std::optional<Version>> add_slot_steps(const Inventory& inventory,
                                                                  const Slot& slot,
                                                                  const NodeMetadata& wanted,
                                                                  std::vector<Step>& steps) {
  const Member* member = slot.member;
  const bool replace = member != nullptr && needs_replacing(inventory, *member);
  const bool keep = member != nullptr && !replace;
  if (keep && member->node != nullptr) {
    if (auto update = update_step(*member, wanted)) steps.push_back(std::move(*update));
    if (member->joined) return {member->identity, member->version};
  }
  Step create{.action = Action::CreateNode, .machine = slot.pool->machine, .metadata = wanted};
  create.machine.endpoint = slot.host;
  // No kubelet may be newer than an API server. All but control nodes are made after the control plane's
  // upgrade.
  create.version = slot.pool->role == Role::Control ? inventory.version : inventory.target_version;
  create.node = keep ? member->identity
                     : identity_of(inventory.facts.name, *slot.pool, slot.ordinal, create.version, slot.host);
  if (replace) {
    steps.push_back(removal_step(inventory, *member, repair_reason(inventory, *member)));
    create.reason = "repair: " + steps.back().reason;
  } else if (keep && member->joined) {
    create.reason = "its Node is gone, so its machine registers again";
    create.was_locked = member->was_locked;
  } else {
    create.reason = creation_reason(inventory, slot, create.node);
  }
  steps.push_back(create);
  return {create.node, keep && member->version ? member->version : create.version};
}

}  // namespace

std::vector<Step> list_steps(const Inventory& inventory) {
  std::vector<Step> steps;
  const Pool* pool = nullptr;
  NodeMetadata wanted;
  for (const auto& slot : inventory.slots) {
    if (std::exchange(pool, slot.pool) != slot.pool) wanted = wanted_metadata(*inventory.spec, *pool);
    const auto [node, version] = add_slot_steps(inventory, slot, wanted, steps);
    if (!version || *version >= inventory.target_version) continue;
    steps.push_back({.action = Action::UpgradeNode,
                     .node = node,
                     .reason = version_change(*version, inventory.target_version),
                     .version = inventory.target_version});
  }
  for (const auto& member : inventory.members) {
    if (member.wanted_by != nullptr) continue;
    steps.push_back(removal_step(inventory, member, outgoing_reason(inventory, member)));
  }
  return steps;
}

Node updated_node(const Node& node, const NodeMetadata& wanted) {
  Node updated = without_marks(node);
  updated.metadata = with_managed(std::move(updated.metadata), wanted);
  return updated;
}

}  // namespace repool::diff
