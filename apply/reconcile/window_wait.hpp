// When a run has nothing to do but wait for the policy's schedule.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"

namespace repool::apply {

// For a plan of which no step can be taken. The status's message, if no other wait is worth staying for.
std::optional<std::string> window_notice(const ClusterPlan& plan, const std::vector<Wait>& waits);
// When the window opens that some step waits for.
std::optional<Time> awaited_window(const ClusterPlan& plan);
// Whether the plan was made in a window that is over.
bool has_closed_by(const ClusterPlan& plan, Time now);

}  // namespace repool::apply
