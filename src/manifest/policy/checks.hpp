// Reads a policy's checks, its canary and its notifications.
#pragma once

#include <optional>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/policy.hpp"

namespace repool::manifest {

// `source` is the list as it was written.
std::vector<Check> read_checks(const Field& list, const YamlNode& source, DiagnosticCollector& collector);
std::optional<CanaryPolicy> read_canary(const Field& field, DiagnosticCollector& collector);
std::vector<NotificationWebhook> read_notifications(const Field& list);

}  // namespace repool::manifest
