#include "apply/pass/pass.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/node_markers.hpp"

namespace repool::apply {
namespace {

// For a view to catch up with what the server has just said. Its event usually wakes us sooner.
constexpr Duration view_lag = 100ms;

struct Withdrawn {};

}  // namespace

Pass::Pass(Cluster* api, Clock& clock, Lease* lease, Reporter& reporter, std::string cluster,
           std::function<void(const std::string&)> on_change, EventRecorder* event_recorder)
    : api_(api),
      clock_(clock),
      lease_(lease),
      reporter_(reporter),
      cluster_(std::move(cluster)),
      on_change_(std::move(on_change)),
      event_recorder_(event_recorder) {}

void Pass::change_in_stages(const std::vector<Tasks>& stages) {
  if (std::ranges::all_of(stages, &Tasks::empty) || clock_.stop_requested()) return;
  if (lease_ != nullptr) lease_->confirm();
  for (const auto& tasks : stages) {
    Tasks guarded;
    for (const auto& task : tasks) {
      guarded.emplace_back([this, &task] {
        try {
          if (may_go_on()) task();
        } catch (const Withdrawn&) {
          // Whatever said no has left a wait, or a time to look again.
        }
      });
    }
    clock_.run_together(guarded);
  }
}

bool Pass::may_go_on() {
  if (lease_ != nullptr) lease_->check();
  return !clock_.stop_requested();
}

Recheck Pass::only_while(std::function<bool()> allowed) {
  return [this, allowed = std::move(allowed)] {
    try {
      if (allowed() && may_go_on()) return;
    } catch (const LeaseLost&) {
      // The next change reports it. As an Error it would make the provider clear up, which is a change too.
      observe_again();
    }
    throw Withdrawn();
  };
}

Pass::Reading Pass::read_node(const std::string& name) {
  Reading reading;
  try {
    reading.node = api_->read_node(name);
  } catch (const Error& error) {
    wait({name, wait_reasons::lock_unreadable,
          fmt::format("node {} counts as locked, since it cannot be read: {}", name, error.what())});
    observe_again_by(now() + 1s);
    reading.failed = true;
  }
  // The read may have outlasted the lease, and the caller's change comes next.
  reading.failed |= !may_go_on();
  return reading;
}

std::optional<Node> Pass::read_unlocked(const Node& seen) {
  auto reading = read_node(seen.name);
  if (reading.failed) return std::nullopt;
  if (reading.node && reading.node->uid == seen.uid && !is_locked(*reading.node))
    return std::move(reading.node);
  if (reading.node && is_locked(*reading.node)) wait(diff::lock_wait(*reading.node));
  observe_again_by(now() + view_lag);
  return std::nullopt;
}

bool Pass::still_has_no_node(const std::string& name) {
  const auto reading = read_node(name);
  if (reading.node) observe_again_by(now() + view_lag);
  return !reading.failed && !reading.node;
}

bool Pass::update(const Node& before, const Node& after) {
  const bool updated = api_->update_node(before, after).has_value();
  observe_again_by(now() + (updated ? 0ms : view_lag));
  return updated;
}

bool Pass::amend(const std::string& name, const std::function<Node(Node)>& edit) {
  constexpr int most_attempts = 5;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const auto fresh = api_->read_node(name);
    if (!fresh || !may_go_on()) return false;
    if (const auto after = edit(*fresh); after == *fresh || update(*fresh, after)) return true;
  }
  return false;
}

Time Pass::on_runner_clock(Time moment) const {
  return moment == Time::max() ? moment : clock_.now() + (moment - now());
}

void Pass::did(const std::string& what) {
  observe_again();
  const std::lock_guard lock(mutex_);
  changed_ = true;
  note(what);
  if (on_change_) on_change_(what);
}

void Pass::did(const Node* node, const char* reason, const std::string& what) {
  did(what);
  tell(node, reason, what);
}

void Pass::tell(const Node* node, const char* reason, const std::string& what) const {
  if (event_recorder_ != nullptr && api_ != nullptr && node != nullptr)
    event_recorder_->tell(*api_, *node, reason, what, now());
}

void Pass::wait(Wait wait) {
  const std::lock_guard lock(mutex_);
  // One wait for each node. A lock explains more than anything that it holds up.
  const auto existing = std::ranges::find(waits_, wait.node, &Wait::node);
  if (existing == waits_.end()) {
    waits_.insert(std::ranges::upper_bound(waits_, wait.node, {}, &Wait::node), std::move(wait));
  } else if (existing->reason != wait_reasons::locked && existing->reason != wait_reasons::lock_unreadable) {
    *existing = std::move(wait);
  }
}

void Pass::observe_again_by(Time moment) {
  const std::lock_guard lock(mutex_);
  next_observation_ = std::min(next_observation_, moment);
}

}  // namespace repool::apply
