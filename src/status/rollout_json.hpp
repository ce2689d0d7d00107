// The part of a status that is about a rollout's checks and canary.
#pragma once

#include <string>

#include "model/canary.hpp"
#include "status/shared_json.hpp"

namespace repool::report {

std::string stage_name(CanaryStage stage);
Json rollout_json(const RolloutRecord& rollout);
// Throws if it is damaged.
RolloutRecord read_rollout(const Json& json);

}  // namespace repool::report
