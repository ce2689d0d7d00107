#include "apply/dispatch/metrics_state.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::apply {
namespace {

constexpr Duration longest_turn = 2min;
constexpr Duration longest_call = 2h;

std::size_t count_nodes(const ClusterRecord& record, bool NodeRecord::*property) {
  return static_cast<std::size_t>(std::ranges::count(record.nodes, true, property));
}

}  // namespace

void show_record(ClusterMetrics& cluster_metrics, const ClusterRecord& record, Time now, bool lease_held) {
  std::map<std::string, WaitMetrics> waits;
  for (const auto& wait : record.waits) {
    const Time since = wait.since.value_or(now);
    auto& sum = waits.try_emplace(wait.reason, WaitMetrics{0, since}).first->second;
    sum = {sum.count + 1, std::min(sum.since, since)};
  }
  if (lease_held) {
    const auto earlier = cluster_metrics.waits.find(wait_reasons::lease_held);
    waits[wait_reasons::lease_held] =
        earlier == cluster_metrics.waits.end() ? WaitMetrics{1, now} : earlier->second;
  }
  cluster_metrics.waits = std::move(waits);
  cluster_metrics.phase = lease_held ? Phase::Waiting : record.phase;
  cluster_metrics.nodes = count_nodes(record, &NodeRecord::exists);
  cluster_metrics.ready = count_nodes(record, &NodeRecord::ready);
  cluster_metrics.locked = count_nodes(record, &NodeRecord::locked);
  cluster_metrics.last_change = record.last_change;
  cluster_metrics.next_window = record.next_window;
}

std::optional<std::string> find_stuck(const MetricValues& metric_values, Time now) {
  const auto since = [](const std::string& what, Time time) {
    return fmt::format("{} since {}", what, format_time(time));
  };
  if (metric_values.last_turn && now > *metric_values.last_turn + longest_turn)
    return since("the loop has stood still", *metric_values.last_turn);
  if (metric_values.reading_since && now > *metric_values.reading_since + longest_call)
    return since("a reading of the repository has been under way", *metric_values.reading_since);
  for (const auto& [name, cluster] : metric_values.clusters) {
    if (cluster.busy_since && now > *cluster.busy_since + longest_call)
      return since("a step of cluster " + name + " has been under way", *cluster.busy_since);
  }
  return std::nullopt;
}

MetricValues MetricsState::read() const {
  const std::lock_guard lock(mutex_);
  return values_;
}

void MetricsState::edit(const std::function<void(MetricValues&)>& change) {
  const std::lock_guard lock(mutex_);
  change(values_);
}

void MetricsState::edit(const std::string& cluster, const std::function<void(ClusterMetrics&)>& change) {
  edit([&](MetricValues& metric_values) { change(metric_values.clusters[cluster]); });
}

}  // namespace repool::apply
