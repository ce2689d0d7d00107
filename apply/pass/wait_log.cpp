#include "apply/pass/wait_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/text.hpp"

namespace repool::apply {
namespace {

// These are the normal course of a rollout, and worth a line only when they last.
bool is_routine(const Wait& wait) {
  return wait.reason == wait_reasons::draining || wait.reason == wait_reasons::recovering ||
         wait.reason == wait_reasons::node_not_ready || wait.reason == wait_reasons::host_busy ||
         wait.reason == wait_reasons::server_starting || wait.reason == wait_reasons::gate ||
         wait.reason == wait_reasons::node_unfit || wait.reason == wait_reasons::job_running ||
         wait.reason == wait_reasons::volume_moving || wait.reason == wait_reasons::pulling_images ||
         wait.reason == wait_reasons::load_balancer;
}

bool is_intended(const Wait& wait) {
  return wait.reason == wait_reasons::locked || wait.reason == wait_reasons::lease_held ||
         wait.reason == wait_reasons::outside_window || wait.reason == wait_reasons::suspended ||
         wait.reason == wait_reasons::soaking || wait.reason == wait_reasons::approval;
}

}  // namespace

void WaitLog::update(const std::vector<Wait>& waits, bool idle, Time now) {
  std::map<std::string, Entry> current;
  for (const auto& wait : waits) {
    if (wait.reason == wait_reasons::queued) continue;
    const auto known = entries_.find(wait.message);
    auto& entry = current[wait.message] =
        known != entries_.end() ? known->second : Entry{is_routine(wait) ? now + 2s : now};
    if (entry.logged || now < entry.due) continue;
    entry.logged = true;
    if (is_routine(wait) || is_intended(wait)) {
      reporter_.note(cluster_, wait.message);
    } else {
      reporter_.warn(cluster_, wait.message);
    }
  }
  entries_ = std::move(current);

  const auto notice = idle ? operator_notice(waits) : std::nullopt;
  if (notice && notice != operator_notice_) reporter_.note(cluster_, *notice);
  operator_notice_ = notice;
}

void WaitLog::add(const Wait& wait) {
  if (!std::exchange(entries_[wait.message].logged, true)) reporter_.note(cluster_, wait.message);
}

Time WaitLog::next_due() const {
  Time due = Time::max();
  for (const auto& [message, entry] : entries_) {
    if (!entry.logged) due = std::min(due, entry.due);
  }
  return due;
}

std::optional<std::string> operator_notice(const std::vector<Wait>& waits) {
  std::vector<std::string> locked;
  for (const auto& wait : waits) {
    if (wait.reason == wait_reasons::locked) {
      locked.push_back(wait.node);
    } else if (wait.reason != wait_reasons::queued && wait.reason != wait_reasons::upgrade_held) {
      return std::nullopt;
    }
  }
  if (locked.empty()) return std::nullopt;
  return fmt::format("waiting for operator to remove label {} from {}", keys::lock, list_some(locked));
}

Wait lease_wait(const LeaseHolder& holder) {
  return {.reason = wait_reasons::lease_held,
          .message = fmt::format(
              "{} holds the lease; if that run has died, the lease is taken over after its --lease-ttl",
              holder.name)};
}

std::vector<NodeProgress> node_progress(const ClusterPlan& plan, const std::vector<Wait>& step_waits) {
  std::vector<NodeProgress> nodes;
  for (const auto& step : plan.steps) {
    const auto wait = std::ranges::find(step_waits, step.node.name, &Wait::node);
    const auto state = step.hold                  ? short_state(*step.hold)
                       : wait == step_waits.end() ? step.reason
                                                  : short_state(*wait);
    nodes.push_back({step.node.name, step.action(), state,
                     step.hold && step.hold->reason != wait_reasons::node_not_ready});
  }
  return nodes;
}

std::string short_state(const Wait& wait) {
  if (wait.reason == wait_reasons::locked) return "locked";
  const auto subject = fmt::format("node {} ", wait.node);
  return wait.message.starts_with(subject) ? wait.message.substr(subject.size()) : wait.message;
}

}  // namespace repool::apply
