#include "apply/pass/rate_limiter.hpp"

#include <algorithm>
#include <utility>

namespace repool::apply {

void RateLimiter::wait(Clock& clock, Time pass_began, Time due) {
  const Time now = clock.now();
  const Duration cost = now - pass_began;
  // The lesser of two, since a single slow pass has more likely waited for a server than computed.
  const Time rested = std::min(due, now + 3 * std::min(cost, std::exchange(last_cost_, cost)));
  clock.wait_until(due);
  // The second bound is for a clock that is set back.
  while (clock.now() < rested && clock.now() >= now && !clock.stop_requested()) clock.wait_until(rested);
}

}  // namespace repool::apply
