#include "diff/guards/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "diff/guards/control_plane.hpp"
#include "diff/guards/hosts.hpp"
#include "diff/guards/repairs.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {
namespace {

std::string unready_state(const Inventory& inventory, const NodeState& state) {
  const auto dead_after = format_duration(inventory.policy.dead_after);
  if (state.health == Health::Settling) {
    const auto* first = last_service(*state.node) ? "report since its restart" : "lose its not-ready taint";
    if (inventory.min_ready == 0s) return fmt::format("has to {}", first);
    return fmt::format("has to {}, and stay Ready for {}", first, format_duration(inventory.min_ready));
  }
  if (state.joined) {
    if (state.health != Health::Dead)
      return fmt::format("is not Ready; after {} it counts as dead", dead_after);
    if (state.restarting)
      return fmt::format("has had {}, and is not Ready yet",
                         state.tried == Restart::Kubelet ? "its kubelet restarted" : "a reboot");
    return is_static(*state.wanted_by) ? "is dead; fix its host, or take that out of the manifest"
                                       : "is dead, and the RolloutPolicy's repairs allows no more; fix its "
                                         "machine, or delete it at its provider";
  }
  if (!inventory.spec->settings.network.routed)
    return "is not Ready yet; with podNetwork: None it needs the CNI that you install";
  if (state.health != Health::Dead) return "is not Ready yet";
  return fmt::format("has not become Ready in {}; fix its pool, or delete its machine to try again",
                     dead_after);
}

}  // namespace

Wait not_ready(const Inventory& inventory, const NodeState& state) {
  const auto& name = state.identity.name;
  return {name, wait_reasons::node_not_ready,
          fmt::format("node {} {}", name, unready_state(inventory, state))};
}

std::vector<Wait> health_waits(const Inventory& inventory, const ClusterPlan& plan) {
  auto waits = etcd_waits(inventory);
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by == nullptr || !state.joined || state.node == nullptr) continue;
    const bool has_no_step =
        state.health == Health::Dead && !needs_replacing(inventory, state) && !restart_step(inventory, state);
    if (has_no_step || state.health == Health::Down ||
        (state.health == Health::Settling && !plan.steps.empty())) {
      waits.push_back(not_ready(inventory, state));
    } else if (state.busy() || (state.ready() && !state.answers())) {
      waits.push_back(*host_guard(state));
    }
  }
  if (waits.empty()) return waits;
  std::multimap<std::string_view, const Wait*> holds_by_node;
  for (const auto& step : plan.steps) {
    if (step.hold) holds_by_node.emplace(step.hold->node, &*step.hold);
  }
  std::erase_if(waits, [&](const Wait& wait) {
    const auto [first, last] = holds_by_node.equal_range(wait.node);
    return std::any_of(first, last, [&](const auto& hold) { return *hold.second == wait; });
  });
  return waits;
}

}  // namespace repool::diff
