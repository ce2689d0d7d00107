#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

void check_network_size(const ClusterDefinition& cluster, DiagnosticCollector& collector) {
  if (!cluster.network || !cluster.machines.known) return;
  // The first and the last address of a range are no host's.
  const auto room = std::max<std::int64_t>(cluster.network->size() - 2, 0);
  if (cluster.machines.most <= room) return;
  const auto& network = (*cluster.field)["network"];
  const bool too_small = cluster.machines.fewest > room;
  collector.add(
      too_small ? Diagnostic::Error : Diagnostic::Warning, network.position,
      fmt::format("{} has room for {}, but the cluster {} {}", network.path,
                  counted(static_cast<std::size_t>(room), "machine"), too_small ? "has" : "can grow to",
                  too_small ? cluster.machines.fewest : cluster.machines.most),
      "Use a larger range, with room for the extra machines of a rollout.");
}

void warn_of_unused(Scope& scope) {
  if (!scope.all_uses_known) return;
  if (scope.document["spec"]["kubernetes"]["clusters"].children.empty()) {
    scope.collector.warn(scope.document.position, "this InputManifest has no cluster",
                         "If that is not meant, check whether the file was cut short.");
    return;
  }
  for (const auto& [name, definition] : scope.pools.entries) {
    if (definition.used) continue;
    scope.collector.warn((*definition.field)["name"].position,
                         fmt::format("pool {} is not used, so it has no nodes", in_quotes(name)),
                         "Name it in a cluster or a load balancer, or take it out.");
  }
}

}  // namespace

void read_input_manifest(const Field& document, Shared& shared, Desired& desired) {
  Scope scope{shared, shared.collector, document};
  const auto& spec = document["spec"];
  read_providers(spec["providers"], scope);
  read_pools(spec["nodePools"], scope);
  read_clusters(spec["kubernetes"], scope);
  read_load_balancers(spec["loadBalancers"], scope);
  warn_of_unused(scope);

  for (const auto& pool : scope.pools.entries) desired.pool_names.insert(pool.first);
  for (auto& [name, cluster] : scope.clusters.entries) {
    check_network_size(cluster, scope.collector);
    desired.clusters.push_back(std::move(cluster.spec));
  }
  shared.providers.try_emplace(document["metadata"]["name"].text, std::move(scope.providers));
}

}  // namespace repool::manifest
