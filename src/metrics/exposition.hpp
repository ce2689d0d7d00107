// The metrics state as Prometheus metrics, in its text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "apply/dispatch/metrics_state.hpp"

namespace repool::metrics {

struct Sample {
  std::string labels;  // As they stand between the braces.
  std::int64_t value = 0;
};

// One whose name ends in _total is a counter, and any other a gauge.
struct Family {
  std::string name;
  std::string help;
  std::vector<Sample> samples;
};

// name="value", with the value escaped.
std::string label(std::string_view name, std::string_view value);

// Always the same families, of which some may have no samples. No label names a node or a pod.
std::vector<Family> families_of(const apply::MetricValues& metric_values, std::string_view version);

std::string render(const std::vector<Family>& families);

}  // namespace repool::metrics
