#include "diff/scheduling/volume_target.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "diff/scheduling/placement.hpp"
#include "diff/scheduling/simulator.hpp"

namespace repool::diff {
namespace {

bool is_heading_for_target(const VolumeMove& move) {
  return move.action == VolumeAction::Move && move.stage != MoveStage::Undoing &&
         move.stage != MoveStage::Failed;
}

bool is_in(const VolumeGroup& group, const Pod& pod) {
  return std::ranges::count(group.pods, pod.uid, &Pod::uid) > 0;
}

// The group's pods, as Pending pods that only this node suits, and the pods that take room before them.
std::vector<Pod> pods_for_trial(const TargetQuery& query, const VolumeGroup& group, const Node& node) {
  std::vector<Pod> pods;
  for (auto pod : query.cluster.workloads.pods) {
    if (is_in(group, pod)) {
      if (!is_replica(pod) || pod.terminates_at) continue;
      pod.node.clear();
      pod.claims.clear();
      // The pods that it has to run beside may be yet to move, or be in the group.
      std::erase_if(pod.needs.affinity, [&](const PodTerm& term) {
        return std::ranges::any_of(query.cluster.workloads.pods, [&](const Pod& other) {
          return query.leaving.contains(other.node) && term.selector && matches(*term.selector, other.labels);
        });
      });
      pods.push_back(std::move(pod));
      continue;
    }
    for (const auto& move : query.moves) {
      const auto is_its_volume = [&](const MovedVolume& volume) { return uses_claim(pod, volume.claim); };
      if (is_heading_for_target(move) && std::ranges::any_of(move.volumes, is_its_volume))
        pod.node = move.target.node;
    }
    if (pod.node == node.name || (!pod.node.empty() && !query.leaving.contains(pod.node)))
      pods.push_back(std::move(pod));
  }
  return pods;
}

// Such as a network volume of one zone.
bool suits_other_volumes(const TargetQuery& query, const VolumeGroup& group, const Node& node) {
  return std::ranges::all_of(query.cluster.volumes, [&](const PersistentVolume& volume) {
    const auto uses_it = [&](const Pod* pod) {
      return uses_claim(*pod, volume.claim) &&
             std::ranges::count(pod->ephemeral_claims, volume.claim.substr(pod->ns.size() + 1)) == 0;
    };
    return volume.state != PersistentVolume::State::Bound || std::ranges::count(group.volumes, &volume) > 0 ||
           std::ranges::none_of(group.pods, uses_it) ||
           admits(volume.affinity, node.name, node.metadata.labels);
  });
}

bool has_taint_effect(const Node& node, const char* effect) {
  return std::ranges::count(node.metadata.taints, std::string_view(effect), &Taint::effect) > 0;
}

}  // namespace

bool fits_on(const TargetQuery& query, const VolumeGroup& group, const Node& node) {
  if (!suits_other_volumes(query, group, node)) return false;
  ClusterObservation trial{.at = query.now, .nodes = query.cluster.nodes, .contents = Contents{}};
  trial.contents->workloads.pods = pods_for_trial(query, group, node);
  const ClusterSnapshot snapshot(trial, query.policy, query.leaving, {});
  // The others stay candidates, since a topology spread counts them, but have no room.
  auto candidates = present_candidates(snapshot);
  for (auto& candidate : candidates) {
    if (candidate.name != node.name) candidate.allocatable = Resources{};
  }
  const Simulation simulation(snapshot, candidates);
  return std::ranges::none_of(simulation.outcomes,
                              [](const BatchResult& outcome) { return outcome.fit_error.has_value(); });
}

const Node* choose_target(const TargetQuery& query, const VolumeGroup& group, std::vector<const Node*> nodes,
                          const std::set<std::string>& avoided) {
  std::map<const Node*, int> counts;
  const NodesByLabel by_label(query.cluster.nodes);
  for (const auto& volume : query.cluster.volumes) {
    if (volume.path.empty() || volume.affinity.empty()) continue;
    for (const auto* node : by_label.admitted_by(volume.affinity)) ++counts[node];
  }
  std::ranges::stable_sort(nodes, {}, [&](const Node* node) {
    return std::tuple(avoided.contains(node->name), has_taint_effect(*node, "PreferNoSchedule"),
                      counts[node]);
  });
  const bool has_replicas = std::ranges::any_of(group.pods, [](const Pod* pod) { return is_replica(*pod); });
  const auto found = std::ranges::find_if(nodes, [&](const Node* node) {
    const auto is_taken = [&](const PersistentVolume* volume) {
      return is_path_taken(query.cluster.volumes, *node, volume->path);
    };
    // Nothing shows what the next pod of an unused claim tolerates.
    if (!has_replicas && (has_taint_effect(*node, "NoSchedule") || has_taint_effect(*node, "NoExecute")))
      return false;
    return std::ranges::none_of(group.volumes, is_taken) && fits_on(query, group, *node);
  });
  return found == nodes.end() ? nullptr : *found;
}

}  // namespace repool::diff
