#include "diff/state/inventory.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "diff/index/lookup.hpp"
#include "diff/state/etcd_quorum.hpp"
#include "diff/state/host_records.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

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

Inventory::Inventory(const ClusterInput& given, const ClusterSpec* wanted,
                     std::set<std::string> replaced_for_age)
    : input(given), spec(wanted), replaced_for_age_(std::move(replaced_for_age)) {
  if (spec != nullptr) policy = spec->policy;
  min_ready = policy.min_ready.value_or(input.target == Target::Sandbox ? 0s : 10s);
  if (input.record != nullptr) {
    for (const auto& node : input.record->nodes) records_by_name_[node.identity.name] = &node;
    for (const auto& pool : input.record->pools) recorded_pools_.emplace(pool_key(pool), &pool);
  }
  collect_node_states();
  for (auto& state : node_states) {
    assess(state);
    states_by_name_[state.identity.name] = &state;
    has_stray |= state.is_stray();
    if (state.is_stray() || (state.ready() && !state.answers())) cut_off.push_back(&state);
  }
  find_vacancies();
  version = newest_version = running_version();
  for (const auto& state : node_states) {
    if (state.is_control() && state.joined)
      newest_version = std::max(newest_version, state.version.value_or(version));
  }
  target_version = spec == nullptr ? version : spec->version;
  if (spec != nullptr) {
    control_settings_ = settings_digest(spec->settings, Role::Control);
    compute_settings_ = settings_digest(spec->settings, Role::Compute);
    for (const auto& pool : spec->pools) add_pool(pool);
  }
  std::ranges::stable_sort(overdue, {}, [](const NodeState* state) { return state->machine->created; });
  find_superseded();
  take_stock();
}

void Inventory::collect_node_states() {
  node_states.reserve(input.observation.machines.size());
  std::map<std::string_view, const Node*> unclaimed;
  for (const auto& node : input.observation.nodes) unclaimed[node.name] = &node;
  for (const auto& machine : input.observation.machines) {
    if (machine.identity.cluster != input.name) continue;
    node_states.push_back({machine.identity, &machine, entry_or_null(unclaimed, machine.identity.name)});
    unclaimed.erase(machine.identity.name);
  }
  for (const auto& [name, node] : unclaimed) {
    if (const auto identity = identify(*node, recorded_node(node->name), input.name)) {
      node_states.push_back({*identity, nullptr, node});
    }
  }
  const auto& etcd = input.observation.etcd;
  for (const auto& [name, record] : records_by_name_) {
    if (!etcd || record->identity.role != Role::Control) continue;
    // One that is forgotten while etcd cannot be asked would leave a member that nothing explains.
    const bool may_have_member =
        etcd->members.empty() ? record->joined : member_of(etcd->members, record->identity.name) != nullptr;
    const auto name_of = [](const NodeState& state) { return std::string_view(state.identity.name); };
    if (may_have_member && std::ranges::count(node_states, name, name_of) == 0)
      node_states.push_back({record->identity});
  }
  std::ranges::sort(node_states, {}, [](const NodeState& state) {
    const auto& identity = state.identity;
    return std::tuple(pool_key(identity), identity.ordinal, std::string_view(identity.name));
  });
}

void Inventory::assess(NodeState& state) {
  const auto& seen = input.observation;
  const auto* record = recorded_node(state.identity.name);
  if (const auto host = seen.hosts.states.find(state.identity.name); host != seen.hosts.states.end())
    state.host = &host->second;
  state.known = known_host(record, state.host);
  const bool has_kubelet = state.node != nullptr && state.identity.role != Role::LoadBalancer;
  if (has_kubelet) state.version = parse_version(state.node->kubelet_version);
  // One that is replaced for its version must not pass for its successor once its Node has gone.
  if (state.node == nullptr && state.machine != nullptr && record != nullptr && record->outgoing &&
      !state.is_control())
    state.version = record->version;
  state.health = judge(state);
  // A record is written before its machine is made, so a member without one is from before the status was
  // lost.
  state.joined = established() && !state.unfinished() &&
                 (record == nullptr || record->joined || state.health == Health::Healthy);
  if (state.health == Health::Dead) assess_repair(state);
  state.starting = state.machine != nullptr && !state.answers() && !state.joined && state.known.is_server() &&
                   !has_passed(state.machine->created + boot_span);
  state.was_locked = state.node == nullptr && record != nullptr && record->locked && seen.has_api;
  if (!state.is_control() || !seen.etcd || seen.etcd->members.empty()) return;
  state.etcd = member_of(seen.etcd->members, state.identity.name);
  state.lost_etcd = state.etcd == nullptr && (state.joined || state.host_says(&HostState::set_up));
}

