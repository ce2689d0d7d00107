// How a cordoned Node can keep a pod from running on another.
#pragma once

#include <vector>

#include "model/workload.hpp"

namespace repool::diff {

// One of each workload.
std::vector<const Pod*> pods_pending_for_spread(const Workloads& workloads);
// The scheduler counts a cordoned node as a topology domain. Whether this one has fewer of the pod's kind
// than any domain that stays, and so keeps it Pending. `nodes` are all of the cluster's.
bool skews_spread(const Node& node, const Pod& pod, const std::vector<Node>& nodes,
                  const Workloads& workloads);

// It has to run beside the other replicas of its workload,
bool seeks_own_replicas(const Pod& pod);
// and cannot.
bool is_pending_for_own_kind(const Pod& pod);

bool tolerates_cordon(const Pod& pod);
// It can run nowhere else.
bool is_pinned(const Pod& pod, const Node& node);

}  // namespace repool::diff
