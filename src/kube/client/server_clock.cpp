#include "kube/client/server_clock.hpp"

#include <algorithm>

#include "support/system.hpp"

namespace repool::kube {
namespace {

Duration since_epoch(ServerClock::Instant instant = std::chrono::steady_clock::now()) {
  return std::chrono::floor<Duration>(instant.time_since_epoch());
}

}  // namespace

void ServerClock::note(const http::Response& response, Instant sent) {
  const auto date = http::date_of(response);
  if (!date) return;
  const Bounds fresh{*date - since_epoch(), *date + 1s - since_epoch(sent)};
  const std::lock_guard lock(mutex_);
  const auto known = bounds_.value_or(fresh);
  const Bounds both{std::max(known.earliest, fresh.earliest), std::min(known.latest, fresh.latest)};
  // If they disagree, the server's clock was set, or another server has answered.
  bounds_ = both.earliest <= both.latest ? both : fresh;
}

Time ServerClock::now() const {
  const std::lock_guard lock(mutex_);
  if (!bounds_) return system_now();
  const auto passed = since_epoch();
  return std::clamp(system_now(), bounds_->earliest + passed, bounds_->latest + passed);
}

}  // namespace repool::kube
