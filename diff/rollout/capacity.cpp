#include "diff/rollout/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/rollout/new_node_readiness.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

bool takes_pods(const NodeState& state) {
  return state.health == Health::Healthy && !state.node->unschedulable;
}

// The compute pools whose machines are all younger than the outgoing ones.
std::set<const Pool*> replacement_pools(const Inventory& inventory) {
  std::optional<Time> youngest_outgoing;
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by != nullptr || state.machine == nullptr || state.identity.role != Role::Compute ||
        state.too_old)
      continue;
    youngest_outgoing = std::max(youngest_outgoing.value_or(Time{}), state.machine->created);
  }
  std::set<const Pool*> pools;
  if (!youngest_outgoing) return pools;
  for (const auto& pool : inventory.spec->pools) {
    const bool has_older =
        std::ranges::any_of(inventory.states_of(pool_key(pool)), [&](const NodeState& state) {
          return state.wanted_by == &pool && state.machine != nullptr &&
                 state.machine->created <= *youngest_outgoing;
        });
    if (pool.role == Role::Compute && !has_older) pools.insert(&pool);
  }
  return pools;
}

}  // namespace

Capacity capacity_for(const Inventory& inventory, const RolloutPhases& phases, const RolloutPhase& phase) {
  Capacity capacity;
  if (inventory.spec == nullptr) return capacity;
  const auto replacements = replacement_pools(inventory);
  const NodeFitness fitness(inventory);
  const bool has_room = std::ranges::any_of(inventory.desired_nodes, [](const DesiredNode& desired_node) {
    // A successor is waited for in any case.
    return desired_node.pool->role == Role::Compute &&
           (desired_node.predecessor != nullptr ||
            (desired_node.state != nullptr && takes_pods(*desired_node.state)));
  });
  for (const auto& desired_node : inventory.desired_nodes) {
    const NodeState* state = desired_node.state;
    const bool awaits_host = state == nullptr && !desired_node.host.empty() &&
                             inventory.holder_of_host(host_hash(desired_node.host)) != nullptr;
    // A compute node that is down must not hold the upgrade which its repair waits for.
    const bool counts_anyway = state != nullptr && state->joined && phase.kind > PhaseKind::ControlUpgrade;
    if (awaits_host || (phases.of_creation(pool_key(*desired_node.pool)) > phase && !counts_anyway)) continue;
    const bool needed =
        desired_node.pool->role == Role::Compute &&
        (!has_room || desired_node.predecessor != nullptr || replacements.contains(desired_node.pool));
    if (const auto unfit = state == nullptr ? std::nullopt : fitness.wait_for(*state)) {
      capacity.waits.push_back(*unfit);
    } else if (state != nullptr && state->health == Health::Healthy) {
      if (!needed || takes_pods(*state)) continue;
      const auto& name = state->identity.name;
      capacity.waits.push_back(
          {name, wait_reasons::node_cordoned,
           fmt::format("node {} is cordoned, so it cannot take the outgoing nodes' pods", name),
           "kubectl uncordon " + name});
    } else if (state != nullptr && state->joined && state->locked() && !needed) {
      continue;
    }
    capacity.full = false;
  }
  return capacity;
}

}  // namespace repool::diff
