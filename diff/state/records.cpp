#include "diff/state/records.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "diff/state/host_records.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

PoolRecord pool_record(const ClusterSpec& cluster, const Pool& pool) {
  return {pool.name,     pool.role, spec_hash(pool), pool.machine, wanted_metadata(cluster, pool),
          pool.balancer, pool.hosts};
}

std::pair<PoolKey, std::string_view> form_of(const PoolRecord& pool) {
  return {pool_key(pool), pool.spec_hash};
}

// What the nodes that have yet to join are made to replace.
class Predecessors {
 public:
  explicit Predecessors(const Inventory& inventory) : inventory_(inventory) {
    for (const auto& state : inventory.node_states) {
      const auto& old = state.identity;
      if (state.wanted_by != nullptr || !state.joined) continue;
      const auto* pool = inventory.pool_of(state);
      if (pool == nullptr) {
        departing_[old.role].insert(old.pool);
      } else if (!is_static(*pool) && old.spec_hash != inventory.hash_of(*pool)) {
        outdated_[pool_key(old)].insert(old.spec_hash);
      }
    }
  }

  std::set<std::string> of(const MachineIdentity& node, bool is_new) {
    const auto* earlier = inventory_.recorded_node(node.name);
    auto pools = earlier == nullptr ? std::set<std::string>() : earlier->replaces;
    if (!is_new) return pools;
    for (const auto* more : {&departing_[node.role], &outdated_[pool_key(node)]})
      pools.insert(more->begin(), more->end());
    return pools;
  }

 private:
  const Inventory& inventory_;
  std::map<Role, std::set<std::string>> departing_;
  std::map<PoolKey, std::set<std::string>> outdated_;
};

std::vector<NodeRecord> node_records(const Inventory& inventory, const ClusterPlan& plan) {
  std::vector<NodeRecord> nodes;
  nodes.reserve(inventory.node_states.size());
  Predecessors predecessors(inventory);
  std::set<std::string_view> serviced;
  for (const auto& step : plan.steps) {
    if (maintenance_of(step).upgrade || maintenance_of(step).reboot) serviced.insert(step.node.name);
  }
  for (const auto& state : inventory.node_states) {
    const auto* earlier = inventory.recorded_node(state.identity.name);
    // A refused commit admits no drain.
    const auto due = [&](bool is_due, bool NodeRecord::*was_due) {
      return is_due && (!plan.creates_only || (earlier != nullptr && earlier->*was_due));
    };
    nodes.push_back(
        {.identity = state.identity,
         .exists = state.machine != nullptr,
         .joined = state.joined,
         .ready = state.ready(),
         .locked = state.locked() || state.was_locked,
         .cordoned = state.node != nullptr && state.node->unschedulable,
         .outgoing = due(state.wanted_by == nullptr, &NodeRecord::outgoing),
         .version = state.version,
         .service_due = due(serviced.contains(state.identity.name), &NodeRecord::service_due),
         .replacement = !state.joined && inventory.is_vacant(state.identity),
         .written_paths = inventory.written_paths(state),
         .for_refused_commit = plan.creates_only && earlier != nullptr && earlier->for_refused_commit,
         .superseded = due(state.superseded, &NodeRecord::superseded),
         .replaces = predecessors.of(state.identity, !state.joined && state.wanted_by != nullptr),
         .drain_marks = inventory.drain_marks(state)});
  }
  // They show that the API, should it stop answering, went with them.
  if (const auto* record = inventory.input.record;
      record != nullptr && record->dismantled && inventory.spec == nullptr && !nodes.empty()) {
    for (const auto& node : record->nodes) {
      const bool deleted =
          node.identity.role == Role::Control && inventory.find(node.identity.name) == nullptr;
      if (deleted) nodes.push_back({.identity = node.identity, .outgoing = true});
    }
  }
  for (const auto& step : plan.steps) {
    if (step.action() != Action::CreateNode || inventory.find(step.node.name) != nullptr) continue;
    const bool replacement = inventory.is_vacant(step.node);
    nodes.push_back({.identity = step.node,
                     .replacement = replacement,
                     .for_refused_commit = plan.creates_only && !replacement,
                     .replaces = predecessors.of(step.node, true)});
  }
  std::ranges::sort(nodes, {}, [](const NodeRecord& node) {
    return std::tuple(pool_key(node.identity), node.identity.ordinal, std::string_view(node.identity.name));
  });
  return nodes;
}

