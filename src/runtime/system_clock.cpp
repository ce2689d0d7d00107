#include "runtime/system_clock.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "support/system.hpp"

namespace repool {

Time SystemClock::now() { return system_now(); }

void SystemClock::wait_until(Time deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop_, deadline - now(), [&] { return woken_; });
  woken_ = false;
}

void SystemClock::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

void SystemClock::run_together(const std::vector<std::function<void()>>& tasks) {
  std::vector<std::exception_ptr> failures(tasks.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (auto index = next++; index < tasks.size(); index = next++) {
      try {
        tasks[index]();
      } catch (...) {
        failures[index] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t count = 1; count < std::min(width_, tasks.size()); ++count) helpers.emplace_back(work);
    work();
  }
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace repool
