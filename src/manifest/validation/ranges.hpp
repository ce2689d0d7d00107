// The rules of a cluster's three IPv4 ranges: the manifest's `network`, and the policy's for pods and
// Services.
#pragma once

#include <optional>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/desired.hpp"
#include "model/ipv4.hpp"
#include "model/settings.hpp"

namespace repool::manifest {

// How many machines something has. Unknown once any part of it is faulty.
struct MachineCount {
  int fewest = 0;
  int most = 0;
  bool known = true;
};

// What is kept of a cluster until its policy has been read.
struct ClusterNetwork {
  Field field;
  std::optional<Ipv4Range> range;
  MachineCount nodes;
};

// Nothing if it is absent or faulty.
std::optional<Ipv4Range> read_range(const Field& field, DiagnosticCollector& collector);
// From a policy's `spec`. A range that is faulty comes back empty.
PodNetwork read_pod_network(const Field& spec, DiagnosticCollector& collector);
// From a policy's `firewall`.
FirewallSources read_firewall(const Field& field, DiagnosticCollector& collector);
void check_ranges(const ClusterSpec& cluster, const ClusterNetwork& mesh, DiagnosticCollector& collector);

}  // namespace repool::manifest
