// The names of repool's own risks, and the policy's `acceptRisks`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/risk.hpp"

namespace repool::manifest {

bool is_own_risk(std::string_view name);

// `known` is nothing if the known risks could not be read, so that any name may be among them.
std::set<std::string> read_accepted_risks(const Field& list,
                                          const std::optional<std::vector<KnownRisk>>& known,
                                          DiagnosticCollector& collector);

}  // namespace repool::manifest
