#include "providers/hetzner/rate_limiter.hpp"

#include <algorithm>
#include <utility>

#include "model/backoff.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::hetzner {
namespace {

constexpr int most_under_way = 8;
// One part in this many of the allowance is left to the project's other users, such as a CSI driver.
constexpr int reserve_share = 10;
// A request comes back each second, so this pause refills more than the request after it takes.
constexpr Duration refill_pause = 2s;
constexpr Duration longest_state_change = 5min;

std::optional<int> count_in(const http::Response& response, const std::string& header) {
  const auto found = response.headers.find(header);
  return found == response.headers.end() ? std::nullopt : parse_count(found->second);
}

}  // namespace

Duration backoff(int earlier_pauses) { return nominal_pause(500ms, 8s, earlier_pauses); }

RateLimiter::RateLimiter(std::stop_token stop, std::function<void(Duration)> pause)
    : stop_(std::move(stop)), pause_(std::move(pause)) {}

http::Response RateLimiter::in_turn(const std::function<http::Response()>& send) {
  enter();
  try {
    auto response = send();
    leave(response);
    return response;
  } catch (...) {
    leave({});
    throw;
  }
}

void RateLimiter::enter() {
  const std::lock_guard gate(gate_);
  std::unique_lock lock(mutex_);
  left_.wait(lock, [&] { return under_way_ < most_under_way; });
  if (spare_ && *spare_ <= under_way_) {
    if (!std::exchange(told_, true)) log::info("the Hetzner project is near its rate limit; slowing down");
    lock.unlock();
    sleep(refill_pause);
    lock.lock();
  }
  ++under_way_;
}

void RateLimiter::leave(const http::Response& response) {
  const auto limit = count_in(response, "ratelimit-limit");
  const auto remaining = count_in(response, "ratelimit-remaining");
  const std::lock_guard lock(mutex_);
  if (limit && remaining) spare_ = *remaining - *limit / reserve_share;
  --under_way_;
  left_.notify_one();
}

void RateLimiter::sleep(Duration duration) const {
  if (pause_) {
    pause_(duration);
  } else {
    pause_unless_stopped(duration, stop_);
  }
  if (stop_.stop_requested()) throw Unavailable("the run was stopped");
}

void RateLimiter::back_off(int earlier_pauses) const { sleep(with_jitter(backoff(earlier_pauses))); }

void RateLimiter::wait_until(const std::string& what, const std::function<bool()>& done) const {
  Duration waited{};
  for (int pauses = 0; !done(); ++pauses) {
    if (waited >= longest_state_change) {
      throw Unavailable("waited " + format_duration(longest_state_change) + " without success for " + what);
    }
    sleep(backoff(pauses));
    waited += backoff(pauses);
  }
}

}  // namespace repool::hetzner
