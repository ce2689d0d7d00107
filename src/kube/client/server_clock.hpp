// An API server's clock, as the Date headers of its answers show it. May be used from several threads.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "model/time.hpp"
#include "support/http/client.hpp"

namespace repool::kube {

class ServerClock {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // For an answer that has just come, to a request that was sent then.
  void note(const http::Response& response, Instant sent);
  // This computer's time, if the answers allow that; else the nearest time that they allow.
  Time now() const;

 private:
  // What the server's clock showed at the steady clock's epoch. A header has only whole seconds.
  struct Bounds {
    Time earliest;
    Time latest;
  };

  mutable std::mutex mutex_;
  std::optional<Bounds> bounds_;
};

}  // namespace repool::kube
