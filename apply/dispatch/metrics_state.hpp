// How a dispatcher and its clusters stand, for whoever monitors them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "model/record.hpp"

namespace repool::apply {

struct WaitMetrics {
  std::size_t count = 0;
  Time since;  // Of the oldest.
};

struct ClusterMetrics {
  std::optional<Phase> phase;  // Nothing before it has a record.
  std::size_t nodes = 0;
  std::size_t ready = 0;
  std::size_t locked = 0;
  std::map<std::string, WaitMetrics> waits;  // By reason.
  std::optional<Time> last_change;
  std::optional<Time> next_window;
  std::optional<Time> last_success;  // When it was last found converged, or waiting with nothing wrong.
  std::optional<Time> busy_since;    // When the observation or the pass began that is under way.
  std::size_t errors = 0;
};

struct MetricValues {
  std::map<std::string, ClusterMetrics> clusters;
  std::string commit;  // Empty until one has been read.
  bool refused = false;
  std::optional<bool> source_up;  // Nothing until the first reading has ended.
  std::optional<Time> source_success;
  std::optional<Time> reading_since;
  std::size_t source_errors = 0;
  std::optional<Time> last_turn;  // Of the dispatcher's loop.
};

// Takes over what the record says. `lease_held` adds the wait for another run, which no record has.
void show_record(ClusterMetrics& cluster_metrics, const ClusterRecord& record, Time now,
                 bool lease_held = false);

// What has stopped for longer than any deadline allows, if anything has. To wait or to fail is not that.
std::optional<std::string> find_stuck(const MetricValues& metric_values, Time now);

// May be used from several threads.
class MetricsState {
 public:
  MetricValues read() const;
  void edit(const std::function<void(MetricValues&)>& change);
  void edit(const std::string& cluster, const std::function<void(ClusterMetrics&)>& change);

 private:
  mutable std::mutex mutex_;
  MetricValues values_;
};

}  // namespace repool::apply
