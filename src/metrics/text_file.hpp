// A file of metrics for node_exporter's textfile collector, which one run takes over from the last.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "metrics/exposition.hpp"

namespace repool::metrics {

class TextFile {
 public:
  // Reads what an earlier run left. Throws if the file is there and is something else.
  explicit TextFile(std::filesystem::path path);

  // Replaces it in one step. Counters and the times of the last successes go on from the earlier run's, and
  // until the repository has been read, so does all that is known of the clusters.
  void write(const apply::MetricValues& metric_values, std::string_view version) const;

 private:
  void remember(const std::string& line);
  void carry_over(Family& family, bool has_read_source) const;

  std::filesystem::path path_;
  // Each series has it, since node_exporter refuses a series that two files have.
  std::string file_label_;
  std::map<std::string, std::map<std::string, std::int64_t>> earlier_;  // By name, then by labels.
};

}  // namespace repool::metrics
