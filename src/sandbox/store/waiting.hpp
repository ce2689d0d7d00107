// Waiting for what sends no event, such as a program that is starting.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "model/time.hpp"

namespace repool::sandbox {

using Steady = std::chrono::steady_clock;

// Whether `done` came true within `limit`. It is asked often at first, then twenty times a second.
template <typename Condition>
bool poll_until(Duration limit, Condition done) {
  const auto deadline = Steady::now() + limit;
  for (Duration pause = 2ms; !done(); pause = std::min<Duration>(pause * 3 / 2, 50ms)) {
    if (Steady::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

// For a control plane to start. Many may be doing so at once on a few busy cores.
inline constexpr Duration start_limit = 5min;

}  // namespace repool::sandbox
