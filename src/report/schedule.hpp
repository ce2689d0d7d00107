// How a plan shows a policy's windows and `suspend`.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "status/shared_json.hpp"

namespace repool::report {

// Whether there is anything to show.
inline bool has_schedule(const ClusterPlan& cluster) {
  return cluster.schedule.suspended || !cluster.schedule.windows.empty();
}

// "Maintenance windows: Sat 02:00 to 06:00 Europe/Berlin. The next opens at ..."; empty if it has neither.
std::string schedule_note(const ClusterPlan& cluster);
// To follow the plan's verdict, after a space; empty if no step waits for a schedule.
std::string schedule_verdict(const Plan& plan);
// Adds what there is of `suspended`, `windows`, `windowOpen`, `nextWindowTime` and `windowEndTime`.
void add_schedule(Json& cluster, const Schedule& schedule);

}  // namespace repool::report
