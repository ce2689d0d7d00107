// The maintenance windows of a RolloutPolicy.
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/window.hpp"

namespace repool::manifest {

// Sorted, and each once.
Windows read_windows(const Field& list, DiagnosticCollector& collector);

}  // namespace repool::manifest
