#include "diff/state/inventory.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "diff/index/lookup.hpp"
#include "diff/state/etcd_quorum.hpp"
#include "diff/state/host_records.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

auto in_pool(auto& members, const PoolKey& pool) {
  return std::ranges::equal_range(members, pool, {},
                                  [](const Member& member) { return pool_key(member.identity); });
}

std::string label_of(const Node& node, const char* key) {
  const auto label = node.metadata.labels.find(key);
  return label == node.metadata.labels.end() ? "" : label->second;
}

// Who a Node without a machine is, if it is ours at all.
std::optional<MachineIdentity> identify(const Node& node, const NodeRecord* record,
                                        const std::string& cluster) {
  const bool labelled = label_of(node, keys::cluster) == cluster;
  if (record != nullptr && (labelled || record->joined)) return record->identity;
  const auto role = parse_role(label_of(node, keys::role));
  const auto pool = label_of(node, keys::pool);
  // Labels can be copied to other Nodes, so the name has to fit too.
  if (!labelled || !role || !node.name.starts_with(cluster + "-" + pool + "-")) return std::nullopt;
  return MachineIdentity{.name = node.name, .cluster = cluster, .role = *role, .pool = pool};
}

}  // namespace

Inventory::Inventory(const Facts& given, const ClusterSpec* wanted) : facts(given), spec(wanted) {
  if (spec != nullptr) policy = spec->policy;
  min_ready = policy.min_ready.value_or(facts.target == Target::Sandbox ? 0s : 10s);
  if (facts.record != nullptr) {
    for (const auto& node : facts.record->nodes) records_by_name_[node.identity.name] = &node;
    for (const auto& pool : facts.record->pools) recorded_pools_.emplace(pool_key(pool), &pool);
  }
  collect_members();
  for (auto& member : members) {
    assess(member);
    members_by_name_[member.identity.name] = &member;
    has_stray |= member.is_stray();
    if (cut_off == nullptr && (member.is_stray() || (member.ready() && !member.answers()))) cut_off = &member;
  }
  find_vacancies();
  version = newest_version = running_version();
  for (const auto& member : members) {
    if (member.is_control() && member.joined)
      newest_version = std::max(newest_version, member.version.value_or(version));
  }
  target_version = spec == nullptr ? version : spec->version;
  if (spec != nullptr) {
    control_settings_ = settings_digest(spec->settings, Role::Control);
    compute_settings_ = settings_digest(spec->settings, Role::Compute);
    for (const auto& pool : spec->pools) add_pool(pool);
  }
  find_superseded();
  take_stock();
}

void Inventory::collect_members() {
  members.reserve(facts.observation.machines.size());
  std::map<std::string_view, const Node*> unclaimed;
  for (const auto& node : facts.observation.nodes) unclaimed[node.name] = &node;
  for (const auto& machine : facts.observation.machines) {
    if (machine.identity.cluster != facts.name) continue;
    members.push_back({machine.identity, &machine, entry_or_null(unclaimed, machine.identity.name)});
    unclaimed.erase(machine.identity.name);
  }
  for (const auto& [name, node] : unclaimed) {
    if (const auto identity = identify(*node, recorded_node(node->name), facts.name)) {
      members.push_back({*identity, nullptr, node});
    }
  }
  const auto& etcd = facts.observation.etcd;
  for (const auto& [name, record] : records_by_name_) {
    if (!etcd || record->identity.role != Role::Control) continue;
    // One that is forgotten while etcd cannot be asked would leave a member that nothing explains.
    const bool may_have_member =
        etcd->members.empty() ? record->joined : member_of(etcd->members, record->identity.name) != nullptr;
    const auto name_of = [](const Member& member) { return std::string_view(member.identity.name); };
    if (may_have_member && std::ranges::count(members, name, name_of) == 0)
      members.push_back({record->identity});
  }
  std::ranges::sort(members, {}, [](const Member& member) {
    const auto& identity = member.identity;
    return std::tuple(pool_key(identity), identity.ordinal, std::string_view(identity.name));
  });
}

void Inventory::assess(Member& member) {
  const auto& seen = facts.observation;
  const auto* record = recorded_node(member.identity.name);
  if (const auto state = seen.hosts.states.find(member.identity.name); state != seen.hosts.states.end())
    member.host = &state->second;
  member.known = known_host(record, member.host);
  const bool has_kubelet = member.node != nullptr && member.identity.role != Role::LoadBalancer;
  if (has_kubelet) member.version = parse_version(member.node->kubelet_version);
  // One that is replaced for its version must not pass for its successor once its Node has gone.
  if (member.node == nullptr && member.machine != nullptr && record != nullptr && record->outgoing &&
      !member.is_control())
    member.version = record->version;
  member.health = judge(member);
  // A record is written before its machine is made, so a member without one is from before the status was
  // lost.
  member.joined = established() && !member.unfinished() &&
                  (record == nullptr || record->joined || member.health == Health::Healthy);
  if (member.health == Health::Dead) assess_repair(member);
  member.starting = member.machine != nullptr && !member.answers() && !member.joined &&
                    member.known.is_server() && !has_passed(member.machine->created + boot_span);
  member.was_locked = member.node == nullptr && record != nullptr && record->locked && seen.has_api;
  if (!member.is_control() || !seen.etcd || seen.etcd->members.empty()) return;
  member.etcd = member_of(seen.etcd->members, member.identity.name);
  member.lost_etcd = member.etcd == nullptr && (member.joined || member.host_says(&HostState::set_up));
}

