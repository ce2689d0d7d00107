// The pods that DaemonSets will put on nodes that do not exist yet.
#pragma once

#include <vector>

#include "diff/scheduling/candidate_index.hpp"

namespace repool::diff {

struct ExpectedDaemon {
  const Pod* like = nullptr;
  std::vector<std::size_t> candidates;
};

std::vector<ExpectedDaemon> expected_daemons(const ClusterSnapshot& snapshot,
                                             const CandidateIndex& candidates);

// Whether the DaemonSet of this pod may run on such a node, as far as its pods tell.
bool daemon_may_run(const Pod& pod, const StringMap& labels, const std::vector<Taint>& taints);

inline bool is_daemon(const Pod& pod) { return pod.owner && pod.owner->kind == "DaemonSet"; }

}  // namespace repool::diff
