#include "diff/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::ptrdiff_t joined_count(const Inventory& inventory, const Pool& pool) {
  return std::ranges::count_if(inventory.members,
                               [&](const Member& member) { return member.joined && member.is_in(pool); });
}

std::string count_change(const Inventory& inventory, const Pool& pool) {
  return fmt::format("it has {}, and the manifest asks for {}",
                     counted(static_cast<std::size_t>(joined_count(inventory, pool)), "node"),
                     std::ranges::count(inventory.slots, &pool, &Slot::pool));
}

// A member of the one pool of this role that has left the manifest; null if there are none or several.
const Member* sole_departure(const Inventory& inventory, Role role) {
  const Member* found = nullptr;
  for (const auto& member : inventory.members) {
    if (member.identity.role != role || member.wanted_by != nullptr || inventory.pool_of(member) != nullptr)
      continue;
    if (found != nullptr && found->identity.pool != member.identity.pool) return nullptr;
    found = &member;
  }
  return found;
}

// Likewise the one pool that has no working node yet.
const Pool* sole_arrival(const Inventory& inventory, Role role) {
  const Pool* found = nullptr;
  for (const auto& pool : inventory.spec->pools) {
    if (pool.role != role || pool.min_count == 0 || joined_count(inventory, pool) > 0) continue;
    if (found != nullptr) return nullptr;
    found = &pool;
  }
  return found;
}

std::string spec_change(const Inventory& inventory, const Member& old, const Pool& pool) {
  if (same_machine_spec(old.identity.spec_hash, spec_hash(pool))) {
    std::vector<std::string> causes;
    if (inventory.is_replaced_by_upgrade(old, pool))
      causes.push_back(version_change(*old.version, inventory.target_version));
    if (old.identity.spec_hash != spec_hash(pool)) causes.emplace_back("the template revision changed");
    return join(causes, ", ");
  }
  const auto* recorded = inventory.recorded_pool(old.identity);
  return recorded == nullptr ? "its spec changed"
                             : join(changed_fields(recorded->machine, pool.machine), ", ");
}

bool is_outdated(const Inventory& inventory, const Member& member, const Pool& pool) {
  return member.identity.spec_hash != spec_hash(pool) || inventory.is_replaced_by_upgrade(member, pool);
}

std::string host_of(const Inventory& inventory, const Member& member) {
  const auto* pool = inventory.recorded_pool(member.identity);
  for (const auto& host : pool == nullptr ? std::vector<std::string>() : pool->hosts) {
    if (host_hash(host) == member.identity.spec_hash) return "host " + host;
  }
  return "its host";
}

std::string new_pool_reason(const Inventory& inventory, const Pool& pool) {
  const auto* old = sole_departure(inventory, pool.role);
  if (old == nullptr || old->identity.balancer != pool.balancer || is_host_hash(old->identity.spec_hash) ||
      sole_arrival(inventory, pool.role) != &pool)
    return "new pool";
  const auto* recorded = inventory.recorded_pool(old->identity);
  const auto changes = recorded == nullptr ? "" : join(changed_fields(recorded->machine, pool.machine), ", ");
  return fmt::format("replaces {}{}{}", old->identity.pool, changes.empty() ? "" : ", ", changes);
}

}  // namespace

std::string creation_reason(const Inventory& inventory, const Slot& slot, const MachineIdentity& identity) {
  if (const auto* holder = inventory.holder_of_host(identity.spec_hash)) {
    return fmt::format("host {} comes from pool {}", slot.host, holder->identity.pool);
  }
  if (!slot.host.empty()) return fmt::format("host {} is added", slot.host);
  if (!inventory.established()) return "new cluster";
  const Pool& pool = *slot.pool;
  const auto* record = inventory.recorded_node(identity.name);
  if (record != nullptr && record->joined) return "in place of a node that is gone";
  const auto old = std::ranges::find_if(inventory.members, [&](const Member& member) {
    return member.machine != nullptr && member.is_in(pool) && is_outdated(inventory, member, pool);
  });
  if (old != inventory.members.end()) return spec_change(inventory, *old, pool);
  return joined_count(inventory, pool) == 0 ? new_pool_reason(inventory, pool)
                                            : count_change(inventory, pool);
}

std::string outgoing_reason(const Inventory& inventory, const Member& member) {
  if (inventory.spec == nullptr) return "the cluster left the manifest";
  if (member.machine == nullptr) return "its machine is gone";
  const auto& balancer = member.identity.balancer;
  if (!balancer.empty() && !inventory.spec->load_balancers.contains(balancer))
    return "its load balancer left the manifest";
  if (is_host_hash(member.identity.spec_hash)) return host_of(inventory, member) + " left the pool";
  if (const auto* pool = inventory.pool_of(member)) {
    if (is_outdated(inventory, member, *pool)) return spec_change(inventory, member, *pool);
    return member.joined ? count_change(inventory, *pool) : "it is past the pool's count";
  }
  const auto* successor = sole_arrival(inventory, member.identity.role);
  if (successor == nullptr || sole_departure(inventory, member.identity.role) == nullptr) {
    return "the pool left the manifest";
  }
  return "replaced by " + successor->name;
}

std::string version_change(const Version& from, const Version& to) {
  return fmt::format("version {} -> {}", to_string(from), to_string(to));
}

std::string repair_reason(const Inventory& inventory, const Member& member) {
  if (member.machine == nullptr) return "its machine is gone";
  if (member.lost_etcd) return "its etcd member is gone";
  if (member.node == nullptr) return "its Node is gone";
  if (is_host_hash(member.identity.spec_hash)) return "its host was shut down for a removal";
  return "NotReady for " + format_duration(inventory.policy.dead_after);
}

}  // namespace repool::diff