void Inventory::assess_repair(Member& member) {
  const auto attempt = last_repair_attempt(*member.node);
  if (!attempt) return;
  // A stand-in needs no time to boot.
  const auto span = facts.target == Target::Sandbox        ? std::min<Duration>(policy.dead_after, 30s)
                    : attempt->restart == Restart::Kubelet ? Duration(1min)
                                                           : std::max<Duration>(policy.dead_after, 3min);
  const Time failed_at = attempt->at + (attempt->restart == Restart::None ? 0s : span);
  // It came back, though no run saw that, and this is another failure.
  if (member.node->readiness_since > failed_at + policy.dead_after) return;
  member.tried = attempt->restart;
  member.restarting = !has_passed(failed_at);
}

void Inventory::find_vacancies() {
  for (const auto& [name, record] : records_by_name_) {
    const auto* member = entry_or_null(members_by_name_, name);
    if (!record->outgoing && (record->joined || record->replacement) &&
        (member == nullptr || !member->joined))
      vacancies_.emplace(pool_key(record->identity), record->identity.ordinal);
  }
}

Health Inventory::judge(const Member& member) {
  if (member.machine == nullptr) return Health::MachineMissing;
  if (member.node == nullptr) return Health::NodeMissing;
  const Node& node = *member.node;
  // Once we have powered it off, it is dead whatever its Node goes on to say.
  if (!member.machine->running && removal_has_begun(node)) return Health::Dead;
  if (member.unfinished()) return Health::Down;
  if (node.readiness != Readiness::Ready) {
    return has_passed(node.readiness_since + policy.dead_after) ? Health::Dead : Health::Down;
  }
  // Until Kubernetes has taken these off, evicted pods could not go there.
  const auto is_stale = [](const Taint& taint) {
    return taint.key == "node.kubernetes.io/not-ready" || taint.key == "node.kubernetes.io/unreachable";
  };
  if (std::ranges::any_of(node.metadata.taints, is_stale)) return Health::Settling;
  const auto serviced = last_service(node);
  // For a while after a restart, the Node says what the kubelet before it said.
  const bool rebooted = member.host != nullptr && member.answers() && member.host->boot_id != node.boot_id;
  if (serviced && (member.version < serviced->version || rebooted)) return Health::Settling;
  const Time since = std::max(node.readiness_since, serviced ? serviced->at : Time{});
  // Kubernetes rounds the transition down to a second.
  return min_ready == 0s || has_passed(since + min_ready + 1s) ? Health::Healthy : Health::Settling;
}

bool Inventory::has_passed(Time moment) {
  if (moment <= facts.observation.at) return true;
  changes_at = std::min(changes_at.value_or(moment), moment);
  return false;
}

void Inventory::add_pool(const Pool& pool) {
  auto& wanted = pools_[pool_key(pool)] = {&pool, spec_hash(pool)};
  if (pool.role == Role::LoadBalancer && facts.target == Target::Sandbox) return;
  const auto before = slots.size();
  is_static(pool) ? fill_static_slots(pool) : fill_slots(pool);
  wanted.size = static_cast<int>(slots.size() - before);
  if (pool.role == Role::Control) control_slots += wanted.size;
}

void Inventory::fill_slots(const Pool& pool) {
  const auto own = in_pool(members, pool_key(pool));
  int highest = own.empty() ? 0 : own.back().identity.ordinal;
  // An autoscaled pool keeps its size while its highest node is replaced.
  for (const auto& [key, ordinal] : vacancies_) {
    if (key == pool_key(pool)) highest = std::max(highest, ordinal);
  }
  const int size = std::clamp(highest, pool.min_count, pool.max_count);
  const auto first = slots.size();
  for (int ordinal = 1; ordinal <= size; ++ordinal) slots.push_back({&pool, ordinal});

  const auto& hash = hash_of(pool);
  for (auto& member : own) {
    const int ordinal = member.identity.ordinal;
    if (member.identity.spec_hash != hash || ordinal < 1 || ordinal > size) continue;
    auto& slot = slots[first + static_cast<std::size_t>(ordinal - 1)];
    if (slot.member != nullptr || is_replaced_by_upgrade(member, pool)) continue;
    slot.member = &member;
    member.wanted_by = &pool;
  }
}

// A host keeps its ordinal whatever happens to the others. New ones take the lowest that are free.
void Inventory::fill_static_slots(const Pool& pool) {
  std::map<std::string, Member*> by_host;
  std::set<int> taken;
  for (auto& member : in_pool(members, pool_key(pool))) {
    by_host.emplace(member.identity.spec_hash, &member);
    taken.insert(member.identity.ordinal);
  }
  int free_ordinal = 0;
  for (const auto& host : pool.hosts) {
    const auto hash = host_hash(host);
    wanted_hosts_.insert(hash);
    if (const auto known = by_host.find(hash); known != by_host.end()) {
      known->second->wanted_by = &pool;
      slots.push_back({&pool, known->second->identity.ordinal, known->second, host});
      continue;
    }
    do {
      ++free_ordinal;
    } while (taken.contains(free_ordinal));
    slots.push_back({&pool, free_ordinal, nullptr, host});
  }
}

