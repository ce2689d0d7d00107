// The condition that tells whether a cluster's NetworkPolicies have any effect.
#pragma once

#include "model/desired.hpp"
#include "model/observed.hpp"
#include "model/record.hpp"

namespace repool::apply {

inline constexpr const char* network_policies_condition = "NetworkPoliciesEnforced";

// For a cluster whose API answers. A cluster with a CNI of its own has no such condition.
void note_network_policies(const ClusterSpec& spec, const ClusterObservation& seen, ClusterRecord& record);

}  // namespace repool::apply
