// The checks of a preflight. Each gives a risk the severity that it has before the policy accepts anything.
#pragma once

#include <string>
#include <vector>

#include "diff/workloads/snapshot.hpp"
#include "model/risk.hpp"

namespace repool::diff {

// Budgets, replicas, controllers, data in pods, grace periods, and gates that match nothing.
std::vector<Risk> workload_risks(const ClusterSnapshot& snapshot);

// Nodes, etcd, the API server's certificate, locks, and what could not be read.
std::vector<Risk> health_risks(const ClusterSnapshot& snapshot);

// One upgrade: within a minor release, or to the next. A patch that is not known is 0.
struct UpgradeEdge {
  Version from;
  Version to;
  bool from_any_patch = false;  // That minor release is only passed through, so its patch is not known.
  bool to_any_patch = false;
};

// As in ConditionalUpdate.
std::string name_of(const UpgradeEdge& upgrade_edge);
// Empty unless `to` is the newer. If there would be more than `most_upgrade_edges`, the last one spans the
// rest.
inline constexpr int most_upgrade_edges = 20;
std::vector<UpgradeEdge> upgrade_edges_between(const Version& from, const Version& to);

// The policy's known risks of this upgrade edge. They need no check of the cluster.
std::vector<Risk> known_risks(const Policy& policy, const UpgradeEdge& upgrade_edge);
// The APIs in use that this upgrade edge removes.
std::vector<Risk> removed_api_risks(const ClusterSnapshot& snapshot, const UpgradeEdge& upgrade_edge);
// By how many minor releases Kubernetes lets this kubelet be older than an API server.
inline int most_skew_of(const Version& kubelet) { return kubelet.minor >= 25 ? 3 : 2; }
// The kubelets of these nodes that are newer than the API server, or too old for it, once it runs this
// version.
std::vector<Risk> skew_risks(const std::vector<const Node*>& nodes, const Version& api_server);

}  // namespace repool::diff
