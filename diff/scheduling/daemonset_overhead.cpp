#include "diff/scheduling/daemonset_overhead.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <unordered_set>

namespace repool::diff {
namespace {

struct SeenDaemon {
  const Pod* sample = nullptr;
  std::unordered_set<const Node*> nodes;
  std::set<std::string_view> pools;
};

// In a DaemonSet's pods its node affinity is replaced by the node's name, so it shows only in where they are
// not.
bool has_hidden_affinity(const ClusterSnapshot& snapshot, const SeenDaemon& daemon) {
  return std::ranges::any_of(snapshot.observation.nodes, [&](const Node& node) {
    return node.readiness == Readiness::Ready && !daemon.nodes.contains(&node) &&
           daemon_may_run(*daemon.sample, node.metadata.labels, node.metadata.taints);
  });
}

}  // namespace

bool daemon_may_run(const Pod& pod, const StringMap& labels, const std::vector<Taint>& taints) {
  return matches(pod.needs.node_selector, labels) &&
         untolerated_taint(pod.needs.tolerations, taints) == nullptr;
}

std::vector<ExpectedDaemon> expected_daemons(const ClusterSnapshot& snapshot,
                                             const CandidateIndex& candidates) {
  std::vector<std::size_t> planned;
  for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
    if (candidates[candidate].planned) planned.push_back(candidate);
  }
  if (planned.empty()) return {};

  std::map<std::pair<std::string_view, std::string_view>, SeenDaemon> daemons;
  for (const auto& pod : snapshot.workloads.pods) {
    const auto* node = is_daemon(pod) ? snapshot.node_info_of(pod).node : nullptr;
    if (node == nullptr) continue;
    auto& daemon = daemons[{pod.ns, pod.owner->name}];
    if (daemon.sample == nullptr || daemon.sample->terminates_at) daemon.sample = &pod;
    daemon.nodes.insert(node);
    if (const auto pool = node->metadata.labels.find(keys::pool); pool != node->metadata.labels.end())
      daemon.pools.insert(pool->second);
  }
  std::vector<ExpectedDaemon> expected;
  for (const auto& entry : daemons) {
    const auto& daemon = entry.second;
    if (daemon.sample->terminates_at) continue;
    const bool choosy = has_hidden_affinity(snapshot, daemon);
    expected.push_back({daemon.sample});
    std::ranges::copy_if(planned, std::back_inserter(expected.back().candidates), [&](std::size_t index) {
      const auto& candidate = candidates[index];
      return (!choosy || daemon.pools.contains(candidate.pool)) &&
             daemon_may_run(*daemon.sample, candidate.labels, candidate.taints);
    });
  }
  return expected;
}

}  // namespace repool::diff
