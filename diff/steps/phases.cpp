#include "diff/steps/phases.hpp"

#include "diff/steps/maintenance.hpp"

namespace repool::diff {

Waves::Waves(const Inventory& inventory)
    : inventory_(inventory), upgrading_(inventory.version < inventory.target_version) {
  for (const auto& member : inventory.members) {
    if (member.is_control() && member.wanted_by != nullptr && member.joined && member.node != nullptr) {
      const auto step = maintenance_step(inventory, member);
      upgrading_ |= step && upgrades_control_plane(*step);
    }
    const Pool* pool =
        member.wanted_by == nullptr && member.has_worked() ? inventory.pool_of(member) : nullptr;
    if (pool == nullptr || is_static(*pool)) continue;
    if (member.identity.spec_hash != inventory.hash_of(*pool) ||
        inventory.is_replaced_by_upgrade(member, *pool)) {
      rolling_.insert(pool_key(*pool));
    }
  }
}

bool Waves::awaits_upgrade(const PoolKey& pool) const {
  return std::get<Role>(pool) == Role::Control && upgrading_;
}

Wave Waves::of_creation(const PoolKey& pool) const {
  const auto rolling = rolling_.find(pool);
  if (rolling == rolling_.end()) return {awaits_upgrade(pool) ? Part::ControlCreation : Part::Creation};
  return {awaits_upgrade(pool) ? Part::ControlRolling : Part::Rolling, *rolling};
}

Wave Waves::of_removal(const MachineIdentity& node) const {
  const auto pool = pool_key(node);
  // A node past its pool's new size may be making way for another pool, so it stays until all have grown.
  const bool has_successor =
      rolling_.contains(pool) && node.ordinal >= 1 && node.ordinal <= inventory_.size_of(pool);
  if (has_successor) return of_creation(pool);
  return {awaits_upgrade(pool) ? Part::ControlRemoval : Part::Removal};
}

Wave Waves::of(const Step& step) const {
  const bool control = step.node.role == Role::Control;
  const Member* member = inventory_.find(step.node.name);
  switch (step.action) {
    case Action::UpdateNode:
      return {};
    case Action::UpgradeNode:
      if (upgrades_control_plane(step)) return {Part::ControlUpgrade};
      return {step.service.renew_certificates ? Part::Chores : Part::Upgrade};
    case Action::CreateNode: {
      const Member* holder = inventory_.holder_of_host(step.node.spec_hash);
      return holder == nullptr ? of_creation(pool_key(step.node)) : of_removal(holder->identity);
    }
    case Action::RemoveNode:
      break;
  }
  // What is dead has no capacity to lose, and its pods may be what an earlier wave's drain is waiting for.
  const bool may_still_run = step.removal == Removal::Leftover && member->wanted_by == nullptr &&
                             member->joined && member->machine != nullptr && !control;
  const bool in_turn = step.removal == Removal::Drain || step.removal == Removal::Destroy || may_still_run;
  return in_turn ? of_removal(step.node) : Wave{};
}

}  // namespace repool::diff
