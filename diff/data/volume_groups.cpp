#include "diff/data/volume_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/data/data_markers.hpp"
#include "diff/data/volume_nodes.hpp"
#include "diff/index/controller_index.hpp"
#include "diff/workloads/node_affinity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::string namespace_of(const PersistentVolume& volume) {
  return volume.claim.substr(0, volume.claim.find('/'));
}

std::string volume_obstacle(const ClusterData& cluster, const PersistentVolume& volume, const Node& node) {
  const auto name = "PersistentVolume " + volume.name;
  if (volume.source == PersistentVolume::Source::Driver) {
    return fmt::format(
        "{} belongs to {}, and only `local` and `hostPath` volumes are supported", name,
        volume.driver.empty() ? "a volume plugin" : "the CSI driver " + printable(volume.driver));
  }
  // It would offer the folder on either node to another claim.
  if (volume.provisioner.starts_with("local-volume-provisioner"))
    return name + " belongs to the local static provisioner";
  if (volume.is_block) return name + " is a block device";
  if (!is_pinned_to(volume.affinity, node))
    return fmt::format("the node affinity of {} does not name one node", name);
  if (!is_safe_volume_path(volume.path))
    return fmt::format("the path {} of {} is a system folder, or is not plain text", printable(volume.path),
                       name);
  if (is_path_taken(cluster.volumes, node, volume.path, volume.name))
    return fmt::format("{} shares its folder with another volume", name);
  return "";
}

std::string pod_obstacle(const Pod& pod, const Node& node) {
  const auto name = "pod " + full_name(pod);
  if (stays_on_node(pod)) return name + " is never evicted";
  if (is_pinned_to(affinity_of(pod.needs.node_selector, pod.needs.node_affinity), node))
    return name + " is pinned to the node";
  return tolerates(pod.needs.tolerations, cordon_taint()) ? name + " tolerates a cordon" : "";
}

// The second could be evicted only once the first is back, which waits for the second to end.
std::string replicas_obstacle(const VolumeGroup& group, const Node& node) {
  std::set<std::string> owners;
  for (const auto* pod : group.pods) {
    if (is_replica(*pod) && pod->node == node.name && !pod->terminates_at &&
        !owners.insert(pod->owner->uid).second)
      return fmt::format("several replicas of {} {}/{} share a claim", pod->owner->kind, pod->ns,
                         pod->owner->name);
  }
  return "";
}

std::string recreate_obstacle(const ClusterData& cluster, const Policy& policy, const VolumeGroup& group) {
  if (group.pods.size() != 1) return "`Recreate` needs a claim that exactly one pod uses";
  const Pod& pod = *group.pods.front();
  const ControllerIndex controllers(cluster.workloads.controllers);
  const auto* controller = controllers.controller_of(pod);
  const auto is_from_template = [&](const PersistentVolume* volume) {
    return volume->claim.ends_with("-" + pod.name);
  };
  if (controller == nullptr || controller->kind != "StatefulSet" ||
      !std::ranges::all_of(group.volumes, is_from_template))
    return "`Recreate` needs a claim from a StatefulSet's volumeClaimTemplates";
  if (controller->replicas < 2)
    return fmt::format("pod {} has no other replica to get its data from", full_name(pod));
  const auto guards_pod = [&](const Gate& gate) { return gate.settled && covers(gate, pod); };
  return std::ranges::any_of(policy.gates, guards_pod)
             ? ""
             : fmt::format("`Recreate` needs a gate with `settled` for pod {}", full_name(pod));
}

std::string group_obstacle(const ClusterData& cluster, const Policy& policy, const VolumeGroup& group,
                           const Node& node) {
  for (const auto* volume : group.volumes) {
    const auto* rule = rule_for(policy, *volume);
    if (rule == nullptr || rule->action != group.rule->action)
      return fmt::format("the same pod uses claim {}, which has {}", volume->claim,
                         rule == nullptr ? "no rule" : "another action");
    if (auto obstacle = volume_obstacle(cluster, *volume, node); !obstacle.empty()) return obstacle;
  }
  for (const auto* pod : group.pods) {
    if (auto obstacle = pod_obstacle(*pod, node); !obstacle.empty()) return obstacle;
  }
  return group.rule->action == VolumeAction::Recreate ? recreate_obstacle(cluster, policy, group)
                                                      : replicas_obstacle(group, node);
}

