// LocalDataLoss: the data that would go with a machine, and that no gate guards.
#pragma once

#include <string>
#include <vector>

#include "diff/data/local_data.hpp"
#include "model/observed.hpp"
#include "model/policy.hpp"

namespace repool::diff {

// For one node: a blocker for what the policy does not accept, and then an accepted risk for what it does.
// Last come the notices of the volumes that move.
std::vector<Risk> local_data_risks(const ClusterData& cluster, const Policy& policy, const LeavingNode& node,
                                   const std::vector<LocalData>& data);

// For all of them. The observation has to have contents.
std::vector<Risk> local_data_risks(const ClusterObservation& observation, const Policy& policy,
                                   const std::vector<LeavingNode>& leaving);

// What the node of such a blocker waits for.
Wait local_data_wait(const Risk& risk);

}  // namespace repool::diff
