// What the manifests ask for, with references resolved, defaults filled in and every list sorted.
// Two inputs that mean the same give equal values.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/addon.hpp"
#include "model/cloud.hpp"
#include "model/host.hpp"
#include "model/load_balancer.hpp"
#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/policy.hpp"
#include "model/settings.hpp"
#include "model/version.hpp"

namespace repool {

// One use of a pool: by a cluster in one role, or by one of its load balancers.
struct Pool {
  std::string name;
  Role role = Role::Compute;
  MachineSpec machine;
  std::string template_revision;  // Empty if the provider names none.
  int min_count = 0;              // Both are `count`, unless the pool is autoscaled.
  int max_count = 0;
  NodeMetadata metadata;
  std::vector<std::string> hosts;  // The endpoints of a static pool.
  std::string balancer;
  std::map<std::string, HostLogin> logins;  // Of its hosts, by endpoint.
  std::string custom_templates;  // Its provider's template repository, unless that is the stock one.
  bool operator==(const Pool&) const = default;
};

inline PoolKey pool_key(const Pool& pool) { return {pool.role, pool.balancer, pool.name}; }

// A static pool's provider, by name and by type, as Claudie labels its nodes.
inline constexpr const char* static_provider = "static-provider";
inline bool is_static(const Pool& pool) { return pool.machine.provider_type == static_provider; }

struct ClusterSpec {
  std::string name;
  std::string manifest;  // The InputManifest's metadata.name.
  Version version;
  std::string network;
  std::vector<Pool> pools;  // By `pool_key`.
  std::map<std::string, LoadBalancer> load_balancers;
  Policy policy;
  Settings settings;
  CloudProviders providers;   // Those of its control and compute pools.
  std::vector<Addon> addons;  // In the order in which they are applied.
  bool operator==(const ClusterSpec&) const = default;
};

// What a policy says of clusters that have left the manifests.
struct DestroyRules {
  bool suspended = false;
  Windows windows;
  std::set<std::string> allowed;  // Its own allowDestroy.
  bool operator==(const DestroyRules&) const = default;
};

struct Desired {
  std::set<std::string> manifests;
  std::vector<ClusterSpec> clusters;
  std::set<std::string> pool_names;  // All that are defined, used or not.
  std::set<std::string> allow_destroy;
  bool any_checks_only = false;  // Some policy has the mode Preflight, so no cluster is destroyed.
  // All that the policies name, used or not. No other may run: the status branch is not as well guarded.
  ModuleEntries modules;
  // The nodes of clusters that this run does not answer for, by spec hash. Only those on static hosts.
  std::map<std::string, MachineIdentity> hosts_elsewhere;
  // By manifest. Only of the policies that are suspended or have windows.
  std::map<std::string, DestroyRules> destroy_rules;
  // For each name in `allow_destroy`: the usable providers of the manifests whose policies name it.
  std::map<std::string, CloudProviders> providers_to_search;
  bool operator==(const Desired&) const = default;
};

}  // namespace repool
