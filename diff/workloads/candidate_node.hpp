// What the scheduler knows of a node, which may not exist yet.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/scheduling.hpp"

namespace repool::diff {

// A node that takes pods once the rollout is over.
struct CandidateNode {
  std::string name;
  std::string pool;  // Empty if it is not ours.
  StringMap labels;
  std::vector<Taint> taints;
  std::optional<Resources> allocatable;  // Nothing if that is not known.
  bool planned = false;                  // It has no Node yet, so none of its DaemonSets' pods either.
  std::set<std::string> unknown_labels;  // The keys that it may or may not get.
  std::vector<Taint> soft_taints;        // Those with PreferNoSchedule.
};

}  // namespace repool::diff