void Inventory::assess_repair(NodeState& state) {
  const auto attempt = last_repair_attempt(*state.node);
  if (!attempt) return;
  // A stand-in needs no time to boot.
  const auto span = input.target == Target::Sandbox        ? std::min<Duration>(policy.dead_after, 30s)
                    : attempt->restart == Restart::Kubelet ? Duration(1min)
                                                           : std::max<Duration>(policy.dead_after, 3min);
  const Time failed_at = attempt->at + (attempt->restart == Restart::None ? 0s : span);
  // It came back, though no run saw that, and this is another failure.
  if (state.node->readiness_since > failed_at + policy.dead_after) return;
  state.tried = attempt->restart;
  state.restarting = !has_passed(failed_at);
}

void Inventory::find_vacancies() {
  for (const auto& [name, record] : records_by_name_) {
    const auto* state = entry_or_null(states_by_name_, name);
    if (!record->outgoing && (record->joined || record->replacement) && (state == nullptr || !state->joined))
      vacancies_.emplace(pool_key(record->identity), record->identity.ordinal);
  }
}

bool NodeState::has_reported() const {
  // Until Kubernetes has taken these off, evicted pods could not go there.
  const auto is_stale = [](const Taint& taint) {
    return taint.key == "node.kubernetes.io/not-ready" || taint.key == "node.kubernetes.io/unreachable";
  };
  if (std::ranges::any_of(node->metadata.taints, is_stale)) return false;
  const auto serviced = last_service(*node);
  // For a while after a restart, the Node says what the kubelet before it said.
  const bool rebooted = host != nullptr && answers() && host->boot_id != node->boot_id;
  return !serviced || (version >= serviced->version && !rebooted);
}

Health Inventory::judge(const NodeState& state) {
  if (state.machine == nullptr) return Health::MachineMissing;
  if (state.node == nullptr) return Health::NodeMissing;
  const Node& node = *state.node;
  // Once we have powered it off, it is dead whatever its Node goes on to say.
  if (!state.machine->running && removal_has_begun(node)) return Health::Dead;
  if (state.unfinished()) return Health::Down;
  if (node.readiness != Readiness::Ready) {
    return has_passed(node.readiness_since + policy.dead_after) ? Health::Dead : Health::Down;
  }
  if (!state.has_reported()) return Health::Settling;
  const auto serviced = last_service(node);
  const Time since = std::max(node.readiness_since, serviced ? serviced->at : Time{});
  // Kubernetes rounds the transition down to a second.
  return min_ready == 0s || has_passed(since + min_ready + 1s) ? Health::Healthy : Health::Settling;
}

bool Inventory::has_passed(Time moment) {
  if (moment <= input.observation.at) return true;
  changes_at = std::min(changes_at.value_or(moment), moment);
  return false;
}

bool Inventory::is_reverted(const NodeState& state) const {
  const auto* record = recorded_node(state.identity.name);
  return record != nullptr && std::ranges::any_of(pools_, [&](const auto& entry) {
           const WantedPool& wanted = entry.second;
           return wanted.pool->role == state.identity.role &&
                  record->replaces.contains(wanted.pool->name == state.identity.pool ? wanted.spec_hash
                                                                                     : wanted.pool->name);
         });
}

void Inventory::find_superseded() {
  // Of the machines that the last commit was replacing.
  std::optional<Time> oldest;
  std::set<std::string> successors;  // Of those that were replaced for their age instead.
  for (const auto& state : node_states) {
    const auto* record = recorded_node(state.identity.name);
    if (record == nullptr || !record->outgoing || state.machine == nullptr) continue;
    if (auto successor = successor_of(state.identity).name; recorded_node(successor) != nullptr) {
      successors.insert(std::move(successor));
    } else {
      oldest = std::min(oldest.value_or(Time::max()), state.machine->created);
    }
  }
  for (auto& state : node_states) {
    const auto* record = recorded_node(state.identity.name);
    if (record == nullptr || state.wanted_by != nullptr || state.machine == nullptr || state.too_old)
      continue;
    state.superseded = record->superseded || is_reverted(state) || successors.contains(state.identity.name) ||
                       (!record->outgoing && oldest && *oldest < state.machine->created);
  }
}

