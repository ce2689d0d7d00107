// Versions as a known risk names them: "1.34", "1.34.2", ">=1.34.0 <1.34.3".
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/risk.hpp"

namespace repool::manifest {

// It has no bounds if the field has no value, or one that was reported.
VersionRange read_version_range(const Field& field, DiagnosticCollector& collector);

}  // namespace repool::manifest
