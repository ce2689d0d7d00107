// Which local volumes of a node the policy has moved or recreated, and why others cannot be.
#pragma once

#include <string>
#include <vector>

#include "diff/data/local_data.hpp"
#include "model/policy.hpp"

namespace repool::diff {

// Volumes that have to be on one node, since pods use them together. It points into the ClusterData and the
// policy.
struct VolumeGroup {
  std::vector<const PersistentVolume*> volumes;  // By name.
  std::vector<const Pod*> pods;                  // Those that have not finished, wherever they are.
  const VolumeRule* rule = nullptr;              // The first that selects one of its claims.
  std::string obstacle;                          // Why the rule cannot be followed. Empty if it can.
};

// The first that selects its claim, or null.
const VolumeRule* rule_for(const Policy& policy, const PersistentVolume& volume);

// The groups on this node that have a rule.
std::vector<VolumeGroup> volume_groups(const ClusterData& cluster, const Policy& policy, const Node& node);

// Whether the pod has not finished, and uses the claim "namespace/name".
bool uses_claim(const Pod& pod, const std::string& claim);

// Whether a volume at this path on the node would share files with another volume, or with a move. The
// volume of that name, and its own move, do not count.
bool is_path_taken(const std::vector<PersistentVolume>& volumes, const Node& node, const std::string& path,
                   const std::string& except = "");

}  // namespace repool::diff
