#include "model/backoff.hpp"

#include <algorithm>

namespace repool {
namespace {

Duration jittered(Duration pause, auto&& random) {
  return Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

}  // namespace

Duration nominal_pause(Duration first, Duration longest, int earlier_pauses) {
  return std::min(first * (1 << std::min(earlier_pauses, 20)), longest);
}

Duration with_jitter(Duration pause) { return jittered(pause, std::random_device()); }

Duration Backoff::next() {
  const auto pause = nominal_pause(first_, longest_, pauses_++);
  return random_ ? jittered(pause, *random_) : with_jitter(pause);
}

}  // namespace repool
