// Takes a canary from stage to stage, by what its checks, its nodes and its workloads show.
#pragma once

#include <optional>
#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/ports/cluster.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"

namespace repool::apply {

struct CanaryEvidence {
  const ClusterPlan& plan;
  const ClusterObservation& seen;
  const Policy& policy;
  // Of the steps that were last taken. Null if this run has taken none yet.
  const std::vector<Wait>* step_waits;
};

// For a canary that is under way. It goes at most one stage on. Returns what a workload keeps it waiting for.
std::optional<Wait> judge_canary(const CanaryEvidence& evidence, Cluster& api, DrainMemory& memory,
                                 CanaryRecord& canary);

}  // namespace repool::apply