// The nodes of each pool, by their spec hashes.
class PoolNodes {
 public:
  void add(const MachineIdentity& node) { nodes_[pool_key(node)].emplace(node.spec_hash, &node); }

  bool has_host(const PoolRecord& pool, const std::string& host) const {
    const auto own = nodes_.find(pool_key(pool));
    return own != nodes_.end() && own->second.contains(host_hash(host));
  }

  bool has_one_described_by(const PoolRecord& pool) const {
    const auto own = nodes_.find(pool_key(pool));
    return own != nodes_.end() &&
           std::ranges::any_of(own->second, [&](const auto& node) { return describes(pool, *node.second); });
  }

 private:
  std::map<PoolKey, std::map<std::string_view, const MachineIdentity*>> nodes_;
};

void add_wanted_pools(const ClusterSpec& cluster, const ClusterPlan& plan, std::vector<PoolRecord>& pools) {
  PoolNodes to_update;
  for (const auto& step : plan.steps) {
    if (step.action() == Action::UpdateNode) to_update.add(step.node);
  }
  for (const auto& pool : cluster.pools) {
    const auto wanted = pool_record(cluster, pool);
    const auto existing = std::ranges::find(pools, form_of(wanted), form_of);
    if (existing == pools.end()) {
      pools.push_back(wanted);
      continue;
    }
    // Until its Nodes are patched, the old metadata is the truth that an offline plan needs.
    if (!to_update.has_one_described_by(wanted)) existing->metadata = wanted.metadata;
    std::set<std::string> hosts(existing->hosts.begin(), existing->hosts.end());
    for (const auto& host : wanted.hosts) {
      if (hosts.insert(host).second) existing->hosts.push_back(host);
    }
  }
}

void drop_unused_pools(const std::vector<NodeRecord>& nodes, std::vector<PoolRecord>& pools) {
  PoolNodes node_states;
  for (const auto& node : nodes) node_states.add(node.identity);
  for (auto& pool : pools)
    std::erase_if(pool.hosts, [&](const std::string& host) { return !node_states.has_host(pool, host); });
  std::erase_if(pools, [&](const PoolRecord& pool) { return !node_states.has_one_described_by(pool); });
}

// What a recorded pool's Nodes carry, once they are up to date.
class PoolMetadata {
 public:
  explicit PoolMetadata(const std::vector<PoolRecord>& pools) {
    for (const auto& pool : pools)
      forms_[pool_key(pool)].emplace_back(&pool, with_managed({}, pool.metadata));
  }

  NodeMetadata of(const MachineIdentity& node) const {
    const auto own = forms_.find(pool_key(node));
    if (own == forms_.end()) return {};
    for (const auto& [pool, metadata] : own->second) {
      if (describes(*pool, node)) return metadata;
    }
    return {};
  }

 private:
  std::map<PoolKey, std::vector<std::pair<const PoolRecord*, NodeMetadata>>> forms_;
};

Node assumed_node(const ClusterRecord& cluster, const NodeRecord& record, NodeMetadata metadata, Time now) {
  Node node{.name = record.identity.name,
            .metadata = std::move(metadata),
            .readiness = record.ready ? Readiness::Ready : Readiness::NotReady,
            .readiness_since = record.ready ? Time{} : now};
  if (const auto version = record.version ? record.version : cluster.version)
    node.kubelet_version = to_string(*version);
  if (record.locked) node.metadata.labels.emplace(keys::lock, "");
  if (record.outgoing && record.cordoned) return marked_draining(std::move(node), now);
  return node;
}

}  // namespace

