// Preflights that somebody asked for. A plan makes its own, for the drains that it has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/desired.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"

namespace repool::diff {

// The plan, with its `updates`. With `to`, it is as if the manifests asked for that version, which may skip
// minors; the steps are then the first upgrade edge's. Where nothing is to be drained, it warns of what a
// drain of each node in turn would meet.
Plan preflight(const Desired& desired, const Recorded& recorded, const Observed& observed,
               const std::optional<Version>& to);

struct PreflightRequest {
  std::vector<std::string>
      drain;  // The nodes that are to go. Empty: each is drained in turn, and comes back.
  std::optional<Version> to;
};

// Of any cluster, with no manifest; it has no steps. Throws if a node to drain does not exist.
ClusterPlan preflight(const std::string& name, const ClusterObservation& observation, const Policy& policy,
                      const PreflightRequest& request);

}  // namespace repool::diff
