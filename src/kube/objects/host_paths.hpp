// The hostPath volumes of a pod.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <vector>

#include "model/workload.hpp"

namespace repool::kube {

// Of a pod's spec, or a pod template's: those that a container mounts. Sorted, and with no repeats.
std::vector<HostPath> host_paths_from(const nlohmann::json& spec);

}  // namespace repool::kube
