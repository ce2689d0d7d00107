// What rules a node out for a pod, whatever else runs there.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "diff/workloads/candidate_node.hpp"

namespace repool::diff {

struct NodeRules {
  Selector selector;
  std::vector<NodeTerm> affinity;
  std::vector<std::vector<NodeTerm>> volumes;  // The affinity of each that has one.
  std::vector<Toleration> tolerations;
  std::vector<std::string> resources;  // Those it requests, but for CPU and memory.
  std::string architecture;            // The one that it would rather stay on, if any.
  auto operator<=>(const NodeRules&) const = default;
};

// In the order in which they are tried.
enum class Fit { WrongLabels, WrongForVolume, Tainted, Doubtful, Certain };

Fit fit_of(const NodeRules& rules, const CandidateNode& candidate);
// What a candidate whose fit is Doubtful may or may not get, as "the label a/b" or "the resource
// nvidia.com/gpu".
std::string doubt_about(const NodeRules& rules, const CandidateNode& candidate);
// Whether the terms admit the candidate, or may once it has all its labels.
bool may_admit(const std::vector<NodeTerm>& terms, const CandidateNode& candidate);
// Kubernetes puts it on a cordoned node.
Taint cordon_taint();
bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);
// The first that keeps the pod out, or null.
const Taint* untolerated_taint(const std::vector<Toleration>& tolerations, const std::vector<Taint>& taints);
// Those that the rules look at, with `node_name_field` if they look at the node's name.
std::set<std::string> label_keys_of(const NodeRules& rules);
// Empty if it is not known.
std::string architecture_of(const StringMap& labels);

inline constexpr const char* node_name_field = "metadata.name";

}  // namespace repool::diff
