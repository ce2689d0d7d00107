// What the world has to look like in the end.
#include <algorithm>
#include <array>

#include "model/identity.hpp"
#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {

void Oracle::check_converged(const Desired& desired) {
  auto& cloud = world_.cloud;
  require(cloud.leftovers.empty(), "S25: what a deleted machine used is left over");
  if (desired.clusters.empty()) {
    require(cloud.machines.empty(), "S25: a machine outlives its cluster");
    return require(world_.store.records.empty(), "S25: the status outlives its cluster");
  }
  if (!api_answers()) return require(false, "S25: there is no API");
  const auto& spec = desired.clusters.front();
  const auto& api = world_.api();
  std::size_t wanted = 0;
  std::size_t control_nodes = 0;
  for (const auto& pool : spec.pools) {
    check_pool(spec, pool);
    wanted += static_cast<std::size_t>(pool.min_count);
    if (pool.role == Role::Control) control_nodes += static_cast<std::size_t>(pool.min_count);
  }
  require(cloud.machines.size() == wanted, "S25: a machine is left over or missing");
  require(api.current_nodes().size() == wanted, "S25: a Node is left over or missing");
  require(world_.status().nodes.size() == wanted, "S25: the status has other nodes than there are");
  require(cloud.etcd().size() == control_nodes && cloud.etcd().is_whole(),
          "S21: members and control machines are not one to one");
  require(cloud.etcd().serving.size() == control_nodes, "S22: an API server stays withdrawn");
  require(api.gated.gate_states.empty(), "Gate: a passage stays open");
  require(started_.empty(), "Gate: a start has had no finish");
  require(unsettled_.empty(), "Gate: a pod has gone and nobody asked whether it settled");
  for (const auto& [name, app] : api.apps())
    require(api.available(name) == app.replicas, "S25: a workload is not whole", name);
}

void Oracle::check_pool(const ClusterSpec& spec, const Pool& pool) {
  for (int ordinal = 1; ordinal <= pool.min_count; ++ordinal) {
    int found = 0;
    for (const auto& [name, machine] : world_.cloud.machines) {
      const auto& identity = machine.identity;
      const bool fits = is_static(pool)
                            ? made_.at(name).endpoint == pool.hosts.at(static_cast<std::size_t>(ordinal - 1))
                            : identity.ordinal == ordinal && identity.spec_hash == spec_hash(pool);
      if (identity.pool != pool.name || !fits) continue;
      ++found;
      check_node(spec, pool, machine);
    }
    require(found == 1, "S25: a place in a pool has no machine, or two", pool.name);
  }
}

void Oracle::check_node(const ClusterSpec& spec, const Pool& pool, const Machine& machine) {
  const auto& name = machine.identity.name;
  const auto* node = find_node(name);
  if (node == nullptr || node->readiness != Readiness::Ready || !is_alive(name))
    return require(false, "S25: a machine is no working node", name);
  const auto& [labels, annotations, taints] = node->metadata;
  const bool is_marked =
      std::ranges::any_of(std::array{keys::cordoned, keys::drain_started, keys::drain_baseline,
                                     keys::maintenance, keys::serviced, keys::repair},
                          [&](const char* key) { return node->metadata.annotations.contains(key); }) ||
      std::ranges::count(taints, std::string_view(keys::outgoing), &Taint::key) > 0;
  require(!node->unschedulable && !is_marked, "S4: a node keeps a cordon or a mark of repool's", name);
  const auto tier = [](const StringMap& all) { return all.contains("tier") ? all.at("tier") : ""; };
  require(tier(labels) == tier(pool.metadata.labels), "S9: a label is not the manifest's", name);

  const auto& host = world_.cloud.host(name);
  require(parse_version(node->kubelet_version) == spec.version &&
              (pool.role != Role::Control || host.api_server == spec.version),
          "S25: a node has another version than the manifest", name);
  require(spec.policy.reboot_token.empty() || host.found.reboot_token == spec.policy.reboot_token,
          "S25: a node was not rebooted", name);
}

}  // namespace repool::test
