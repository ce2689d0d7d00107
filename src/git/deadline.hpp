// How long one operation may take, and what ends it sooner.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "model/time.hpp"

namespace repool::git {

using Steady = std::chrono::steady_clock;

struct Deadlines {
  Duration silence;  // For a stretch in which nothing moves.
  Steady::time_point deadline;
  std::stop_token stop;

  // The time until the deadline. Throws Unavailable if there is none, or a stop is requested.
  Duration left() const;
  // Whether `ready` came true within `silence`. Throws as `left` does.
  bool wait_for(const std::function<bool()>& ready) const;
  // Sleeps for a random time that grows with `attempt`, so that rivals fall out of step. A stop ends it.
  void back_off(int attempt) const;
};

}  // namespace repool::git
