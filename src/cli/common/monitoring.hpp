// --listen and --metrics-file.
#pragma once

#include <optional>

#include "apply/dispatch/metrics_state.hpp"
#include "cli/common/options.hpp"
#include "metrics/server.hpp"
#include "metrics/text_file.hpp"

namespace repool::cli {

class Monitoring {
 public:
  // Throws if it cannot listen, or cannot write the file.
  explicit Monitoring(const Options& options);

  apply::MetricsState& metrics_state() { return metrics_state_; }
  // Writes the file now and then. A failure to is only a warning, as it must not end a rollout.
  void refresh();
  // Writes it for the last time.
  void conclude(bool gave_up);

 private:
  void write_or_warn();

  apply::MetricsState metrics_state_;
  std::optional<metrics::TextFile> file_;
  std::optional<metrics::Server> server_;
  Time written_at_;
};

}  // namespace repool::cli
