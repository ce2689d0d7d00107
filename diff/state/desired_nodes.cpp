// The nodes that each pool asks for, and which machine fills each place, also while one is replaced for its
// age.
#include <algorithm>
#include <set>
#include <utility>

#include "diff/state/inventory.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

auto in_pool(auto& node_states, const PoolKey& pool) {
  return std::ranges::equal_range(node_states, pool, {},
                                  [](const NodeState& state) { return pool_key(state.identity); });
}

}  // namespace

std::span<const NodeState> Inventory::states_of(const PoolKey& pool) const {
  return in_pool(node_states, pool);
}

void Inventory::add_pool(const Pool& pool) {
  auto& wanted = pools_[pool_key(pool)] = {&pool, spec_hash(pool)};
  if (pool.role == Role::LoadBalancer && input.target == Target::Sandbox) return;
  const auto before = desired_nodes.size();
  is_static(pool) ? fill_static_desired_nodes(pool) : fill_desired_nodes(pool);
  wanted.size = static_cast<int>(desired_nodes.size() - before);
  if (pool.role == Role::Control) control_desired_nodes += wanted.size;
}

// The lowest, so a pool shrinks from its top. Nothing else takes them to be 1 to N.
std::set<int> Inventory::wanted_ordinals(const Pool& pool) const {
  const auto own = states_of(pool_key(pool));
  int highest = own.empty() ? 0 : own.back().identity.ordinal;
  // An autoscaled pool keeps its size while its highest node is replaced.
  for (const auto& [key, ordinal] : vacancies_) {
    if (key == pool_key(pool)) highest = std::max(highest, ordinal);
  }
  std::set<int> ordinals;
  for (int ordinal = std::clamp(highest, pool.min_count, pool.max_count); ordinal > 0; --ordinal)
    ordinals.insert(ordinals.begin(), ordinal);
  return ordinals;
}

void Inventory::fill_desired_nodes(const Pool& pool) {
  const auto own = in_pool(node_states, pool_key(pool));
  const auto ordinal_of = [](const NodeState& state) { return state.identity.ordinal; };
  for (const int ordinal : wanted_ordinals(pool)) {
    desired_nodes.push_back({&pool, ordinal});
    const auto states = std::ranges::equal_range(own, ordinal, {}, ordinal_of);
    fill_place(desired_nodes.back(), {states.begin(), states.end()});
  }
}

void Inventory::fill_place(DesiredNode& place, std::span<NodeState> states) {
  std::vector<NodeState*> fitting;
  for (auto& state : states) {
    if (state.identity.spec_hash == hash_of(*place.pool) && !is_replaced_by_upgrade(state, *place.pool))
      fitting.push_back(&state);
  }
  if (fitting.empty()) return;
  NodeState* wanted = fitting.front();
  NodeState* old = nullptr;
  if (fitting.size() > 1) {
    for (auto* state : fitting) {
      const auto successor = std::ranges::find(fitting, successor_of(state->identity), &NodeState::identity);
      if (successor == fitting.end()) continue;
      old = yields_to_successor(*state) ? state : nullptr;
      wanted = old != nullptr ? *successor : state;
    }
  } else if (replaced_for_age_.contains(wanted->identity.name)) {
    old = std::exchange(wanted, nullptr);
  } else if (states.size() == 1 && is_overdue(*wanted)) {
    overdue.push_back(wanted);
  }
  place.state = wanted;
  place.predecessor = old;
  if (wanted != nullptr) wanted->wanted_by = place.pool;
  if (old != nullptr) old->too_old = true;
}

// A commit that raises or removes `maxNodeAge` calls the replacement off, unless that has gone too far.
bool Inventory::yields_to_successor(const NodeState& state) const {
  if (state.machine == nullptr || !state.machine->running || state.node == nullptr || state.lost_etcd)
    return true;
  return policy.max_node_age && state.machine->created + *policy.max_node_age <= input.observation.at;
}

bool Inventory::is_overdue(const NodeState& state) {
  if (!policy.max_node_age || input.observation.assumed || state.health != Health::Healthy || state.locked())
    return false;
  // A runner's clock may have dated the machine. Only the cluster's dates the Node.
  return has_passed(std::max(state.machine->created, state.node->created) + *policy.max_node_age);
}

// A host keeps its ordinal whatever happens to the others. New ones take the lowest that are free.
void Inventory::fill_static_desired_nodes(const Pool& pool) {
  std::map<std::string, NodeState*> by_host;
  std::set<int> taken;
  for (auto& state : in_pool(node_states, pool_key(pool))) {
    by_host.emplace(state.identity.spec_hash, &state);
    taken.insert(state.identity.ordinal);
  }
  int free_ordinal = 0;
  for (const auto& host : pool.hosts) {
    const auto hash = host_hash(host);
    wanted_hosts_.insert(hash);
    if (const auto known = by_host.find(hash); known != by_host.end()) {
      known->second->wanted_by = &pool;
      desired_nodes.push_back({&pool, known->second->identity.ordinal, known->second, host});
      continue;
    }
    do {
      ++free_ordinal;
    } while (taken.contains(free_ordinal));
    desired_nodes.push_back({&pool, free_ordinal, nullptr, host});
  }
}

}  // namespace repool::diff
