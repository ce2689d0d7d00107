// Starts and undoes surges. All that a later run needs is on the pod.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// For a task. `mutex` guards the memory.
void start_surge(Pass& pass, const Pod& pod, const ReplicaGroup& group, DrainMemory& memory,
                 std::mutex& mutex);
void undo_surge(Pass& pass, const Pod& pod, DrainMemory& memory, std::mutex& mutex);

// Also those that this run has just taken out of their ReplicaSets, whatever the view shows.
std::vector<Pod> surging_pods(const Workloads& workloads, const DrainMemory& memory, Time now);
// Whether an undo has just been tried.
bool is_being_undone(const Pod& pod, const DrainMemory& memory, Time now);
// Its replacement has a fault, or has not become Ready within the drain timeout.
bool has_failed(const Pod& surging, const Replicas& replicas, const DrainPolicy& policy, Time now);

}  // namespace repool::apply
