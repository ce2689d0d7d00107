// Whether the nodes that the manifest wants can take the pods of those that it does not.
#pragma once

#include <vector>

#include "diff/steps/phases.hpp"
#include "model/wait.hpp"

namespace repool::diff {

struct Capacity {
  bool full = true;
  // For the Ready nodes that keep it from being so. Other causes have a step or a wait of their own.
  std::vector<Wait> waits;
};

// Every wanted node has to be there and Healthy, and a new one able to run pods. A node that is locked or
// cordoned holds up nothing but itself, unless it was made to replace the outgoing nodes or leaves their pods
// no node at all. Nodes that only a later phase than `phase` creates are not expected yet.
Capacity capacity_for(const Inventory& inventory, const RolloutPhases& phases, const RolloutPhase& phase);

}  // namespace repool::diff
