// The planner: a pure function of what is wanted, what was recorded and what was observed.
// It does no I/O and reads no clock. A dry run and a rollout both get their steps from here.
#pragma once

#include <set>
#include <string>

#include "diff/preflight/run.hpp"
#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// The clusters that a plan covers: those wanted, those recorded, and those that may be destroyed.
std::set<std::string> cluster_names(const Desired& desired, const Recorded& recorded);

// For a cluster that was not asked, they refer to `assumed`, which is filled in from its record.
ClusterInput input_of(const std::string& name, const Desired& desired, const Recorded& recorded,
                      const Observed& observed, ClusterObservation& assumed);

// It includes a preflight, if the observation has contents.
ClusterPlan plan_cluster(const ClusterInput& input, const PreflightOptions& preflight_options = {});

// For a cluster of which only the providers answer: the firewall steps that can be taken, and nothing else.
// None if the record shows that the commit is refused.
ClusterPlan plan_firewalls_only(const ClusterInput& input);

// Clusters that are neither wanted nor there are left out.
Plan plan(const Desired& desired, const Recorded& recorded, const Observed& observed,
          const PreflightOptions& preflight_options = {});

}  // namespace repool::diff
