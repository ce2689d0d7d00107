// The `localVolumes` of a RolloutPolicy.
#pragma once

#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/volume_rule.hpp"

namespace repool::manifest {

std::vector<VolumeRule> read_local_volumes(const Field& list, DiagnosticCollector& collector);

}  // namespace repool::manifest
