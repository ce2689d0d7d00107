#include "diff/waves.hpp"

#include "diff/identity.hpp"

namespace repool::diff {

Waves::Waves(const Inventory& inventory) : inventory_(inventory) {
  for (const auto& member : inventory.members) {
    const Pool* pool =
        member.wanted_by == nullptr && member.has_worked() ? inventory.pool_of(member) : nullptr;
    if (pool == nullptr || is_static(*pool)) continue;
    if (member.identity.spec_hash != spec_hash(*pool) || inventory.is_replaced_by_upgrade(member, *pool)) {
      rolling_.insert(pool_key(*pool));
    }
  }
}

Wave Waves::of(const PoolKey& pool, Part usual) const {
  const auto rolling = rolling_.find(pool);
  const bool before_upgrade =
      std::get<Role>(pool) == Role::Control && inventory_.version < inventory_.target_version;
  if (rolling == rolling_.end()) return {before_upgrade ? Part::ControlChanges : usual};
  return {before_upgrade ? Part::ControlChanges : Part::Rolling, *rolling};
}

Wave Waves::of(const Step& step) const {
  const bool control = step.node.role == Role::Control;
  const Member* member = inventory_.find(step.node.name);
  switch (step.action) {
    case Action::UpdateNode:
      return {};
    case Action::UpgradeNode:
      return {control ? Part::ControlUpgrade : Part::Upgrade};
    case Action::CreateNode: {
      const Member* holder = inventory_.holder_of_host(step.node.spec_hash);
      return holder == nullptr ? of_creation(pool_key(step.node)) : of_removal(pool_key(holder->identity));
    }
    case Action::RemoveNode:
      break;
  }
  // A dead control node goes before its successor joins. A dead compute node can await the new pool.
  const bool can_wait =
      member->wanted_by == nullptr && member->joined && member->machine != nullptr && !control;
  const bool in_turn = step.removal == Removal::Drain || step.removal == Removal::Destroy || can_wait;
  return in_turn ? of_removal(pool_key(step.node)) : Wave{};
}

}  // namespace repool::diff
