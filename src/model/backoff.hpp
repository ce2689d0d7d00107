// The pauses between attempts at something that keeps failing.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "model/time.hpp"

namespace repool {

// `first`, doubled for each earlier pause, up to `longest`.
Duration nominal_pause(Duration first, Duration longest, int earlier_pauses);
// From half of `pause` to all of it, so that those that failed together do not come back together.
Duration with_jitter(Duration pause);

class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest) {}
  // With a seed, the jitter is the same in each run.
  Backoff(Duration first, Duration longest, std::uint64_t seed)
      : first_(first), longest_(longest), random_(seed) {}

  Duration next();
  void reset() { pauses_ = 0; }

 private:
  Duration first_;
  Duration longest_;
  int pauses_ = 0;
  std::optional<std::mt19937_64> random_;
};

}  // namespace repool
