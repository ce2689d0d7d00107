// Each host's mesh peers and API servers. It does no I/O.
#pragma once

#include <string>
#include <vector>

#include "hosts/inventory/classify.hpp"

namespace repool::hosts {

// On every node's loopback.
inline constexpr int proxy_port = 7445;

struct MeshConfig {
  std::string ranges;                    // Its own address, and the cluster's ranges.
  std::vector<std::string> peers;        // "KEY ENDPOINT RANGE,RANGE"
  std::vector<std::string> api_servers;  // Mesh addresses.

  std::string digest() const;
};

// A machine is in the mesh from when it gets its key, which is the first step of its init or join.
MeshConfig mesh_config_of(const ClaimedHost& host, const std::vector<ClaimedHost>& members,
                          const HostContext& context);
// Whether it can be given its mesh config now, and has another.
bool is_mesh_outdated(const ClaimedHost& host, const std::vector<ClaimedHost>& members,
                      const HostContext& context);

// Empty unless repool routes the pods.
std::string own_pod_range(const ClaimedHost& host, const HostContext& context);

}  // namespace repool::hosts
