// A plan's steps come in waves, and one wave begins when those before it have ended.
#pragma once

#include <compare>
#include <set>

#include "diff/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

enum class Part {
  Chores,          // Updates, and removals of what does not work. They wait for no wave.
  ControlChanges,  // Before an upgrade: new control nodes join at the running version, and outgoing ones go.
  ControlUpgrade,
  Creation,
  Rolling,  // A wave for each pool that is replaced under its own name.
  Removal,
  Upgrade,  // Of the compute nodes that keep their machines.
};

struct Wave {
  Part part = Part::Chores;
  PoolKey rolling_pool{};
  auto operator<=>(const Wave&) const = default;
};

class Waves {
 public:
  explicit Waves(const Inventory& inventory);

  Wave of_creation(const PoolKey& pool) const { return of(pool, Part::Creation); }
  Wave of_removal(const PoolKey& pool) const { return of(pool, Part::Removal); }
  Wave of(const Step& step) const;

 private:
  Wave of(const PoolKey& pool, Part usual) const;

  const Inventory& inventory_;
  std::set<PoolKey> rolling_;
};

}  // namespace repool::diff
