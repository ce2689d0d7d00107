// A plan's steps come in waves, and one wave begins when those before it have ended.
#pragma once

#include <compare>
#include <set>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

enum class Part {
  Chores,  // Updates, renewals, and removals of what does not work. They wait for no wave.
  // Before an upgrade, new control nodes join at the running version, and outgoing ones go.
  ControlCreation,
  ControlRolling,
  ControlRemoval,
  ControlUpgrade,
  Creation,
  Rolling,  // A wave for each pool that is replaced under its own name.
  Removal,
  Upgrade,  // Of the compute nodes that keep their machines; and all reboots.
};

inline bool leads_up_to_upgrade(Part part) {
  return part >= Part::ControlCreation && part <= Part::ControlUpgrade;
}

struct Wave {
  Part part = Part::Chores;
  PoolKey rolling_pool;
  auto operator<=>(const Wave&) const = default;
};

class Waves {
 public:
  explicit Waves(const Inventory& inventory);

  Wave of_creation(const PoolKey& pool) const;
  Wave of(const Step& step) const;

 private:
  Wave of_removal(const MachineIdentity& node) const;
  bool awaits_upgrade(const PoolKey& pool) const;

  const Inventory& inventory_;
  bool upgrading_;  // The control plane.
  std::set<PoolKey> rolling_;
};

}  // namespace repool::diff
