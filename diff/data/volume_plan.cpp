#include "diff/data/volume_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::diff {
namespace {

std::string object_of(const std::string& volume) { return "PersistentVolume " + volume; }

}  // namespace

VolumePlan::VolumePlan(const ClusterData& cluster, const Policy& policy, const LeavingNode& node)
    : cluster_(cluster), policy_(policy), node_(node) {
  const auto found = std::ranges::find(cluster.nodes, node.name, &Node::name);
  if (!node.moves_volumes) return;
  const auto cover = [&](const std::string& volume, const std::string& path) {
    covered_.insert(object_of(volume));
    covers_data_disk_ |= is_within(path, data_disk_path);
  };
  if (found != cluster.nodes.end()) groups_ = volume_groups(cluster, policy, *found);
  for (auto& group : groups_) {
    if (group.obstacle.empty() && node.silent) group.obstacle = "the host does not answer";
    if (!group.obstacle.empty()) continue;
    for (const auto* volume : group.volumes) cover(volume->name, volume->path);
  }
  for (const auto& record : cluster.volumes) {
    if (!record.move || (record.move->source.node != node.name && record.move->target.node != node.name))
      continue;
    covered_.insert(object_of(record.name));
    // Once its claim is deleted, the volume is a retained one.
    const bool holds_volumes = record.move->action == VolumeAction::Recreate;
    for (const auto& volume : record.move->volumes) {
      if (holds_volumes) covered_.insert(object_of(volume.name));
      covers_data_disk_ |= is_within(volume.path, data_disk_path);
    }
  }
}

bool VolumePlan::covers(const LocalData& data) const {
  return data.kind == LocalData::Kind::DataDisk ? covers_data_disk_ : covered_.contains(data.object);
}

std::string VolumePlan::advice(const std::vector<LocalData>& lost) const {
  const auto is_lost = [&](const PersistentVolume& volume) {
    return std::ranges::count(lost, object_of(volume.name), &LocalData::object) > 0;
  };
  std::string text;
  for (const auto& group : groups_) {
    if (!group.obstacle.empty() &&
        std::ranges::any_of(group.volumes, [&](const auto* volume) { return is_lost(*volume); }))
      text += fmt::format(" `localVolumes` cannot be followed: {}.", group.obstacle);
  }
  const auto lacks_rule = [&](const PersistentVolume& volume) {
    return volume.state == PersistentVolume::State::Bound && !volume.path.empty() && is_lost(volume) &&
           rule_for(policy_, volume) == nullptr;
  };
  if (!node_.dead && !node_.unseen && std::ranges::any_of(cluster_.volumes, lacks_rule)) {
    text +=
        " Or select the claims in the policy's `localVolumes`: `action: Move` copies a volume to a new node, "
        "and `action: Recreate` gives a replica an empty one.";
  }
  return text;
}

std::vector<Risk> VolumePlan::notices() const {
  std::vector<Risk> risks;
  for (const auto& group : groups_) {
    if (!group.obstacle.empty()) continue;
    std::vector<std::string> claims;
    std::set<std::string> objects;
    for (const auto* volume : group.volumes) {
      claims.push_back(fmt::format("{} (capacity {})", volume->claim, printable(volume->capacity)));
      objects.insert({object_of(volume->name), "PersistentVolumeClaim " + volume->claim});
    }
    const auto* fate = group.rule->action == VolumeAction::Recreate
                           ? "is deleted, and its pod starts with an empty volume on another node"
                       : group.pods.empty()
                           ? "is copied to another node"
                           : "is copied to another node, and its pods are down for the last changes";
    risks.push_back(
        {.name = risk_name("VolumeMove"),
         .severity = Severity::Warning,
         .message = fmt::format("the data of {} {} on node {} {}.", claims.size() == 1 ? "claim" : "claims",
                                list_some(claims, 10), node_.name, fate),
         .objects = {objects.begin(), objects.end()},
         .nodes = {node_.name}});
  }
  return risks;
}

}  // namespace repool::diff
