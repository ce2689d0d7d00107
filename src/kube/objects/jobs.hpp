// Pods that end by themselves, and whether an eviction would lose their work.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace repool::kube {

// By either autoscaler's annotation.
bool asks_not_to_be_disrupted(const nlohmann::json& pod);
bool ends_by_itself(const nlohmann::json& pod);

// All that the next one reads.
const nlohmann::json& job_outline();
// Whether the Job would go on if each of its running pods were evicted.
bool survives_evictions(const nlohmann::json& job);

}  // namespace repool::kube
