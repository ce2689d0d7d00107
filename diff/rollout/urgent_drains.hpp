// The nodes that are drained out of turn, since the drains whose turn it is may be waiting for them.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "diff/state/inventory.hpp"

namespace repool::diff {

class UrgentDrains {
 public:
  explicit UrgentDrains(const Inventory& inventory) : inventory_(inventory) {}

  // Only for a node that a revert removes.
  bool has_broken_pod(const NodeState& state);
  // A replica's topology spread keeps it Pending for as long as this Node is there.
  bool skews_spread_of_pending_pod(const NodeState& state);

 private:
  const Inventory& inventory_;
  std::optional<std::set<std::string_view>> with_broken_pods_;
  std::optional<std::vector<const Pod*>> pending_;
};

}  // namespace repool::diff
