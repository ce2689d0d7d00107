// What the manifests ask for, with references resolved, defaults filled in and every list sorted.
// Two inputs that mean the same give equal values.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/policy.hpp"
#include "model/version.hpp"

namespace repool {

// One cluster's use of a dynamic pool in one role.
struct Pool {
  std::string name;
  Role role = Role::Compute;
  MachineSpec machine;
  std::string template_revision;  // Empty if the provider names none.
  int min_count = 0;              // Both are `count`, unless the pool is autoscaled.
  int max_count = 0;
  NodeMetadata metadata;
  bool operator==(const Pool&) const = default;
};

struct ClusterSpec {
  std::string name;
  std::string manifest;  // The InputManifest's metadata.name.
  Version version;
  std::string network;
  std::vector<Pool> pools;  // Control before compute, then by name.
  std::vector<std::string> static_pools;
  std::vector<std::string> load_balancers;
  Policy policy;
  bool operator==(const ClusterSpec&) const = default;
};

struct Desired {
  std::set<std::string> manifests;
  std::vector<ClusterSpec> clusters;
  std::set<std::string> pool_names;  // All that are defined, used or not.
  std::set<std::string> allow_destroy;
  bool operator==(const Desired&) const = default;
};

}  // namespace repool
