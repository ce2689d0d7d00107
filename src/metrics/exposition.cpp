#include "metrics/exposition.hpp"

#include <fmt/format.h>

#include <functional>
#include <optional>

#include "model/text.hpp"

namespace repool::metrics {
namespace {

using Samples = std::vector<Sample>;
using apply::ClusterMetrics;

std::int64_t seconds_of(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

template <typename Number>
Samples single(Number value) {
  return {{"", static_cast<std::int64_t>(value)}};
}

Samples moment(const std::optional<Time>& time) { return time ? single(seconds_of(*time)) : Samples(); }
Samples moment_or_zero(const std::optional<Time>& time) { return moment(time.value_or(Time{})); }

Samples phases_of(const ClusterMetrics& cluster) {
  Samples samples;
  for (const auto phase :
       {Phase::Converged, Phase::Progressing, Phase::Waiting, Phase::Refused, Phase::Failed})
    samples.push_back({label("phase", to_string(phase)), cluster.phase == phase ? 1 : 0});
  return samples;
}

Samples wait_counts_of(const ClusterMetrics& cluster) {
  Samples samples;
  for (const auto& [reason, wait] : cluster.waits)
    samples.push_back({label("reason", reason), static_cast<std::int64_t>(wait.count)});
  return samples;
}

Samples wait_times_of(const ClusterMetrics& cluster) {
  Samples samples;
  for (const auto& [reason, wait] : cluster.waits)
    samples.push_back({label("reason", reason), seconds_of(wait.since)});
  return samples;
}

std::vector<Family> source_families(const apply::MetricValues& metric_values, std::string_view version) {
  const bool has_commit = !metric_values.commit.empty();
  return {
      {"repool_build_info", "Always 1, with the version as a label.", {{label("version", version), 1}}},
      {"repool_last_run_timestamp_seconds", "When repool was last running.", moment(metric_values.last_turn)},
      {"repool_source_up", "Whether the last reading of the repository and its status worked.",
       metric_values.source_up ? single(*metric_values.source_up) : Samples()},
      {"repool_source_last_success_timestamp_seconds", "When a reading last worked; 0 if none is known.",
       moment_or_zero(metric_values.source_success)},
      {"repool_source_errors_total", "Readings of the repository that failed.",
       single(metric_values.source_errors)},
      {"repool_commit_info", "Always 1, with the newest commit as a label.",
       has_commit ? Samples{{label("commit", metric_values.commit), 1}} : Samples()},
      {"repool_commit_refused", "Whether the newest commit is refused.",
       has_commit ? single(metric_values.refused) : Samples()},
  };
}

}  // namespace

std::string label(std::string_view name, std::string_view value) {
  auto text = std::string(name) + "=\"";
  // It has no line break and is valid UTF-8 then.
  for (const char letter : printable(value)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::vector<Family> families_of(const apply::MetricValues& metric_values, std::string_view version) {
  auto families = source_families(metric_values, version);
  const auto add = [&](const std::string& name, const char* help,
                       const std::function<Samples(const ClusterMetrics&)>& samples_of) {
    auto& family = families.emplace_back(Family{"repool_cluster_" + name, help});
    for (const auto& [cluster, cluster_metrics] : metric_values.clusters) {
      if (!cluster_metrics.phase) continue;
      for (const auto& [labels, value] : samples_of(cluster_metrics))
        family.samples.push_back({label("cluster", cluster) + (labels.empty() ? "" : ",") + labels, value});
    }
  };
  add("phase", "1 for the phase that the cluster is in, and 0 for the others.", phases_of);
  add("nodes", "Nodes that have a machine.",
      [](const auto& cluster_metrics) { return single(cluster_metrics.nodes); });
  add("nodes_ready", "Nodes that are Ready.",
      [](const auto& cluster_metrics) { return single(cluster_metrics.ready); });
  add("nodes_locked", "Nodes that are locked.",
      [](const auto& cluster_metrics) { return single(cluster_metrics.locked); });
  add("waits", "What the cluster waits for, counted by reason.", wait_counts_of);
  add("waiting_since_timestamp_seconds", "When the oldest wait with this reason began.", wait_times_of);
  add("next_window_timestamp_seconds", "When the maintenance window opens that the cluster waits for.",
      [](const auto& cluster_metrics) { return moment(cluster_metrics.next_window); });
  add("last_change_timestamp_seconds", "When repool last changed a machine, a Node or a pod.",
      [](const auto& cluster_metrics) { return moment(cluster_metrics.last_change); });
  add("last_success_timestamp_seconds",
      "When the cluster was last found converged, or waiting with no failure; 0 if that is not known.",
      [](const auto& cluster_metrics) { return moment_or_zero(cluster_metrics.last_success); });
  add("errors_total", "Runs of the cluster that failed.",
      [](const auto& cluster_metrics) { return single(cluster_metrics.errors); });
  return families;
}

std::string render(const std::vector<Family>& families) {
  std::string text;
  for (const auto& [name, help, samples] : families) {
    if (samples.empty()) continue;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : samples)
      text += fmt::format("{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', value);
  }
  return text;
}

}  // namespace repool::metrics
