// Readers of small values that several parts of a policy have.
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/time.hpp"

namespace repool::manifest {

Duration read_duration(const Field& field, Duration otherwise, DiagnosticCollector& collector);
// A list's item as it was written.
const YamlNode& written_item(const YamlNode& list, std::size_t index);

}  // namespace repool::manifest
