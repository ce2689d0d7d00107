#include "diff/scheduling/blocking_nodes.hpp"

#include <algorithm>
#include <map>

#include "diff/data/volume_nodes.hpp"
#include "diff/scheduling/topology_spread.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/workloads/node_affinity.hpp"

namespace repool::diff {
namespace {

// The scheduler names the spread only for nodes that have room for the pod.
bool is_pending_for_spread(const Pod& pod) {
  return pod.unschedulable && pod.fault.find("topology spread") != std::string::npos;
}

bool lowers_minimum(const SpreadConstraint& constraint, const Node& node, const Pod& pod,
                    const std::vector<Node>& nodes, const Workloads& workloads) {
  const SpreadScope scope(constraint, pod.needs);
  const auto counts = [&](const Node& one) {
    return scope.has(one.name, one.metadata.labels, one.metadata.taints);
  };
  if (!constraint.selector || !counts(node)) return false;
  std::map<std::string_view, int> by_node;
  for (const auto& other : workloads.pods) {
    if (other.ns == pod.ns && !other.terminates_at && other.phase != PodPhase::Finished &&
        matches(*constraint.selector, other.labels))
      ++by_node[other.node];
  }
  const auto is_lowest_without = [&](const auto& goes) {
    std::map<std::string_view, int> staying;
    for (const auto& other : nodes) {
      if (other.name != node.name && (is_locked(other) || !goes(other)) && counts(other))
        staying[other.metadata.labels.at(constraint.topology_key)] += by_node[other.name];
    }
    const auto has_more = [&](const auto& domain) { return domain.second > by_node[node.name]; };
    return !staying.contains(node.metadata.labels.at(constraint.topology_key)) &&
           std::ssize(staying) >= constraint.min_domains && std::ranges::all_of(staying, has_more);
  };
  // Outgoing nodes that are still open may be full, or may be the only ones until a host has come back.
  return is_lowest_without(is_marked_outgoing) || is_lowest_without([](const Node& other) {
           return other.unschedulable && (is_marked_outgoing(other) || drain_started(other));
         });
}

}  // namespace

std::vector<const Pod*> pods_pending_for_spread(const Workloads& workloads) {
  std::vector<const Pod*> pods;
  for (const auto& pod : workloads.pods) {
    if (is_pending_for_spread(pod) && (pods.empty() || pods.back()->owner != pod.owner)) pods.push_back(&pod);
  }
  return pods;
}

bool skews_spread(const Node& node, const Pod& pod, const std::vector<Node>& nodes,
                  const Workloads& workloads) {
  return is_pending_for_spread(pod) &&
         std::ranges::any_of(pod.needs.spread, [&](const SpreadConstraint& constraint) {
           return lowers_minimum(constraint, node, pod, nodes, workloads);
         });
}

bool seeks_own_replicas(const Pod& pod) {
  return std::ranges::any_of(pod.needs.affinity, [&](const PodTerm& term) {
    return term.selector && matches(*term.selector, pod.labels);
  });
}

bool is_pending_for_own_kind(const Pod& pod) {
  return pod.unschedulable && pod.fault.find("pod affinity rules") != std::string::npos &&
         seeks_own_replicas(pod);
}

bool tolerates_cordon(const Pod& pod) { return tolerates(pod.needs.tolerations, cordon_taint()); }

bool is_pinned(const Pod& pod, const Node& node) {
  return is_pinned_to(affinity_of(pod.needs.node_selector, pod.needs.node_affinity), node);
}

}  // namespace repool::diff
