#include "kube/backoff.hpp"

#include <algorithm>
#include <random>

namespace repool::kube {

Duration Backoff::next() {
  std::random_device random;
  std::uniform_int_distribution<Duration::rep> jittered(ceiling_.count() / 2, ceiling_.count());
  ceiling_ = std::min(ceiling_ * 2, longest_);
  return Duration(jittered(random));
}

}  // namespace repool::kube
