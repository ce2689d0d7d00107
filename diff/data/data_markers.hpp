// What is noted on a Node about its data, since the pods that show it are about to go.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/node.hpp"
#include "model/workload.hpp"

namespace repool::diff {

// For a drain: with the claims of its pods, and what those that can come back elsewhere have written to it.
// `nodes` are all of the cluster's.
Node with_data_marks(Node node, const std::vector<Node>& nodes, const Workloads& workloads);
// For a node that is down, whose pods Kubernetes or a person may delete at any time.
Node with_outage_marks(Node node, const std::vector<Pod>& pods);
// The gate has said yes for a pod on it.
Node marked_gate_passed(Node node, const std::string& gate);

// Each as "namespace/name".
std::set<std::string> marked_used_claims(const Node& node);
std::set<std::string> marked_ephemeral_claims(const Node& node);
// Each as a workload and a path. They outlast the drain, as the files do.
std::vector<std::pair<std::string, std::string>> marked_host_paths(const Node& node);
// It counts for as long as the node is cordoned.
bool has_passed_gate(const Node& node, const std::string& gate);

}  // namespace repool::diff
