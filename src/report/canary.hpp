// A rollout's checks and canary, in a plan and in a status.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "model/record.hpp"
#include "status/shared_json.hpp"

namespace repool::report {

// Whole sentences, yet to be escaped. Empty if no step has to pass either.
std::string rollout_note(const RolloutPlan& rollout);
void add_rollout(Json& cluster, const RolloutPlan& rollout);
// Likewise. Empty unless somebody has approved the last canary.
std::string approval_note(const ClusterRecord& record);

}  // namespace repool::report
