// The pauses between attempts at something that keeps failing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "model/time.hpp"

namespace repool::apply {

class Backoff {
 public:
  Backoff(Duration cap, std::uint64_t seed) : cap_(cap), random_(seed) {}

  // 5 s, doubled each time up to the cap, less up to half of that, so that what failed together drifts apart.
  Duration next() {
    full_ = std::clamp<Duration>(2 * full_, 5s, cap_);
    return Duration(std::uniform_int_distribution(full_.count() / 2, full_.count())(random_));
  }
  void reset() { full_ = {}; }

 private:
  Duration cap_;
  Duration full_{};
  std::mt19937_64 random_;
};

}  // namespace repool::apply
