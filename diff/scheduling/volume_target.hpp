// The node to which a group of local volumes is copied.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "diff/data/volume_groups.hpp"
#include "model/observed.hpp"

namespace repool::diff {

struct TargetQuery {
  const ClusterData& cluster;
  const Policy& policy;
  const std::set<std::string>& leaving;
  const std::vector<VolumeMove>& moves;  // Their pods count as being on their targets.
  Time now;
};

// Whether the scheduler would put all of the group's pods on this node.
bool fits_on(const TargetQuery& query, const VolumeGroup& group, const Node& node);

// The first of these nodes that fits, and has no volume at the group's paths; or null. Nodes with few local
// volumes come first, and those in `avoided` last.
const Node* choose_target(const TargetQuery& query, const VolumeGroup& group, std::vector<const Node*> nodes,
                          const std::set<std::string>& avoided);

}  // namespace repool::diff
