// How a Surge is written on a pod.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "model/workload.hpp"

namespace repool::kube {

// Gives a pod that is outside its ReplicaSet its `surge` and its `owner`.
void read_surge(const nlohmann::json& object, Pod& pod);
// Strategic merge patches. Each changes the label and the owner reference at once, so the ReplicaSet never
// releases the pod itself. The reference stays, so that the pod is deleted with its Deployment.
std::string start_surge_patch(const Pod& pod, const Surge& surge);
std::string undo_surge_patch(const Pod& pod, const Surge& surge, const nlohmann::json& stored);

}  // namespace repool::kube