// Unused claims of a namespace stay together, since a workload that is scaled to zero may need them so.
bool belong_together(const VolumeGroup& one, const VolumeGroup& other) {
  if (one.pods.empty() && other.pods.empty())
    return one.rule == other.rule &&
           namespace_of(*one.volumes.front()) == namespace_of(*other.volumes.front());
  return std::ranges::find_first_of(one.pods, other.pods) != one.pods.end();
}

void absorb(VolumeGroup& group, const VolumeGroup& other) {
  group.volumes.insert(group.volumes.end(), other.volumes.begin(), other.volumes.end());
  std::ranges::sort(group.volumes, {}, &PersistentVolume::name);
  for (const auto* pod : other.pods) {
    if (std::ranges::count(group.pods, pod) == 0) group.pods.push_back(pod);
  }
  if (group.rule == nullptr || (other.rule != nullptr && other.rule < group.rule)) group.rule = other.rule;
}

bool is_ephemeral(const VolumeGroup& single) {
  return std::ranges::any_of(single.pods, [&](const Pod* pod) {
    return std::ranges::any_of(pod->ephemeral_claims, [&](const std::string& claim) {
      return pod->ns + "/" + claim == single.volumes.front()->claim;
    });
  });
}

}  // namespace

const VolumeRule* rule_for(const Policy& policy, const PersistentVolume& volume) {
  if (volume.state != PersistentVolume::State::Bound) return nullptr;
  for (const auto& rule : policy.local_volumes) {
    if (!rule.ns.empty() && rule.ns != namespace_of(volume)) continue;
    if (rule.selector.empty()) return &rule;
    // A later rule may have another action.
    if (!volume.claim_labels) return nullptr;
    if (matches(rule.selector, *volume.claim_labels)) return &rule;
  }
  return nullptr;
}

bool uses_claim(const Pod& pod, const std::string& claim) {
  return pod.phase != PodPhase::Finished &&
         std::ranges::any_of(pod.claims, [&](const std::string& own) { return pod.ns + "/" + own == claim; });
}

bool is_path_taken(const std::vector<PersistentVolume>& volumes, const Node& node, const std::string& path,
                   const std::string& except) {
  const auto is_in_the_way = [&](const MovedVolume& moved) {
    return moved.name != except && paths_overlap(moved.path, path);
  };
  return std::ranges::any_of(volumes, [&](const PersistentVolume& volume) {
    if (const auto& move = volume.move) {
      return (move->source.node == node.name || move->target.node == node.name) &&
             std::ranges::any_of(move->volumes, is_in_the_way);
    }
    return volume.name != except && !volume.path.empty() && paths_overlap(volume.path, path) &&
           admits(volume.affinity, node.name, node.metadata.labels);
  });
}

std::vector<VolumeGroup> volume_groups(const ClusterData& cluster, const Policy& policy, const Node& node) {
  std::vector<VolumeGroup> groups;
  if (policy.local_volumes.empty()) return groups;
  const auto ephemeral = marked_ephemeral_claims(node);
  for (const auto& volume : cluster.volumes) {
    if (volume.state != PersistentVolume::State::Bound || ephemeral.contains(volume.claim) ||
        !admits(volume.affinity, node.name, node.metadata.labels) || !is_stored_on_nodes(volume))
      continue;
    VolumeGroup group{.volumes = {&volume}, .rule = rule_for(policy, volume)};
    for (const auto& pod : cluster.workloads.pods) {
      if (uses_claim(pod, volume.claim)) group.pods.push_back(&pod);
    }
    if (is_ephemeral(group)) continue;
    std::erase_if(groups, [&](const VolumeGroup& other) {
      if (!belong_together(group, other)) return false;
      absorb(group, other);
      return true;
    });
    groups.push_back(std::move(group));
  }
  std::erase_if(groups, [](const VolumeGroup& group) { return group.rule == nullptr; });
  for (auto& group : groups) group.obstacle = group_obstacle(cluster, policy, group, node);
  return groups;
}

}  // namespace repool::diff
