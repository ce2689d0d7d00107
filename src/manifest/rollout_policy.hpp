// The rules of a RolloutPolicy.
#pragma once

#include "manifest/field.hpp"
#include "manifest/findings.hpp"
#include "manifest/yaml_tree.hpp"
#include "model/desired.hpp"

namespace repool::manifest {

// The cluster that has each.
using ApiEndpoints = StringMap;

// Gives the policy to the clusters of its manifest, which have to be in `desired` already. `source` is the
// document as it was written.
void read_rollout_policy(const Field& document, const YamlNode& source, ApiEndpoints& api_endpoints,
                         Desired& desired, Findings& findings);

}  // namespace repool::manifest
