// The rules of a RolloutPolicy.
#pragma once

#include "manifest/field.hpp"
#include "manifest/findings.hpp"
#include "model/desired.hpp"

namespace repool::manifest {

// Gives the policy to the clusters of its manifest, which have to be in `desired` already.
void read_rollout_policy(const Field& document, Desired& desired, Findings& findings);

}  // namespace repool::manifest