void Inventory::find_superseded() {
  // Of the machines that the last commit was replacing.
  std::optional<Time> oldest;
  for (const auto& member : members) {
    const auto* record = recorded_node(member.identity.name);
    if (record != nullptr && record->outgoing && member.machine != nullptr)
      oldest = std::min(oldest.value_or(Time::max()), member.machine->created);
  }
  for (auto& member : members) {
    const auto* record = recorded_node(member.identity.name);
    if (record == nullptr || member.wanted_by != nullptr || member.machine == nullptr) continue;
    const bool is_reverted = std::ranges::any_of(pools_, [&](const auto& entry) {
      const WantedPool& wanted = entry.second;
      return wanted.pool->role == member.identity.role &&
             record->replaces.contains(wanted.pool->name == member.identity.pool ? wanted.spec_hash
                                                                                 : wanted.pool->name);
    });
    member.superseded = record->superseded || is_reverted ||
                        (!record->outgoing && oldest && *oldest < member.machine->created);
  }
}

// Once it is known who is wanted.
void Inventory::take_stock() {
  std::vector<FailureDomains::Entry> in_service;
  for (const auto& member : members) {
    if (member.machine == nullptr) continue;
    const bool outgoing = member.wanted_by == nullptr;
    if (outgoing && is_host_hash(member.identity.spec_hash))
      host_holders_.emplace(member.identity.spec_hash, &member);
    if (!member.joined || (outgoing && member.node == nullptr)) continue;
    const auto* pool = member.node == nullptr ? recorded_pool(member.identity) : nullptr;
    in_service.push_back({&member.identity,
                          member.node != nullptr ? &member.node->metadata.labels
                          : pool != nullptr      ? &pool->metadata.labels
                                                 : nullptr,
                          !member.ready()});
  }
  failures = FailureDomains(in_service);
  for (const auto& [endpoint, candidate] : facts.observation.hosts.candidates) {
    if (!silent_candidate && candidate.contact != Contact::Answers) silent_candidate = endpoint;
  }
}

bool Inventory::has_left_manifest(const Member& member) const {
  return !wanted_hosts_.contains(member.identity.spec_hash);
}

bool Inventory::is_replaced_by_upgrade(const Member& member, const Pool& pool) const {
  const bool replaceable = pool.role == Role::Compute && !is_static(pool) && !policy.upgrade_in_place;
  return replaceable && member.version && *member.version < target_version;
}

const Pool* Inventory::pool_of(const Member& member) const {
  const auto wanted = pools_.find(pool_key(member.identity));
  return wanted == pools_.end() ? nullptr : wanted->second.pool;
}

std::span<const Member> Inventory::members_of(const PoolKey& pool) const { return in_pool(members, pool); }

const Member* Inventory::holder_of_host(const std::string& hash) const {
  return entry_or_null(host_holders_, hash);
}

Version Inventory::running_version() const {
  std::optional<Version> oldest;
  for (const auto& member : members) {
    if (member.identity.role == Role::Control && member.version)
      oldest = std::min(oldest.value_or(*member.version), *member.version);
  }
  if (!oldest && established() && facts.record != nullptr) oldest = facts.record->version;
  return oldest.value_or(spec == nullptr ? Version{} : spec->version);
}

const Member* Inventory::find(const std::string& name) const { return entry_or_null(members_by_name_, name); }

const NodeRecord* Inventory::recorded_node(const std::string& name) const {
  return entry_or_null(records_by_name_, name);
}

StringMap Inventory::drain_marks(const Member& member) const {
  if (member.machine == nullptr || member.was_locked) return {};
  if (member.node != nullptr) return diff::drain_marks(*member.node);
  const auto* record = recorded_node(member.identity.name);
  return record == nullptr ? StringMap() : record->drain_marks;
}

StringMap Inventory::written_paths(const Member& member) const {
  const auto* record = recorded_node(member.identity.name);
  return record != nullptr && member.machine != nullptr ? record->written_paths : StringMap();
}

const PoolRecord* Inventory::recorded_pool(const MachineIdentity& identity) const {
  const auto [first, last] = recorded_pools_.equal_range(pool_key(identity));
  const auto form =
      std::find_if(first, last, [&](const auto& entry) { return describes(*entry.second, identity); });
  return form == last ? nullptr : form->second;
}

bool Inventory::established() const {
  return facts.observation.has_api || (facts.record != nullptr && facts.record->initialised);
}

const ClusterSpec* find_spec(const Desired& desired, const std::string& cluster) {
  const auto spec = std::ranges::find(desired.clusters, cluster, &ClusterSpec::name);
  return spec == desired.clusters.end() ? nullptr : &*spec;
}

}  // namespace repool::diff
