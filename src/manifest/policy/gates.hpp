// The gates of a RolloutPolicy.
#pragma once

#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/gate.hpp"

namespace repool::manifest {

// By name. `source` is the list as it was written.
std::vector<Gate> read_gates(const Field& list, const YamlNode& source, DiagnosticCollector& collector);

}  // namespace repool::manifest
