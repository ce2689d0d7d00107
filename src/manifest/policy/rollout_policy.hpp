// The rules of a RolloutPolicy.
#pragma once

#include "manifest/input/providers.hpp"
#include "manifest/policy/known_risks.hpp"
#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/desired.hpp"

namespace repool::manifest {

// The cluster that has each.
using ApiEndpoints = StringMap;

// Gives the policy to the clusters of its manifest, which have to be in `desired` already. `source` is the
// document as it was written. `providers` are that manifest's; null if it is not at hand.
Policy read_rollout_policy(const Field& document, const YamlNode& source, const Providers* providers,
                           KnownRiskFiles& risk_files, ApiEndpoints& api_endpoints, Desired& desired,
                           DiagnosticCollector& collector);

}  // namespace repool::manifest
