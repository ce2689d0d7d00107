// When requests may be sent: a few at once, and slowly when the project's hourly allowance runs low.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "support/http/client.hpp"

namespace repool::hetzner {

// Half a second, doubled for each earlier pause, up to eight.
Duration backoff(int earlier_pauses);

// It reads no clock: RateLimit-Remaining says all that time has done.
class RateLimiter {
 public:
  RateLimiter(std::stop_token stop, std::function<void(Duration)> pause);

  // Calls `send` when its turn has come.
  http::Response in_turn(const std::function<http::Response()>& send);
  // Throws Unavailable if the run is stopped.
  void sleep(Duration duration) const;
  // Sleeps for about `backoff`, so that threads that failed together do not return together.
  void back_off(int earlier_pauses) const;
  // Asks `done` until it says yes, and throws Unavailable if that takes minutes.
  void wait_until(const std::string& what, const std::function<bool()>& done) const;
  const std::stop_token& stop() const { return stop_; }

 private:
  void enter();
  void leave(const http::Response& response);

  std::stop_token stop_;
  std::function<void(Duration)> pause_;
  std::mutex gate_;  // Held while waiting to enter, so that pauses add up.
  std::mutex mutex_;
  std::condition_variable left_;
  int under_way_ = 0;
  std::optional<int> spare_;  // Requests left above the reserve, by the last answer.
  bool told_ = false;
};

}  // namespace repool::hetzner
