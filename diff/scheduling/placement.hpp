// Whether the pods that a rollout evicts will have somewhere to go.
#pragma once

#include <vector>

#include "diff/state/inventory.hpp"
#include "diff/workloads/candidate_node.hpp"
#include "diff/workloads/snapshot.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// Of any cluster: its nodes that are open to pods and are not leaving.
std::vector<CandidateNode> present_candidates(const ClusterSnapshot& snapshot);
// Of ours: those, as they will be labelled and tainted, and the nodes that the steps create.
std::vector<CandidateNode> future_candidates(const ClusterSnapshot& snapshot, const Inventory& inventory,
                                             const std::vector<Step>& steps);

// NowhereToGo, PlacementUnknown and ArchitectureChange. The pods of locked nodes are placed last.
std::vector<Risk> placement_risks(const ClusterSnapshot& snapshot,
                                  const std::vector<CandidateNode>& candidates);

}  // namespace repool::diff
