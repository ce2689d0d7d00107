// The Executor port on real threads.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <stop_token>
#include <thread>

#include "apply/ports/executor.hpp"
#include "runtime/system_clock.hpp"

namespace repool {

// For one thread to call. Destroying it waits for its tasks.
class ThreadExecutor : public apply::Executor {
 public:
  explicit ThreadExecutor(const std::stop_token& stop = {}) : on_stop_(stop, [this] { clock_.wake(); }) {}

  void start(std::function<void()> task) override;
  void wait_until(Time deadline) override;

 private:
  struct Worker {
    std::atomic<bool> ended = false;
    std::jthread thread;
  };

  SystemClock clock_;  // It has no stop token, or no wait after a stop would be one.
  std::stop_callback<std::function<void()>> on_stop_;
  std::list<Worker> workers_;
};

}  // namespace repool
