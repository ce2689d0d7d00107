// The Clock port on real time and real threads.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "apply/ports/clock.hpp"

namespace repool {

class SystemClock : public apply::Clock {
 public:
  // `width` is how many tasks run at once.
  explicit SystemClock(std::stop_token stop = {}, std::size_t width = 16)
      : stop_(std::move(stop)), width_(width) {}

  Time now() override;
  void wait_until(Time deadline) override;
  bool stop_requested() override { return stop_.stop_requested(); }
  void run_together(const std::vector<std::function<void()>>& tasks) override;

  // Ends the current wait, or else the next one.
  void wake();

 private:
  std::stop_token stop_;
  std::size_t width_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
};

}  // namespace repool
