#include "diff/rollout/urgent_drains.hpp"

#include <algorithm>

#include "diff/rollout/new_node_readiness.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {

bool UrgentDrains::has_broken_pod(const NodeState& state) {
  if (!state.superseded) return false;
  if (!with_broken_pods_) with_broken_pods_ = nodes_with_broken_pods(inventory_);
  return with_broken_pods_->contains(state.identity.name);
}

bool UrgentDrains::skews_spread_of_pending_pod(const NodeState& state) {
  const auto& seen = inventory_.input.observation;
  if (!seen.contents || state.node == nullptr || !is_marked_outgoing(*state.node)) return false;
  if (!pending_) pending_ = pods_pending_for_spread(seen.contents->workloads);
  return std::ranges::any_of(*pending_, [&](const Pod* pod) {
    return skews_spread(*state.node, *pod, seen.nodes, seen.contents->workloads);
  });
}

}  // namespace repool::diff
