#include "apply/nodes/image_pulls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/scheduling/surge_rules.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/workloads/node_affinity.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

constexpr Duration longest_pull = 5min;
// Registries limit pulls, and the scheduler prefers a node that has the image.
constexpr std::size_t most_nodes_per_workload = 3;
// For the views to show a pod that was just created.
constexpr Duration pod_creation_time = 5s;

// The emptiest of the nodes that stay and that the pod may run on.
std::vector<const Node*> likely_nodes(const Pod& pod, const std::vector<Node>& nodes,
                                      const std::map<std::string_view, int>& pods_by_node) {
  std::vector<const Node*> found;
  for (const auto& node : nodes) {
    const auto& labels = node.metadata.labels;
    if (node.name != pod.node && node.readiness == Readiness::Ready && !node.unschedulable &&
        !diff::is_marked_outgoing(node) && matches(pod.needs.node_selector, labels) &&
        admits(pod.needs.node_affinity, node.name, labels) &&
        diff::untolerated_taint(pod.needs.tolerations, node.metadata.taints) == nullptr)
      found.push_back(&node);
  }
  std::ranges::stable_sort(found, {}, [&](const Node* node) {
    const auto count = pods_by_node.find(node->name);
    return count == pods_by_node.end() ? 0 : count->second;
  });
  found.resize(std::min(found.size(), most_nodes_per_workload));
  return found;
}

class ImagePulls {
 public:
  ImagePulls(Pass& pass, const DrainRound& round, DrainMemory& memory, Tasks& tasks)
      : pass_(pass), memory_(memory), tasks_(tasks) {
    for (const auto& pod : round.workloads().pods) {
      if (pod.labels.contains(keys::image_pull)) {
        pods_[pod.name] = &pod;
      } else {
        ++pods_by_node_[pod.node];
      }
    }
  }

  // Returns whether any goes on.
  bool advance(const Pod& source, const std::vector<Node>& nodes) {
    auto& [sources, pulls] = memory_.image_pulls[source.owner->uid];
    if (sources.insert(source.node).second) {
      for (const auto* node : likely_nodes(source, nodes, pods_by_node_)) pulls[node->name];
    }
    bool goes_on = false;
    for (auto& [node, pull] : pulls) goes_on |= !pull.is_over && advance(source, node, pull);
    return goes_on;
  }

 private:
  bool advance(const Pod& source, const std::string& node, DrainMemory::ImagePull& pull) {
    const auto name = "repool-pull-" + sha256(source.owner->uid + "/" + node).substr(0, 16);
    if (const auto found = pods_.find(name); found != pods_.end()) {
      const Pod& pod = *found->second;
      const Time deadline = pod.created + longest_pull;
      pull.is_over = pod.phase != PodPhase::Pending || !pod.fault.empty() || pass_.now() >= deadline;
      if (pull.is_over) tasks_.emplace_back([&pass = pass_, &pod] { pass.api().delete_image_pull(pod); });
      pass_.observe_again_by(pull.is_over ? pass_.now() : deadline);
      return true;
    }
    if (!pull.started) {
      pull.started = pass_.now();
      tasks_.emplace_back([&pass = pass_, &source, name, &node, &pull] {
        pull.is_over = !pass.api().start_image_pull(source, name, node, longest_pull);
        pass.observe_again();
      });
      return true;
    }
    pull.is_over = pass_.now() >= *pull.started + pod_creation_time;
    pass_.observe_again_by(*pull.started + pod_creation_time);
    return !pull.is_over;
  }

  Pass& pass_;
  DrainMemory& memory_;
  Tasks& tasks_;
  std::map<std::string_view, const Pod*> pods_;
  std::map<std::string_view, int> pods_by_node_;
};

}  // namespace

std::optional<Wait> pull_images_for(Pass& pass, const DrainRound& round, const Node& node,
                                    const std::vector<Node>& nodes, const Policy& policy, DrainMemory& memory,
                                    Tasks& tasks) {
  const diff::SurgeRules rules(round.workloads(), policy.drain);
  ImagePulls pulls(pass, round, memory, tasks);
  std::set<std::string> awaited;
  for (const auto& pod : round.workloads().pods) {
    const auto* group = pod.node == node.name && pod.ready ? round.replicas().group_of(pod) : nullptr;
    if (group == nullptr || awaited.contains(group->name)) continue;
    const bool is_gated =
        std::ranges::any_of(policy.gates, [&](const Gate& gate) { return covers(gate, pod); });
    // A replacement that starts first pulls while the old pod serves.
    if (rules.obstacle({pod, group->controller, round.replicas().budgets_of(pod), &node, is_gated}).empty())
      continue;
    if (pulls.advance(pod, nodes)) awaited.insert(group->name);
  }
  if (awaited.empty()) return std::nullopt;
  return Wait{node.name, wait_reasons::pulling_images,
              fmt::format("node {} waits while other nodes pull the images of its pods", node.name)};
}

}  // namespace repool::apply
