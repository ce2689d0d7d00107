// The rules of a RolloutPolicy's add-ons, and the one that repool brings along.
#pragma once

#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/files.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/addon.hpp"
#include "model/settings.hpp"

namespace repool::manifest {

// As ClusterSpec::addons, with all that they name read. `source` is the policy's spec as it was written.
std::vector<Addon> read_addons(const Field& spec, const YamlNode& source, const Settings& settings,
                               const NamedFileReader& read_named, DiagnosticCollector& collector);

// The agent that enforces NetworkPolicies. An empty repository stands for Kubernetes' own.
Addon network_policy_agent_from(const std::string& image_repository);

}  // namespace repool::manifest
