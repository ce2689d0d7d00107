// The rules of a RolloutPolicy's `providers`. All of it is copied into the status, so it may hold no secret,
// and no message quotes a value.
#pragma once

#include <map>
#include <string>

#include "manifest/input/providers.hpp"
#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/cloud.hpp"

namespace repool::manifest {

// By provider. `source` is the same map as it was written. `defined` is null if the manifest is not at hand.
std::map<std::string, ModuleSettings> read_modules(const Field& field, const YamlNode& source,
                                                   const Providers* defined, DiagnosticCollector& collector);

}  // namespace repool::manifest
