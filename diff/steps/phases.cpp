#include "diff/steps/phases.hpp"

#include "diff/steps/maintenance.hpp"

namespace repool::diff {

RolloutPhases::RolloutPhases(const Inventory& inventory)
    : inventory_(inventory), upgrading_(inventory.version < inventory.target_version) {
  for (const auto& state : inventory.node_states) {
    if (state.is_control() && state.wanted_by != nullptr && state.joined && state.node != nullptr) {
      const auto step = maintenance_step(inventory, state);
      upgrading_ |= step && upgrades_control_plane(*step);
    }
    const Pool* pool = state.wanted_by == nullptr && state.has_worked() ? inventory.pool_of(state) : nullptr;
    if (pool == nullptr || is_static(*pool)) continue;
    if (state.too_old || state.identity.spec_hash != inventory.hash_of(*pool) ||
        inventory.is_replaced_by_upgrade(state, *pool)) {
      rolling_.insert(pool_key(*pool));
    }
  }
}

bool RolloutPhases::awaits_upgrade(const PoolKey& pool) const {
  return std::get<Role>(pool) == Role::Control && upgrading_;
}

RolloutPhase RolloutPhases::of_creation(const PoolKey& pool) const {
  const auto rolling = rolling_.find(pool);
  if (rolling == rolling_.end())
    return {awaits_upgrade(pool) ? PhaseKind::ControlCreation : PhaseKind::Creation};
  return {awaits_upgrade(pool) ? PhaseKind::ControlRolling : PhaseKind::Rolling, *rolling};
}

RolloutPhase RolloutPhases::of_removal(const MachineIdentity& node) const {
  const auto pool = pool_key(node);
  // A node past its pool's new size may be making way for another pool, so it stays until all have grown.
  const bool has_successor =
      rolling_.contains(pool) && node.ordinal >= 1 && node.ordinal <= inventory_.size_of(pool);
  if (has_successor) return of_creation(pool);
  return {awaits_upgrade(pool) ? PhaseKind::ControlRemoval : PhaseKind::Removal};
}

RolloutPhase RolloutPhases::of(const Step& step) const {
  const bool control = step.node.role == Role::Control;
  const NodeState* state = inventory_.find(step.node.name);
  switch (step.action()) {
    case Action::UpdateNode:
      return {};
    case Action::UpgradeNode:
      if (upgrades_control_plane(step)) return {PhaseKind::ControlUpgrade};
      return {maintenance_of(step).renew_certificates ? PhaseKind::Unordered : PhaseKind::Upgrade};
    case Action::CreateNode: {
      const NodeState* holder = inventory_.holder_of_host(step.node.spec_hash);
      return holder == nullptr ? of_creation(pool_key(step.node)) : of_removal(holder->identity);
    }
    case Action::RemoveNode:
      break;
  }
  // What is dead has no capacity to lose, and its pods may be what an earlier phase's drain is waiting for.
  const bool may_still_run = removal_of(step) == Removal::Leftover && state->wanted_by == nullptr &&
                             state->joined && state->machine != nullptr && !control;
  const bool in_turn =
      removal_of(step) == Removal::Drain || removal_of(step) == Removal::Destroy || may_still_run;
  return in_turn ? of_removal(step.node) : RolloutPhase{};
}

}  // namespace repool::diff
