// Puts trials before the real scheduler.
#pragma once

#include <string>
#include <vector>

#include "model/contents.hpp"
#include "model/node_metadata.hpp"
#include "tests/integration/placement/trial.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

struct SchedulerResult {
  ClusterObjects cluster_objects;
  StringMap node_by_pod;  // Empty for a pod that the scheduler has refused.
};

// Each object of the trials is replaced by what the API server made of it.
SchedulerResult ask_scheduler(ClusterApi& cluster, std::vector<Trial>& trials);

}  // namespace repool::test
