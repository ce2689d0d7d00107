#include "diff/steps/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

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

std::string spec_change(const Inventory& inventory, const Member& old, const Pool& pool) {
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

bool is_outdated(const Inventory& inventory, const Member& member, const Pool& pool) {
  return member.identity.spec_hash != inventory.hash_of(pool) ||
         inventory.is_replaced_by_upgrade(member, pool);
}

}  // namespace

Reasons::Reasons(const Inventory& inventory) : inventory_(inventory) {
  if (inventory.spec == nullptr) return;
  for (const auto& pool : inventory.spec->pools) {
    joined_[&pool] = static_cast<std::size_t>(
        std::ranges::count(inventory.members_of(pool_key(pool)), true, &Member::joined));
  }
  for (const auto role : {Role::Control, Role::Compute, Role::LoadBalancer})
    successions_[role] = {sole_departure(inventory, role), sole_arrival(role)};
  for (const auto& slot : inventory.slots) {
    const bool may_create = slot.host.empty() && !growth_reasons_.contains(slot.pool);
    if (may_create) growth_reasons_[slot.pool] = growth_reason(*slot.pool);
  }
  if (inventory.facts.record == nullptr) return;
  for (const auto& pool : inventory.facts.record->pools) {
    for (const auto& host : pool.hosts) recorded_hosts_.try_emplace({&pool, host_hash(host)}, host);
  }
}

std::string Reasons::for_creation(const Slot& slot, const MachineIdentity& identity) const {
  if (const auto* holder = inventory_.holder_of_host(identity.spec_hash)) {
    return fmt::format("host {} comes from pool {}", slot.host, holder->identity.pool);
  }
  if (!slot.host.empty()) return fmt::format("host {} is added", slot.host);
  if (!inventory_.established()) return "new cluster";
  const auto* record = inventory_.recorded_node(identity.name);
  if (record != nullptr && record->joined) return "in place of a node that is gone";
  return growth_reasons_.at(slot.pool);
}

std::string Reasons::for_outgoing(const Member& member) const {
  if (inventory_.spec == nullptr) return "the cluster left the manifest";
  if (member.machine == nullptr) return "its machine is gone";
  const auto& balancer = member.identity.balancer;
  if (!balancer.empty() && !inventory_.spec->load_balancers.contains(balancer))
    return "its load balancer left the manifest";
  if (is_host_hash(member.identity.spec_hash)) return host_of(member) + " left the pool";
  if (const auto* pool = inventory_.pool_of(member)) {
    if (is_outdated(inventory_, member, *pool)) return spec_change(inventory_, member, *pool);
    return member.joined ? count_change(*pool) : "it is past the pool's count";
  }
  const auto& [departure, arrival] = successions_.at(member.identity.role);
  return departure == nullptr || arrival == nullptr ? "the pool left the manifest"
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
  return fmt::format("it has {}, and the manifest asks for {}", counted(joined_.at(&pool), "node"),
                     inventory_.size_of(pool_key(pool)));
}

std::string Reasons::new_pool_reason(const Pool& pool) const {
  const auto& [old, arrival] = successions_.at(pool.role);
  if (old == nullptr || old->identity.balancer != pool.balancer || is_host_hash(old->identity.spec_hash) ||
      arrival != &pool)
    return "new pool";
  const auto* recorded = inventory_.recorded_pool(old->identity);
  const auto changes = recorded == nullptr ? "" : join(changed_fields(recorded->machine, pool.machine), ", ");
  return fmt::format("replaces {}{}{}", old->identity.pool, changes.empty() ? "" : ", ", changes);
}

std::string Reasons::growth_reason(const Pool& pool) const {
  for (const auto& member : inventory_.members_of(pool_key(pool))) {
    if (member.machine != nullptr && is_outdated(inventory_, member, pool))
      return spec_change(inventory_, member, pool);
  }
  return joined_.at(&pool) == 0 ? new_pool_reason(pool) : count_change(pool);
}

std::string Reasons::host_of(const Member& member) const {
  const auto host =
      recorded_hosts_.find({inventory_.recorded_pool(member.identity), member.identity.spec_hash});
  return host == recorded_hosts_.end() ? "its host" : "host " + host->second;
}

std::string version_change(const Version& from, const Version& to) {
  return fmt::format("version {} -> {}", to_string(from), to_string(to));
}

std::string repair_reason(const Inventory& inventory, const Member& member) {
  if (member.machine == nullptr) return "its machine is gone";
  if (member.lost_etcd) return "its etcd member is gone";
  if (member.node == nullptr) return "its Node is gone";
  if (is_host_hash(member.identity.spec_hash)) return "its host was shut down for a removal";
  return fmt::format("NotReady for {}{}", format_duration(inventory.policy.dead_after),
                     member.tried == Restart::Reboot ? ", and a reboot did not help" : "");
}

}  // namespace repool::diff
