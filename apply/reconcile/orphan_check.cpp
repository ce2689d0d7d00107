#include "apply/reconcile/orphan_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/inventory.hpp"
#include "model/error.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

std::size_t count_servers_at(const Ports& ports, const std::string& cluster, const CloudProvider& provider) {
  const ClusterRecord lead{.name = cluster, .providers = {{provider.name, provider}}};
  ports.hosts.open({cluster, nullptr, &lead});
  auto machines = ports.machines.list(cluster);
  std::erase_if(machines, [](const Machine& one) { return is_on_static_host(one.identity); });
  return machines.size();
}

}  // namespace

std::optional<std::string> find_unrecorded_servers(const Ports& ports, const ReconcileRequest& request,
                                                   const std::string& cluster, const ClusterRecord* stored) {
  const auto& desired = request.desired;
  const bool is_on_record = stored != nullptr && !(stored->providers.empty() && stored->nodes.empty());
  if (target_of(request.source_revision) != Target::Real || diff::find_spec(desired, cluster) != nullptr ||
      !desired.providers_to_search.contains(cluster) || is_on_record)
    return std::nullopt;
  for (const auto& [name, provider] : desired.providers_to_search.at(cluster)) {
    try {
      const auto servers = count_servers_at(ports, cluster, provider);
      if (servers == 0) continue;
      return fmt::format(
          "provider {} has {} of this cluster, but the status has no record of that, so nothing is "
          "destroyed. Put the cluster back in the manifest for one run, and then take it out again",
          name, counted(servers, "server"));
    } catch (const Error& error) {
      return fmt::format(
          "allowDestroy names this cluster, which has no status, and provider {} cannot be searched for its "
          "servers: {}. If the cluster is gone, take its name out of allowDestroy",
          name, error.what());
    }
  }
  return std::nullopt;
}

}  // namespace repool::apply
