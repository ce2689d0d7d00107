#include "diff/steps/steps.hpp"

#include <algorithm>

#include "diff/guards/repairs.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/maintenance.hpp"
#include "diff/steps/reasons.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

Removal removal_for(const Inventory& inventory, const Member& member) {
  if (inventory.spec == nullptr) return Removal::Destroy;
  if (member.machine == nullptr || member.node == nullptr) return Removal::Leftover;
  if (!member.has_worked() || (member.lost_etcd && member.wanted_by != nullptr && member.answers()))
    return Removal::Discard;
  return member.health == Health::Dead ? Removal::Fence : Removal::Drain;
}

void add_host_chores(const Inventory& inventory, const Member& member, Step& step) {
  if (member.busy() || member.unfinished()) return;
  // Rewiring would cut a stray node off from the mesh.
  step.rewire = member.host_says(&HostState::miswired) && member.machine->running && !inventory.has_stray;
  step.reinstate = member.withdrawn() && member.etcd != nullptr && member.wanted_by != nullptr;
}

Step removal_step(const Inventory& inventory, const Member& member, std::string reason) {
  Step step{.action = Action::RemoveNode,
            .node = member.identity,
            .reason = std::move(reason),
            .removal = removal_for(inventory, member),
            .was_locked = member.was_locked,
            .joined = member.joined,
            .written_paths = inventory.written_paths(member),
            .superseded = member.superseded,
            .drain_marks = inventory.drain_marks(member)};
  const auto* pool = inventory.recorded_pool(member.identity);
  if (member.node == nullptr && pool != nullptr) step.metadata = pool->metadata;
  step.version = inventory.version;
  if (inventory.spec != nullptr && member.wanted_by == nullptr) add_host_chores(inventory, member, step);
  return step;
}

// A start-up taint of the manifest's is set when the Node is made, and never again.
NodeMetadata with_managed_again(const NodeMetadata& present, const NodeMetadata& wanted) {
  auto updated = with_managed(present, wanted);
  std::erase_if(updated.taints, [&](const Taint& taint) {
    return is_startup_taint(taint) && std::ranges::count(present.taints, taint) == 0;
  });
  return updated;
}

bool is_back_after_repair(const Node& node) {
  return node.readiness == Readiness::Ready && node.metadata.annotations.contains(keys::repair);
}

std::optional<Step> update_step(const Inventory& inventory, const Member& member,
                                const NodeMetadata& wanted) {
  const Node& node = *member.node;
  Step step{.action = Action::UpdateNode, .node = member.identity};
  add_host_chores(inventory, member, step);
  const bool edited = updated_node(node, wanted) != node;
  if (!edited && !step.rewire && !step.reinstate) return std::nullopt;
  const auto unmarked = without_marks(node);
  auto changes = describe_changes(unmarked.metadata, with_managed_again(unmarked.metadata, wanted));
  if (step.reinstate || (unmarked != node && !is_in_maintenance(node)))
    changes.insert(changes.begin(), "wanted again, so its removal is undone");
  if (is_back_after_repair(node)) changes.insert(changes.begin(), "Ready again, so its repair is over");
  if (step.rewire) changes.emplace_back("bring its mesh peers and API proxy up to date");
  step.reason = changes.empty() ? "restore repool's own labels and annotations" : list_some(changes, 6);
  step.metadata = wanted;
  return step;
}

// What the nodes of a pool have in common.
struct Mould {
  Mould(const Inventory& inventory, const Pool& given)
      : pool(&given),
        metadata(wanted_metadata(*inventory.spec, given)),
        version(given.role == Role::Control ? inventory.newest_version : inventory.target_version),
        first(identity_of(inventory.facts.name, given, 1, version)) {}

  MachineIdentity identity_for(const Slot& slot) const {
    return slot.host.empty() ? renumbered(first, slot.ordinal)
                             : identity_of(first.cluster, *pool, slot.ordinal, version, slot.host);
  }

  const Pool* pool;
  NodeMetadata metadata;
  // No kubelet may be newer than an API server. All but control nodes are made after the control plane's
  // upgrade.
  Version version;
  MachineIdentity first;
};

void add_slot_steps(const Inventory& inventory, const Reasons& reasons, const Mould& mould, const Slot& slot,
                    std::vector<Step>& steps) {
  const Member* member = slot.member;
  const bool replace = member != nullptr && needs_replacing(inventory, *member);
  const bool keep = member != nullptr && !replace;
  if (keep && member->node != nullptr) {
    if (auto update = update_step(inventory, *member, mould.metadata)) steps.push_back(std::move(*update));
    if (member->joined) {
      if (auto restart = restart_step(inventory, *member)) steps.push_back(std::move(*restart));
      if (auto maintenance = maintenance_step(inventory, *member)) steps.push_back(std::move(*maintenance));
      return;
    }
  }
  Step create{.action = Action::CreateNode,
              .node = keep ? member->identity : mould.identity_for(slot),
              .machine = slot.pool->machine,
              .metadata = mould.metadata,
              .version = mould.version};
  create.machine.endpoint = slot.host;
  if (replace) {
    steps.push_back(removal_step(inventory, *member, repair_reason(inventory, *member)));
    create.reason = "repair: " + steps.back().reason;
  } else if (keep && member->joined) {
    create.reason = "its Node is gone, so its machine registers again";
    create.was_locked = member->was_locked;
  } else {
    create.reason = reasons.for_creation(slot, create.node);
  }
  steps.push_back(std::move(create));
  const auto version = keep && member->version ? *member->version : mould.version;
  if (version < inventory.target_version)
    steps.push_back(later_upgrade_step(inventory, *slot.pool, steps.back().node, version));
}

}  // namespace

std::vector<Step> list_steps(const Inventory& inventory) {
  std::vector<Step> steps;
  const Reasons reasons(inventory);
  std::optional<Mould> mould;
  for (const auto& slot : inventory.slots) {
    if (!mould || mould->pool != slot.pool) mould.emplace(inventory, *slot.pool);
    add_slot_steps(inventory, reasons, *mould, slot, steps);
  }
  for (const auto& member : inventory.members) {
    if (member.wanted_by != nullptr) continue;
    steps.push_back(removal_step(inventory, member, reasons.for_outgoing(member)));
  }
  return steps;
}

Node updated_node(const Node& node, const NodeMetadata& wanted) {
  // The marks of work in place are for its own step to take off.
  Node updated = is_in_maintenance(node) ? node : without_marks(node);
  if (is_back_after_repair(node)) updated.metadata.annotations.erase(keys::repair);
  updated.metadata = with_managed_again(updated.metadata, wanted);
  return updated;
}

}  // namespace repool::diff
