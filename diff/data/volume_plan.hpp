// What the policy's `localVolumes` mean for the data on a node that is to go.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "diff/data/volume_groups.hpp"

namespace repool::diff {

// It points into its arguments.
class VolumePlan {
 public:
  VolumePlan(const ClusterData& cluster, const Policy& policy, const LeavingNode& node);

  // Whether the drain takes care of it. The last check before the machine's deletion sees whether it has.
  bool covers(const LocalData& data) const;
  // For data that it does not cover: why a rule cannot be followed, or that there could be a rule. Each is a
  // sentence with a blank before it.
  std::string advice(const std::vector<LocalData>& lost) const;
  // A VolumeMove for each group that it covers.
  std::vector<Risk> notices() const;

 private:
  const ClusterData& cluster_;
  const Policy& policy_;
  const LeavingNode& node_;
  std::vector<VolumeGroup> groups_;
  std::set<std::string> covered_;  // As in LocalData::object.
  bool covers_data_disk_ = false;
};

}  // namespace repool::diff