// Once it is known who is wanted.
void Inventory::take_stock() {
  std::vector<FailureDomains::Entry> in_service;
  for (const auto& state : node_states) {
    if (state.machine == nullptr) continue;
    const bool outgoing = state.wanted_by == nullptr;
    if (outgoing && is_on_static_host(state.identity))
      host_holders_.emplace(state.identity.spec_hash, &state);
    if (!state.joined || (outgoing && state.node == nullptr)) continue;
    const auto* pool = state.node == nullptr ? recorded_pool(state.identity) : nullptr;
    in_service.push_back({&state.identity,
                          state.node != nullptr ? &state.node->metadata.labels
                          : pool != nullptr     ? &pool->metadata.labels
                                                : nullptr,
                          !state.ready()});
  }
  failures = FailureDomains(in_service);
  for (const auto& [endpoint, candidate] : input.observation.hosts.candidates) {
    if (!silent_candidate && candidate.contact != Contact::Answers) silent_candidate = endpoint;
  }
}

bool Inventory::has_left_manifest(const NodeState& state) const {
  return !wanted_hosts_.contains(state.identity.spec_hash);
}

bool Inventory::is_replaced_by_upgrade(const NodeState& state, const Pool& pool) const {
  const bool replaceable = pool.role == Role::Compute && !is_static(pool) && !policy.upgrade_in_place;
  return replaceable && state.version && *state.version < target_version;
}

const Pool* Inventory::pool_of(const NodeState& state) const {
  const auto wanted = pools_.find(pool_key(state.identity));
  return wanted == pools_.end() ? nullptr : wanted->second.pool;
}

const NodeState* Inventory::holder_of_host(const std::string& hash) const {
  return entry_or_null(host_holders_, hash);
}

Version Inventory::running_version() const {
  std::optional<Version> oldest;
  for (const auto& state : node_states) {
    if (state.identity.role == Role::Control && state.version)
      oldest = std::min(oldest.value_or(*state.version), *state.version);
  }
  if (!oldest && established() && input.record != nullptr) oldest = input.record->version;
  return oldest.value_or(spec == nullptr ? Version{} : spec->version);
}

const NodeState* Inventory::find(const std::string& name) const {
  return entry_or_null(states_by_name_, name);
}

const NodeRecord* Inventory::recorded_node(const std::string& name) const {
  return entry_or_null(records_by_name_, name);
}

StringMap Inventory::drain_marks(const NodeState& state) const {
  if (state.machine == nullptr || state.was_locked) return {};
  if (state.node != nullptr) return diff::drain_marks(*state.node);
  const auto* record = recorded_node(state.identity.name);
  return record == nullptr ? StringMap() : record->drain_marks;
}

StringMap Inventory::written_paths(const NodeState& state) const {
  const auto* record = recorded_node(state.identity.name);
  return record != nullptr && state.machine != nullptr ? record->written_paths : StringMap();
}

const PoolRecord* Inventory::recorded_pool(const MachineIdentity& identity) const {
  const auto [first, last] = recorded_pools_.equal_range(pool_key(identity));
  const auto form =
      std::find_if(first, last, [&](const auto& entry) { return describes(*entry.second, identity); });
  return form == last ? nullptr : form->second;
}

int Inventory::max_unavailable() const {
  const auto role_of = [](const DesiredNode& desired_node) { return desired_node.pool->role; };
  return policy.most_unavailable(static_cast<int>(std::ranges::count(desired_nodes, Role::Compute, role_of)));
}

bool Inventory::established() const {
  return input.observation.has_api || (input.record != nullptr && input.record->initialised);
}

const ClusterSpec* find_spec(const Desired& desired, const std::string& cluster) {
  const auto spec = std::ranges::find(desired.clusters, cluster, &ClusterSpec::name);
  return spec == desired.clusters.end() ? nullptr : &*spec;
}

}  // namespace repool::diff
