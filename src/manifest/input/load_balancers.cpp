#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t claudie_load_balancer_name = 28;
constexpr int api_port = 6443;
constexpr int first_reserved_port = 64512;

struct BalancerRole {
  const Field* field;
  bool serves_api;
  std::vector<const Field*> target_pools;  // Those that resolve.
};

BalancerRole read_balancer_role(const Field& field, Scope& scope) {
  const auto& port = field["port"];
  const auto& target = field["target"];
  BalancerRole role{&field, field["targetPort"].number == api_port};
  for (const auto* name : distinct_names(field["targetPools"], scope.collector)) {
    if (scope.pools.resolve(*name, scope.collector)) role.target_pools.push_back(name);
  }
  if (field["targetPools"].absent() && target.absent()) {
    scope.collector.error(field.position, field.path + " has no targetPools",
                          "Name the pools to forward to.");
  }
  if (role.serves_api && field["targetPools"].absent() && target.text == "k8sComputePlane") {
    scope.collector.error(target.position, field.path + " forwards the Kubernetes API to compute nodes",
                          "targetPort 6443 marks the API role, which targets control pools.");
  }
  if (port && role.serves_api && port.number != api_port) {
    scope.collector.error(port.position, fmt::format("{} must be {}", port.path, api_port),
                          "targetPort 6443 marks the API role, which listens on the same port.");
  } else if (port.number >= first_reserved_port) {
    scope.collector.error(port.position, fmt::format("{} is {}, which is reserved", port.path, port.number),
                          fmt::format("Use a port below {}.", first_reserved_port));
  }
  return role;
}

void check_targets(const BalancerRole& role, const ClusterDefinition& cluster,
                   DiagnosticCollector& collector) {
  if (!cluster.pools_known) return;
  for (const auto* pool : role.target_pools) {
    if (collector.full()) return;
    if (cluster.control_pools.contains(pool->text)) continue;
    if (!role.serves_api && cluster.compute_pools.contains(pool->text)) continue;
    collector.error(
        pool->position,
        fmt::format("{} targets {}, which is not a {} of cluster {}", role.field->path, in_quotes(pool->text),
                    role.serves_api ? "control pool" : "pool", in_quotes(cluster.spec.name)),
        role.serves_api ? "targetPort 6443 marks the API role, which targets control pools."
                        : "A load balancer forwards only to the cluster that its targetedK8s names.");
  }
}

void check_dns(const Field& dns, Scope& scope) {
  const auto& provider_name = dns["provider"];
  const auto* provider = scope.providers.resolve(provider_name, scope.collector);
  if (provider && provider->type && !provider->type->dns) {
    scope.collector.error(provider_name.position,
                          fmt::format("provider {} is of type {}, which does no DNS",
                                      in_quotes(provider_name.text), provider->type->name),
                          "Name the provider that serves the zone.");
  }
  const auto& zone = dns["dnsZone"];
  if (!zone) return;
  if (zone.text.empty()) scope.collector.error(zone.position, zone.path + " is empty", "Give it a value.");
  const auto claim = [&](const Field& name) {
    if (name.text.empty()) return;
    const auto whole = canonical_dns_name(name.text) + "." + canonical_dns_name(zone.text);
    scope.shared.host_names.claim(whole, name.position, "the host name " + in_quotes(whole),
                                  "Host names are unique in a zone.", scope.collector);
  };
  claim(dns["hostname"]);
  for (const auto& name : dns["alternativeNames"].children) claim(name);
}

LoadBalancerRole spec_of(const BalancerRole& role) {
  const auto& field = *role.field;
  const auto setting = [&](const char* name) {
    const auto& given = field["settings"][name];
    return given ? std::optional(given.flag) : std::nullopt;
  };
  LoadBalancerRole spec{.protocol = field["protocol"].text,
                        .port = field["port"].number,
                        .target_port = field["targetPort"].number,
                        .proxy_protocol = setting("proxyProtocol"),
                        .sticky_sessions = setting("stickySessions")};
  for (const auto* pool : role.target_pools) spec.target_pools.insert(pool->text);
  if (spec.target_pools.empty()) spec.target = field["target"].text;
  return spec;
}

LoadBalancerDns read_dns(const Field& field) {
  LoadBalancerDns dns{field["provider"].text, canonical_dns_name(field["dnsZone"].text),
                      canonical_dns_name(field["hostname"].text)};
  for (const auto& name : field["alternativeNames"].children)
    dns.alternative_names.insert(canonical_dns_name(name.text));
  return dns;
}

class BalancerReader {
 public:
  explicit BalancerReader(Scope& scope) : scope_(scope), collector_(scope.collector) {}

  void read(const Field& section) {
    for (const auto& field : roles_.items_of(section["roles"])) {
      roles_.add(field["name"], read_balancer_role(field, scope_), collector_);
    }
    if (section["clusters"].faulty()) scope_.all_uses_known = false;
    for (const auto& field : names_.items_of(section["clusters"])) read_balancer(field);
  }

 private:
  void read_balancer(const Field& field) {
    const auto& name = field["name"];
    names_.define(name, collector_);
    warn_if_long_for_claudie(name, claudie_load_balancer_name, collector_);
    auto* cluster = scope_.clusters.resolve(field["targetedK8s"], collector_);
    MachineCount of_no_cluster;
    const auto pools = use_pools(field["pools"], Role::LoadBalancer, name,
                                 cluster ? cluster->machines : of_no_cluster, scope_);
    auto forwards = check_roles(field["roles"], cluster);
    check_dns(field["dns"], scope_);
    if (!cluster) return;
    for (const auto* pool : pools) add_pool(*pool, Role::LoadBalancer, name.text, cluster->spec, scope_);
    cluster->spec.load_balancers[name.text] = {read_dns(field["dns"]), std::move(forwards)};
  }

  // Returns what they forward.
  std::set<LoadBalancerRole> check_roles(const Field& list, const ClusterDefinition* cluster) {
    std::set<LoadBalancerRole> forwards;
    Claims ports;
    for (const auto* reference : distinct_names(list, collector_)) {
      const auto* role = roles_.resolve(*reference, collector_);
      if (!role) continue;
      forwards.insert(spec_of(*role));
      if (cluster) check_targets(*role, *cluster, collector_);
      const auto& protocol = (*role->field)["protocol"];
      const auto& number = (*role->field)["port"];
      if (!protocol || !number) continue;
      const auto port = fmt::format("{} port {}", protocol.text, number.number);
      if (!ports.claim(port, reference->position,
                       fmt::format("the {} of role {}", port, in_quotes(reference->text)),
                       "The roles of one load balancer need ports of their own.", collector_)) {
        continue;
      }
      if (cluster && role->serves_api) {
        api_roles_.claim(cluster->spec.name, reference->position,
                         "an API role for cluster " + in_quotes(cluster->spec.name),
                         "A cluster has at most one load balancer with targetPort 6443.", collector_);
      }
    }
    return forwards;
  }

  Scope& scope_;
  DiagnosticCollector& collector_;
  Catalog<BalancerRole> roles_{"role", "spec.loadBalancers.roles"};
  Section names_{"load balancer", "spec.loadBalancers.clusters"};
  Claims api_roles_;  // By cluster.
};

}  // namespace

void read_load_balancers(const Field& load_balancers, Scope& scope) {
  BalancerReader(scope).read(load_balancers);
}

}  // namespace repool::manifest