CloudProviders providers_to_record(const ClusterSpec& cluster, Target target) {
  auto providers = cluster.providers;
  std::erase_if(providers,
                [&](const auto& entry) { return target != Target::Real || !is_usable(entry.second); });
  return providers;
}

ClusterRecord updated_record(const ClusterInput& input, const ClusterPlan& plan) {
  const Inventory inventory(input);
  ClusterRecord record = record_or_blank(input.record, input.name);
  record.nodes = node_records(inventory, plan);
  record_hosts(inventory, plan, record.nodes);
  if (inventory.spec != nullptr) add_wanted_pools(*inventory.spec, plan, record.pools);
  drop_unused_pools(record.nodes, record.pools);
  std::ranges::sort(record.pools, {}, form_of);
  record.initialised |= std::ranges::count(record.nodes, true, &NodeRecord::joined) > 0;
  if (inventory.spec != nullptr) {
    record.manifest = inventory.spec->manifest;
    record.version = inventory.version;
    record.target_version = inventory.target_version;
    record.network = inventory.spec->network;
    record.pod_network = inventory.spec->settings.network;
    record.dismantled = false;
    const auto updates_firewall = [](const ClusterStep& step) {
      return step.as<UpdateFirewall>() != nullptr;
    };
    if (std::ranges::none_of(plan.cluster_steps, updates_firewall))
      record.firewall = inventory.policy.firewall;
    record.addons.clear();
    for (const auto& [name, state] : input.observation.addons.states)
      record.addons[name] = state.unfinished ? "" : state.digest;
    for (const auto& [name, provider] : providers_to_record(*inventory.spec, input.target))
      record.providers[name] = provider;
  }
  return record;
}

ClusterObservation assumed_observation(const ClusterRecord* record) {
  // Late enough that a Node which is Ready since the epoch has settled under any policy.
  ClusterObservation observation{.at = Time{} + 24h * 365 * 100, .assumed = true};
  if (record == nullptr) return observation;
  observation.has_api = record->initialised;
  for (const auto& [name, digest] : record->addons) observation.addons.states[name].digest = digest;
  if (record->addons.contains(network_policy_addon)) observation.addons.agent = Agent::Ours;
  const PoolMetadata metadata(record->pools);
  for (const auto& node : record->nodes) {
    if (node.exists) observation.machines.push_back({.identity = node.identity});
    if (node.joined)
      observation.nodes.push_back(assumed_node(*record, node, metadata.of(node.identity), observation.at));
  }
  return observation;
}

Recorded converged_records(const Desired& desired) {
  Recorded records;
  for (const auto& cluster : desired.clusters) {
    ClusterRecord record{.name = cluster.name,
                         .manifest = cluster.manifest,
                         .phase = Phase::Converged,
                         .version = cluster.version,
                         .network = cluster.network,
                         .initialised = true,
                         .load_balancers = describe(cluster.load_balancers),
                         .pod_network = cluster.settings.network,
                         .firewall = cluster.policy.firewall};
    for (const auto& addon : cluster.addons) record.addons[addon.name] = addon.digest;
    for (const auto& pool : cluster.pools) {
      record.pools.push_back(pool_record(cluster, pool));
      const auto first = identity_of(cluster.name, pool, 1, cluster.version);
      for (int ordinal = 1; ordinal <= pool.min_count; ++ordinal) {
        const auto host = is_static(pool) ? pool.hosts.at(static_cast<std::size_t>(ordinal - 1)) : "";
        auto identity = host.empty() ? renumbered(first, ordinal)
                                     : identity_of(cluster.name, pool, ordinal, cluster.version, host);
        record.nodes.push_back({.identity = std::move(identity),
                                .exists = true,
                                .joined = true,
                                .ready = true,
                                .host = new_host(cluster, pool, host)});
      }
    }
    records.emplace(cluster.name, std::move(record));
  }
  return records;
}

}  // namespace repool::diff
