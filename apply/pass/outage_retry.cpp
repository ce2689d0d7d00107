#include "apply/pass/outage_retry.hpp"

#include <algorithm>
#include <utility>

#include "model/error.hpp"

namespace repool::apply {

Time OutageRetry::attempt(Clock& clock, Time deadline, const std::function<Time()>& pass) {
  try {
    const Time next = pass();
    failing_since_.reset();
    return next;
  } catch (const Unavailable& error) {
    const Time now = clock.now();
    // A stop cuts calls short, and that is no failure.
    if (clock.stop_requested()) return now;
    const Duration lasted = now - failing_since_.value_or(now);
    if (now >= deadline || lasted >= 1min) throw;
    if (std::exchange(cause_, error.what()) != error.what() || !failing_since_)
      reporter_.warn(cluster_, cause_ + "; trying again");
    if (!failing_since_) failing_since_ = now;
    // Watch events must not shorten the pause, or a busy cluster would make this a tight loop.
    const Time retry = std::min(now + std::clamp<Duration>(lasted, 1s, 10s), deadline);
    while (clock.now() < retry && !clock.stop_requested()) clock.wait_until(retry);
    return clock.now() >= deadline && !clock.stop_requested() ? attempt(clock, deadline, pass) : retry;
  }
}

}  // namespace repool::apply
