// Machines: what they are made of, and how repool knows its own.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "model/time.hpp"

namespace repool {

enum class Role { Control, Compute, LoadBalancer };

// "control", "compute" or "loadbalancer"
std::string to_string(Role role);
std::optional<Role> parse_role(std::string_view text);

// All of a pool that cannot change under one name. Defaults are filled in, so that spelling one out is no
// change.
struct MachineSpec {
  std::string provider;
  std::string provider_type;
  std::string region;
  std::string zone;
  std::string external_network;
  std::string server_type;
  std::string image;
  int storage_disk_gb = 0;  // Always 0 but for a compute node.
  int cpu_count = 0;
  int memory_gb = 0;
  int gpu_count = 0;
  std::string gpu_type;
  bool spot = false;
  std::string endpoint;  // Of a static host.
  bool operator==(const MachineSpec&) const = default;
};

// The ownership labels of a machine. They are set in the call that creates it and never change.
struct MachineIdentity {
  std::string name;  // Also the name of its Node.
  std::string cluster;
  Role role = Role::Compute;
  std::string pool;
  int ordinal = 0;  // From 1.
  std::string spec_hash;
  std::string balancer;  // The load balancer that it belongs to, if that is its role.
  bool operator==(const MachineIdentity&) const = default;
};

// What tells one of a cluster's pools from the others: its role, its load balancer and its name.
using PoolKey = std::tuple<Role, std::string_view, std::string_view>;
inline PoolKey pool_key(const MachineIdentity& node) { return {node.role, node.balancer, node.pool}; }

struct Machine {
  std::string id;  // The provider's own. Never the same for two machines, even of one name.
  MachineIdentity identity;
  Time created;
  bool running = true;
  bool booting = false;  // Only from `create`: its host does not answer yet.
};

// Throws if a change that has waited its turn at a provider is no longer allowed. Any thread may call it.
using Recheck = std::function<void()>;

// How long a new cloud server may be silent before that is worth a warning.
inline constexpr Duration boot_span = 5min;

// A node's name is CLUSTER-POOL-HASH-ORDINAL, and has to fit in a host name.
inline constexpr std::size_t name_hash_length = 6;
inline constexpr std::size_t longest_cluster_and_pool =
    63 - name_hash_length - std::string_view("---255").size();

}  // namespace repool
