// From observations to records, and back again for a plan that cannot ask.
#pragma once

#include <string>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// The cluster's record with its nodes and pools as they are now, and with those that `plan` will create.
// The phase, the conditions and the source are left as they were.
ClusterRecord updated_record(const ClusterInput& input, const ClusterPlan& plan);

// The cluster as its record describes it.
ClusterObservation assumed_observation(const ClusterRecord* record);

// The records that applying `desired` from nothing would leave.
Recorded converged_records(const Desired& desired);

// Those at which machines may be made.
CloudProviders providers_to_record(const ClusterSpec& cluster, Target target);

}  // namespace repool::diff
