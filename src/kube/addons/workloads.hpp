// Whether an add-on's Deployments, DaemonSets and StatefulSets have rolled out.
#pragma once

#include <string>
#include <vector>

#include "kube/addons/attempt.hpp"

namespace repool::kube {

// Each function takes the API paths of workloads, and returns the first one's trouble, or nothing.
using WorkloadPaths = std::vector<std::string>;

bool is_workload_kind(const std::string& api_version, const std::string& kind);

// Waits until they have rolled out, if the request has it wait, and then for the API to take changes.
std::string await_rollout(const AddonAttempt& attempt, const WorkloadPaths& workloads,
                          AddonAttempt::Deadline deadline);
// After an undo. A StatefulSet does not replace a pod that never became Ready, so that is deleted.
std::string await_recovery(const AddonAttempt& attempt, const WorkloadPaths& workloads);

}  // namespace repool::kube
