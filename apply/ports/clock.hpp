// The port to time, threads and signals, so that a test can run a long wait at once and in a fixed order.
#pragma once

#include <functional>
#include <vector>

#include "model/time.hpp"

namespace repool::apply {

class Clock {
 public:
  virtual ~Clock() = default;

  virtual Time now() = 0;
  // Returns at `deadline`, or sooner if a watched view has changed since the last call or a stop is
  // requested.
  virtual void wait_until(Time deadline) = 0;
  virtual bool stop_requested() = 0;
  // Runs the tasks, several at a time, and returns when all have ended. Then it throws the first failure.
  virtual void run_together(const std::vector<std::function<void()>>& tasks) = 0;
};

}  // namespace repool::apply
