#include "tests/unit/dispatch/fiber_executor.hpp"

#include <algorithm>
#include <utility>

namespace repool::test {

void FiberExecutor::start(std::function<void()> task) {
  actors_.push_back({.fiber = std::make_unique<Fiber>(std::move(task)), .wakes_seen = timeline_.wakes});
}

void FiberExecutor::sleep(Time deadline, std::function<bool()> unless) {
  current_->wakes_at = deadline;
  current_->wakes_if = std::move(unless);
  current_->fiber->yield();
}

void FiberExecutor::wait_until(Time deadline) {
  sleep(deadline, [this] { return has_news_ || timeline_.stop != told_of_stop_; });
  has_news_ = false;
  told_of_stop_ = timeline_.stop;
}

void FiberExecutor::hang(Duration span) {
  sleep(timeline_.now() + span, [] { return false; });
}

void FiberExecutor::ActorClock::wait_until(Time deadline) {
  auto* actor = fibers_.current_;
  const auto& timeline = fibers_.timeline_;
  fibers_.sleep(deadline,
                [actor, &timeline] { return timeline.stop || timeline.wakes != actor->wakes_seen; });
  actor->wakes_seen = timeline.wakes;
}

void FiberExecutor::play(Duration span) {
  const Time end = timeline_.now() + span;
  const auto is_due = [this](const Actor& actor) {
    return timeline_.now() >= actor.wakes_at || actor.wakes_if();
  };
  while (!actors_.empty() && timeline_.now() < end) {
    for (auto& actor : actors_) {
      if (!is_due(actor)) continue;
      current_ = &actor;
      actor.fiber->resume();
    }
    has_news_ |= actors_.remove_if([](const Actor& actor) { return actor.fiber->has_ended(); }) > 0;
    Time next = actors_.empty() ? timeline_.now() : end;
    for (const auto& actor : actors_) next = std::min(next, is_due(actor) ? timeline_.now() : actor.wakes_at);
    // After a stop the timeline's own wait would return at once.
    timeline_.stop ? timeline_.pass(std::max<Duration>(next - timeline_.now(), 5ms))
                   : timeline_.wait_until(next);
  }
}

}  // namespace repool::test
