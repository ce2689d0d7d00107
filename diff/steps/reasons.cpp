#include "diff/steps/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

const NodeState* sole_departure(const Inventory& inventory, Role role) {
  const NodeState* found = nullptr;
  for (const auto& state : inventory.node_states) {
    if (state.identity.role != role || state.wanted_by != nullptr || inventory.pool_of(state) != nullptr)
      continue;
    if (found != nullptr && found->identity.pool != state.identity.pool) return nullptr;
    found = &state;
  }
  return found;
}

std::string spec_change(const Inventory& inventory, const NodeState& old, const Pool& pool) {
  if (same_machine_spec(old.identity.spec_hash, inventory.hash_of(pool))) {
    std::vector<std::string> causes;
    if (inventory.is_replaced_by_upgrade(old, pool))
      causes.push_back(version_change(*old.version, inventory.target_version));
    if (old.identity.spec_hash != inventory.hash_of(pool))
      causes.emplace_back("the template revision changed");
    return join(causes, ", ");
  }
  const auto* recorded = inventory.recorded_pool(old.identity);
  return recorded == nullptr ? "its spec changed"
                             : join(changed_fields(recorded->machine, pool.machine), ", ");
}

bool is_outdated(const Inventory& inventory, const NodeState& state, const Pool& pool) {
  return state.identity.spec_hash != inventory.hash_of(pool) || inventory.is_replaced_by_upgrade(state, pool);
}

}  // namespace

Reasons::Reasons(const Inventory& inventory) : inventory_(inventory) {
  if (inventory.spec == nullptr) return;
  for (const auto& pool : inventory.spec->pools) {
    joined_[&pool] = static_cast<std::size_t>(
        std::ranges::count(inventory.states_of(pool_key(pool)), true, &NodeState::joined));
  }
  for (const auto role : {Role::Control, Role::Compute, Role::LoadBalancer})
    successions_[role] = {sole_departure(inventory, role), sole_arrival(role)};
  for (const auto& desired_node : inventory.desired_nodes) {
    const bool may_create = desired_node.host.empty() && !growth_reasons_.contains(desired_node.pool);
    if (may_create) growth_reasons_[desired_node.pool] = growth_reason(*desired_node.pool);
  }
  if (inventory.input.record == nullptr) return;
  for (const auto& pool : inventory.input.record->pools) {
    for (const auto& host : pool.hosts) recorded_hosts_.try_emplace({&pool, host_hash(host)}, host);
  }
}

std::string Reasons::for_creation(const DesiredNode& desired_node, const MachineIdentity& identity) const {
  if (const auto* holder = inventory_.holder_of_host(identity.spec_hash)) {
    return fmt::format("host {} comes from pool {}", desired_node.host, holder->identity.pool);
  }
  if (!desired_node.host.empty()) return fmt::format("host {} is added", desired_node.host);
  if (desired_node.predecessor != nullptr)
    return fmt::format("replaces {}, which has reached maxNodeAge", desired_node.predecessor->identity.name);
  if (!inventory_.established()) return "new cluster";
  const auto* record = inventory_.recorded_node(identity.name);
  if (record != nullptr && record->joined) return "in place of a node that is gone";
  return growth_reasons_.at(desired_node.pool);
}

std::string Reasons::for_outgoing(const NodeState& state) const {
  if (inventory_.spec == nullptr) return "the cluster left the manifest";
  if (state.machine == nullptr) return "its machine is gone";
  if (const auto& age = inventory_.policy.max_node_age; state.too_old)
    return age ? "older than maxNodeAge, " + format_duration(*age) : "its successor has taken its place";
  const auto& balancer = state.identity.balancer;
  if (!balancer.empty() && !inventory_.spec->load_balancers.contains(balancer))
    return "its load balancer left the manifest";
  if (is_on_static_host(state.identity)) return host_of(state) + " left the pool";
  if (const auto* pool = inventory_.pool_of(state)) {
    if (is_outdated(inventory_, state, *pool)) return spec_change(inventory_, state, *pool);
    if (state.identity.ordinal >= 1 && state.identity.ordinal <= inventory_.size_of(pool_key(*pool)))
      return "the node that it was to replace stays";
    return state.joined ? count_change(*pool) : "it is past the pool's count";
  }
  const auto& [departure, arrival] = successions_.at(state.identity.role);
  return departure == nullptr || arrival == nullptr ? "the pool was removed from the manifest"
                                                    : "replaced by " + arrival->name;
}

const Pool* Reasons::sole_arrival(Role role) const {
  const Pool* found = nullptr;
  for (const auto& pool : inventory_.spec->pools) {
    if (pool.role != role || pool.min_count == 0 || joined_.at(&pool) > 0) continue;
    if (found != nullptr) return nullptr;
    found = &pool;
  }
  return found;
}

std::string Reasons::count_change(const Pool& pool) const {
  return fmt::format("the pool has {}, and the manifest asks for {}", counted(joined_.at(&pool), "node"),
                     inventory_.size_of(pool_key(pool)));
}

std::string Reasons::new_pool_reason(const Pool& pool) const {
  const auto& [old, arrival] = successions_.at(pool.role);
  if (old == nullptr || old->identity.balancer != pool.balancer || is_on_static_host(old->identity) ||
      arrival != &pool)
    return "new pool";
  const auto* recorded = inventory_.recorded_pool(old->identity);
  const auto changes = recorded == nullptr ? "" : join(changed_fields(recorded->machine, pool.machine), ", ");
  return fmt::format("replaces {}{}{}", old->identity.pool, changes.empty() ? "" : ", ", changes);
}

std::string Reasons::growth_reason(const Pool& pool) const {
  for (const auto& state : inventory_.states_of(pool_key(pool))) {
    if (state.machine != nullptr && is_outdated(inventory_, state, pool))
      return spec_change(inventory_, state, pool);
  }
  return joined_.at(&pool) == 0 ? new_pool_reason(pool) : count_change(pool);
}

std::string Reasons::host_of(const NodeState& state) const {
  const auto host =
      recorded_hosts_.find({inventory_.recorded_pool(state.identity), state.identity.spec_hash});
  return host == recorded_hosts_.end() ? "its host" : "host " + host->second;
}

std::string version_change(const Version& from, const Version& to) {
  return fmt::format("version {} -> {}", to_string(from), to_string(to));
}

std::string repair_reason(const Inventory& inventory, const NodeState& state) {
  if (state.machine == nullptr) return "its machine is gone";
  if (state.lost_etcd) return "its etcd member is gone";
  if (state.node == nullptr) return "its Node is gone";
  if (is_on_static_host(state.identity)) return "its host was shut down for a removal";
  return fmt::format("NotReady for {}{}", format_duration(inventory.policy.dead_after),
                     state.tried == Restart::Reboot ? ", and a reboot did not help" : "");
}

}  // namespace repool::diff
