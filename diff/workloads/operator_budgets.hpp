// What an operator does about a PodDisruptionBudget that allows no eviction.
#pragma once

#include <string>

#include "diff/workloads/snapshot.hpp"

namespace repool::diff {

// A pod's owner that Kubernetes itself does not have.
bool is_operators_kind(const Owner& owner);

// How an operator may get the pod past the budget, as a sentence. Empty if none is known to.
std::string operators_way_past(const ClusterSnapshot& snapshot, const Budget& budget, const Pod& pod);
// The fix, where the pod's operator is known never to lift the budget. Else empty.
std::string operators_fix(const ClusterSnapshot& snapshot, const Pod& pod);

}  // namespace repool::diff
