#include "git/deadline.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "model/backoff.hpp"
#include "model/error.hpp"

namespace repool::git {

Duration Deadlines::left() const {
  if (stop.stop_requested()) throw Unavailable("stopped");
  const auto rest = std::chrono::ceil<Duration>(deadline - Steady::now());
  if (rest <= 0ms) throw Unavailable("timed out: it took too long as a whole");
  return rest;
}

bool Deadlines::wait_for(const std::function<bool()>& ready) const {
  const auto end = Steady::now() + silence;
  while (!ready()) {
    if (Steady::now() >= end) return false;
    std::this_thread::sleep_for(std::min<Duration>(left(), 2ms));
  }
  return true;
}

void Deadlines::back_off(int attempt) const {
  const auto pause = with_jitter(nominal_pause(20ms, std::min<Duration>(2560ms, silence / 4), attempt));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, std::min(deadline, Steady::now() + pause),
                                           [] { return false; });
}

}  // namespace repool::git
