#include "kube/backoff.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

namespace repool::kube {

Duration Backoff::next() {
  std::random_device random;
  std::uniform_int_distribution<Duration::rep> jittered(ceiling_.count() / 2, ceiling_.count());
  ceiling_ = std::min(ceiling_ * 2, longest_);
  return Duration(jittered(random));
}

bool pause_for(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace repool::kube
