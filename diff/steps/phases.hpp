// A plan's steps come in phases, and one phase begins when those before it have ended.
#pragma once

#include <compare>
#include <set>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

enum class PhaseKind {
  Unordered,  // Updates, renewals, and removals of what does not work. They wait for no phase.
  // Before an upgrade, new control nodes join at the running version, and outgoing ones go.
  ControlCreation,
  ControlRolling,
  ControlRemoval,
  ControlUpgrade,
  Creation,
  Rolling,  // A phase for each pool that is replaced under its own name.
  Removal,
  Upgrade,  // Of the compute nodes that keep their machines; and all reboots.
};

inline bool leads_up_to_upgrade(PhaseKind kind) {
  return kind >= PhaseKind::ControlCreation && kind <= PhaseKind::ControlUpgrade;
}

struct RolloutPhase {
  PhaseKind kind = PhaseKind::Unordered;
  PoolKey rolling_pool;
  auto operator<=>(const RolloutPhase&) const = default;
};

class RolloutPhases {
 public:
  explicit RolloutPhases(const Inventory& inventory);

  RolloutPhase of_creation(const PoolKey& pool) const;
  RolloutPhase of(const Step& step) const;

 private:
  RolloutPhase of_removal(const MachineIdentity& node) const;
  bool awaits_upgrade(const PoolKey& pool) const;

  const Inventory& inventory_;
  bool upgrading_;  // The control plane.
  std::set<PoolKey> rolling_;
};

}  // namespace repool::diff
