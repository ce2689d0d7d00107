// A runner's clock that is ahead of the cluster's, or behind it.
#pragma once

#include "apply/ports/clock.hpp"

namespace repool::test {

class SkewedClock : public apply::Clock {
 public:
  explicit SkewedClock(apply::Clock& right, Duration ahead_by = {}) : skew(ahead_by), right_(right) {}

  Time now() override { return right_.now() + skew; }
  void wait_until(Time deadline) override { right_.wait_until(deadline - skew); }
  bool stop_requested() override { return right_.stop_requested(); }
  void run_together(const std::vector<std::function<void()>>& tasks) override { right_.run_together(tasks); }

  Duration skew;

 private:
  apply::Clock& right_;
};

}  // namespace repool::test
