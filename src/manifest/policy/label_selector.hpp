// A label selector, as a Deployment has it.
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/scheduling.hpp"

namespace repool::manifest {

Selector read_label_selector(const Field& field, DiagnosticCollector& collector);

}  // namespace repool::manifest
