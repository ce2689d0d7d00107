#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "manifest/validation/urls.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/spelling.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t claudie_cluster_name = 28;

// Each use of a pool copies its metadata, which multiplies a small file as aliases do.
bool fits_in_memory(const PoolDefinition& definition, Scope& scope) {
  constexpr std::size_t entry_overhead = 128;
  auto& bytes = scope.shared.node_metadata_bytes;
  if (bytes > limits::node_metadata) return false;
  const auto& metadata = definition.blueprint.metadata;
  for (const auto* map : {&metadata.labels, &metadata.annotations}) {
    for (const auto& [key, value] : *map) bytes += entry_overhead + key.size() + value.size();
  }
  for (const auto& taint : metadata.taints) bytes += entry_overhead + taint.key.size() + taint.value.size();
  if (bytes <= limits::node_metadata) return true;
  scope.collector.error(
      definition.field->position,
      fmt::format("the labels, annotations and taints of all pools in use are past the limit of {} MiB",
                  limits::node_metadata >> 20U),
      "A pool counts once for each use. Give the pools fewer of them.");
  return false;
}

void add_pools(Role role, ClusterDefinition& cluster, Scope& scope) {
  const bool control = role == Role::Control;
  const auto& list = (*cluster.field)["pools"][to_string(role)];
  const auto used = use_pools(list, role, (*cluster.field)["name"], cluster.machines, scope);
  cluster.pools_known = cluster.pools_known && list && used.size() == list.children.size();
  for (const auto* definition : used) {
    (control ? cluster.control_pools : cluster.compute_pools).insert(definition->blueprint.name);
    add_pool(*definition, role, "", cluster.spec, scope);
  }
}

void check_control_count(const Field& list, const MachineCount& control, DiagnosticCollector& collector) {
  if (!control.known || control.fewest == 0 || control.fewest % 2 != 0) return;
  collector.warn(
      list.key_position, fmt::format("{} has an even number of nodes, {}", list.path, control.fewest),
      fmt::format("etcd survives no more failures with {} members than with {}. Use an odd number.",
                  control.fewest, control.fewest - 1));
}

ClusterDefinition read_cluster(const Field& field, Scope& scope) {
  ClusterDefinition cluster{.field = &field,
                            .spec = {.name = field["name"].text,
                                     .manifest = scope.document["metadata"]["name"].text,
                                     .version = parse_version(field["version"].text).value_or(Version{}),
                                     .network = field["network"].text},
                            .network = read_range(field["network"], scope.collector)};
  add_pools(Role::Control, cluster, scope);
  check_control_count(field["pools"]["control"], cluster.machines, scope.collector);
  add_pools(Role::Compute, cluster, scope);
  cluster.spec.settings.proxy = read_proxy(field["installationProxy"], scope.collector);
  scope.shared.networks.try_emplace(cluster.spec.name,
                                    ClusterNetwork{field["network"], cluster.network, cluster.machines});
  return cluster;
}

}  // namespace

void add_pool(const PoolDefinition& definition, Role role, const std::string& balancer, ClusterSpec& cluster,
              Scope& scope) {
  if (!fits_in_memory(definition, scope)) return;
  Pool pool = definition.blueprint;
  pool.role = role;
  pool.balancer = balancer;
  if (role != Role::Compute) pool.machine.storage_disk_gb = 0;
  // A load balancer's machines are no Nodes.
  if (role == Role::LoadBalancer) pool.metadata = {};
  const auto provider = scope.providers.entries.find(pool.machine.provider);
  if (role != Role::LoadBalancer && !is_static(pool) && provider != scope.providers.entries.end()) {
    cluster.providers[provider->first] = {provider->first, pool.machine.provider_type,
                                          provider->second.secret};
  }
  const auto place = std::ranges::upper_bound(cluster.pools, pool_key(pool), {},
                                              [](const Pool& other) { return pool_key(other); });
  cluster.pools.insert(place, std::move(pool));
}

void read_clusters(const Field& kubernetes, Scope& scope) {
  const auto& list = kubernetes["clusters"];
  if (list.faulty()) scope.all_uses_known = false;
  for (const auto& field : scope.clusters.items_of(list)) {
    const auto& name = field["name"];
    warn_if_long_for_claudie(name, claudie_cluster_name, scope.collector);
    if (name && !scope.clusters.entries.contains(name.text)) {
      scope.shared.cluster_names.claim(name.text, name.position, "the cluster name " + in_quotes(name.text),
                                       "Cluster names are unique across all manifests.", scope.collector);
    }
    scope.clusters.add(name, read_cluster(field, scope), scope.collector);
  }
}

}  // namespace repool::manifest
