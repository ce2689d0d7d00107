// The workloads that a rollout has moved. It is not over while one of them is down (S37).
#pragma once

#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/ports/cluster.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"

namespace repool::apply {

// A rollout that begins forgets the last one's. A drain that is called off adds its own, since its baseline
// is about to go.
void update_moved_workloads(const ClusterRecord* earlier, const ClusterPlan& plan,
                            const std::vector<Node>& nodes, ClusterRecord& record);

// For a rollout that has no step left. Nothing if all of `memory.moved` serve.
std::optional<Wait> moved_workloads_wait(Cluster& api, const std::vector<Node>& nodes, DrainMemory& memory,
                                         const DrainPolicy& policy);

}  // namespace repool::apply
