// The rules of an InputManifest, one reader for each section of its `spec`. They run in the order in which
// they are declared here, since each refers to what the earlier ones define.
#pragma once

#include <optional>
#include <set>

#include "manifest/input/providers.hpp"
#include "manifest/input/templates.hpp"
#include "manifest/validation/addresses.hpp"
#include "manifest/validation/documents.hpp"
#include "manifest/validation/names.hpp"
#include "manifest/validation/ranges.hpp"
#include "model/desired.hpp"
#include "model/ipv4.hpp"

namespace repool::manifest {

// What all the manifests of one input have in common.
struct Shared {
  DiagnosticCollector& collector;
  const std::vector<SecretOutline>& secrets;
  TemplateReferences templates;
  Claims cluster_names;
  Claims endpoints;
  Claims host_names;
  std::size_t node_metadata_bytes = 0;
  std::map<std::string, ClusterNetwork> networks;  // By cluster.
  std::map<std::string, Providers> providers;      // By manifest.
};

// A dynamic or a static pool, as the manifest defines it.
struct PoolDefinition {
  const Field* field = nullptr;
  Pool blueprint;
  bool size_known = true;
  bool used = false;
};

struct ClusterDefinition {
  const Field* field = nullptr;
  ClusterSpec spec;
  std::optional<Ipv4Range> network;
  MachineCount machines;  // With those of its load balancers, which are on its network too.
  std::set<std::string> control_pools;
  std::set<std::string> compute_pools;
  bool pools_known = true;
};

// One InputManifest while it is read. It points into the document's fields.
struct Scope {
  Shared& shared;
  DiagnosticCollector& collector;
  const Field& document;
  Providers providers{"provider", "spec.providers"};
  Catalog<PoolDefinition> pools{"pool", "spec.nodePools"};
  Catalog<ClusterDefinition> clusters{"cluster", "spec.kubernetes.clusters"};
  Claims static_pool_uses;
  bool all_uses_known = true;  // False if a faulty part may be what uses a pool.
};

void read_providers(const Field& providers, Scope& scope);
void read_pools(const Field& node_pools, Scope& scope);
void read_clusters(const Field& kubernetes, Scope& scope);
void read_load_balancers(const Field& load_balancers, Scope& scope);

// Runs the readers, then the rules that span sections, and adds the result to `desired`.
void read_input_manifest(const Field& document, Shared& shared, Desired& desired);

// Warns if the Secret is at hand and lacks one of `keys`.
void check_secret_keys(const Field& secret_ref, std::string_view keys, Scope& scope);
NodeMetadata read_node_metadata(const Field& pool, DiagnosticCollector& collector);

// The pools that `list` names, for the cluster or load balancer called `owner`. Adds them to `machines`.
std::vector<const PoolDefinition*> use_pools(const Field& list, Role use, const Field& owner,
                                             MachineCount& machines, Scope& scope);

// Gives the cluster machines of this pool. `balancer` is empty unless they are a load balancer's.
void add_pool(const PoolDefinition& definition, Role role, const std::string& balancer, ClusterSpec& cluster,
              Scope& scope);

}  // namespace repool::manifest
