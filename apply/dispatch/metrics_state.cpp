#include "apply/dispatch/metrics_state.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::apply {
namespace {

constexpr Duration longest_turn = 2min;
constexpr Duration longest_call = 2h;

// For a wait that has no time of its own, as in a record of an older repool.
Time last_moved(const ClusterRecord& record, Time now) {
  const auto converged = std::ranges::find(record.conditions, "Converged", &Condition::type);
  if (converged == record.conditions.end()) return now;
  return std::max(converged->last_transition, record.last_change.value_or(Time{}));
}

std::size_t count_nodes(const ClusterRecord& record, bool NodeRecord::*property) {
  return static_cast<std::size_t>(std::ranges::count(record.nodes, true, property));
}

}  // namespace

void show_record(ClusterScore& score, const ClusterRecord& record, Time now, bool lease_held) {
  std::map<std::string, WaitScore> waits;
  for (const auto& wait : record.waits) {
    const Time since = wait.since.value_or(last_moved(record, now));
    auto& sum = waits.try_emplace(wait.reason, WaitScore{0, since}).first->second;
    sum = {sum.count + 1, std::min(sum.since, since)};
  }
  if (lease_held) {
    const auto earlier = score.waits.find(wait_reasons::lease_held);
    waits[wait_reasons::lease_held] = earlier == score.waits.end() ? WaitScore{1, now} : earlier->second;
  }
  score.waits = std::move(waits);
  score.phase = lease_held ? Phase::Waiting : record.phase;
  score.nodes = count_nodes(record, &NodeRecord::exists);
  score.ready = count_nodes(record, &NodeRecord::ready);
  score.locked = count_nodes(record, &NodeRecord::locked);
  score.last_change = record.last_change;
  score.next_window = record.next_window;
}

std::optional<std::string> find_stuck(const Scores& scores, Time now) {
  const auto since = [](const std::string& what, Time time) {
    return fmt::format("{} since {}", what, format_time(time));
  };
  if (scores.last_turn && now > *scores.last_turn + longest_turn)
    return since("the loop has stood still", *scores.last_turn);
  if (scores.reading_since && now > *scores.reading_since + longest_call)
    return since("a reading of the repository has been under way", *scores.reading_since);
  for (const auto& [name, cluster] : scores.clusters) {
    if (cluster.busy_since && now > *cluster.busy_since + longest_call)
      return since("a step of cluster " + name + " has been under way", *cluster.busy_since);
  }
  return std::nullopt;
}

Scores Scoreboard::read() const {
  const std::lock_guard lock(mutex_);
  return scores_;
}

void Scoreboard::edit(const std::function<void(Scores&)>& change) {
  const std::lock_guard lock(mutex_);
  change(scores_);
}

void Scoreboard::edit(const std::string& cluster, const std::function<void(ClusterScore&)>& change) {
  edit([&](Scores& scores) { change(scores.clusters[cluster]); });
}

}  // namespace repool::apply
