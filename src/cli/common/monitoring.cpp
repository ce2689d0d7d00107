#include "cli/common/monitoring.hpp"

#include "model/error.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {

Monitoring::Monitoring(const Options& options) {
  metrics_state_.edit([](apply::MetricValues& metric_values) { metric_values.last_turn = system_now(); });
  if (!options.reconcile.listen.empty()) {
    server_.emplace(
        options.reconcile.listen,
        metrics::Pages{
            [this] { return metrics::render(metrics::families_of(metrics_state_.read(), REPOOL_VERSION)); },
            [this] { return apply::find_stuck(metrics_state_.read(), system_now()); }});
    log::info("serving /metrics and /healthz on " + server_->address());
  }
  if (!options.reconcile.metrics_file.empty())
    file_.emplace(options.reconcile.metrics_file).write(metrics_state_.read(), REPOOL_VERSION);
}

void Monitoring::refresh() {
  if (std::chrono::abs(system_now() - written_at_) >= 5s) write_or_warn();
}

void Monitoring::conclude(bool gave_up) {
  metrics_state_.edit([&](apply::MetricValues& metric_values) {
    metric_values.last_turn = system_now();
    if (!gave_up || metric_values.source_up.has_value()) return;
    metric_values.source_up = false;
    ++metric_values.source_errors;
  });
  write_or_warn();
}

void Monitoring::write_or_warn() {
  written_at_ = system_now();
  try {
    if (file_) file_->write(metrics_state_.read(), REPOOL_VERSION);
  } catch (const Error& error) {
    log::warning(error.what());
  }
}

}  // namespace repool::cli
