#include "apply/drain/moved_workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

std::set<std::string_view> nodes_to_drain(const ClusterRecord& record) {
  std::set<std::string_view> names;
  for (const auto& node : record.nodes) {
    if (node.outgoing || node.service_due) names.insert(node.identity.name);
  }
  return names;
}

}  // namespace

void update_moved_workloads(const ClusterRecord* earlier, const ClusterPlan& plan,
                            const std::vector<Node>& nodes, ClusterRecord& record) {
  auto& moved = record.moved_workloads;
  if (!moved.empty() && earlier != nullptr &&
      !std::ranges::includes(nodes_to_drain(*earlier), nodes_to_drain(record)))
    moved.clear();
  for (const auto& step : plan.steps) {
    if (step.action() != Action::UpdateNode) continue;
    const auto node = std::ranges::find(nodes, step.node.name, &Node::name);
    if (node == nodes.end() || !diff::drain_started(*node)) continue;
    for (const auto& uid : whole_before_drain(*node)) note_moved(uid, moved);
  }
}

std::optional<Wait> moved_workloads_wait(Cluster& api, const std::vector<Node>& nodes, DrainMemory& memory,
                                         const DrainPolicy& policy) {
  if (memory.moved.empty()) return std::nullopt;
  const auto workloads = api.workloads();
  const Replicas replicas(workloads, nodes, memory, policy, api.now());
  const ReplicaGroup* awaited = nullptr;
  std::vector<std::string> down;
  for (const auto& uid : memory.moved) {
    const auto entry = replicas.groups().find(uid);
    if (entry == replicas.groups().end() || entry->second.down() == 0) continue;
    awaited = &entry->second;
    // A node that is open again may be all that a Pending pod needs.
    const bool may_find_room = awaited->unschedulable > 0 && awaited->just_down > 0;
    if (awaited->has_fault() && !may_find_room) down.push_back(describe_down(*awaited));
  }
  if (awaited == nullptr) return std::nullopt;
  if (down.empty())
    return Wait{"", wait_reasons::recovering, "the rollout waits " + until_recovered(*awaited)};
  std::ranges::sort(down);
  return Wait{"", wait_reasons::workload_down, "the rollout has left " + list_some(down, 10)};
}

}  // namespace repool::apply
