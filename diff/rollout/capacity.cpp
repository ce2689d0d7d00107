#include "diff/rollout/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/rollout/new_node_readiness.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

bool takes_pods(const Member& member) {
  return member.health == Health::Healthy && !member.node->unschedulable;
}

// The compute pools whose machines are all younger than the outgoing ones.
std::set<const Pool*> replacement_pools(const Inventory& inventory) {
  std::optional<Time> youngest_outgoing;
  for (const auto& member : inventory.members) {
    if (member.wanted_by != nullptr || member.machine == nullptr || member.identity.role != Role::Compute)
      continue;
    youngest_outgoing = std::max(youngest_outgoing.value_or(Time{}), member.machine->created);
  }
  std::set<const Pool*> pools;
  if (!youngest_outgoing) return pools;
  for (const auto& pool : inventory.spec->pools) {
    const bool has_older =
        std::ranges::any_of(inventory.members_of(pool_key(pool)), [&](const Member& member) {
          return member.wanted_by == &pool && member.machine != nullptr &&
                 member.machine->created <= *youngest_outgoing;
        });
    if (pool.role == Role::Compute && !has_older) pools.insert(&pool);
  }
  return pools;
}

}  // namespace

Capacity capacity_for(const Inventory& inventory, const Waves& waves, const Wave& wave) {
  Capacity capacity;
  if (inventory.spec == nullptr) return capacity;
  const auto replacements = replacement_pools(inventory);
  const NodeFitness fitness(inventory);
  const bool has_room = std::ranges::any_of(inventory.slots, [](const Slot& slot) {
    return slot.pool->role == Role::Compute && slot.member != nullptr && takes_pods(*slot.member);
  });
  for (const auto& slot : inventory.slots) {
    const Member* member = slot.member;
    const bool awaits_host =
        member == nullptr && !slot.host.empty() && inventory.holder_of_host(host_hash(slot.host)) != nullptr;
    // A compute node that is down must not hold the upgrade which its repair waits for.
    const bool counts_anyway = member != nullptr && member->joined && wave.part > Part::ControlUpgrade;
    if (awaits_host || (waves.of_creation(pool_key(*slot.pool)) > wave && !counts_anyway)) continue;
    const bool needed = slot.pool->role == Role::Compute && (!has_room || replacements.contains(slot.pool));
    if (const auto unfit = member == nullptr ? std::nullopt : fitness.wait_for(*member)) {
      capacity.waits.push_back(*unfit);
    } else if (member != nullptr && member->health == Health::Healthy) {
      if (!needed || takes_pods(*member)) continue;
      const auto& name = member->identity.name;
      capacity.waits.push_back(
          {name, wait_reasons::node_cordoned,
           fmt::format("node {} is cordoned, so it cannot take the outgoing nodes' pods", name),
           "kubectl uncordon " + name});
    } else if (member != nullptr && member->joined && member->locked() && !needed) {
      continue;
    }
    capacity.full = false;
  }
  return capacity;
}

}  // namespace repool::diff
