#include "kube/client/backoff.hpp"

#include <algorithm>

#include "support/jitter.hpp"

namespace repool::kube {

Duration Backoff::next() {
  const auto pause = with_jitter(ceiling_);
  ceiling_ = std::min(ceiling_ * 2, longest_);
  return pause;
}

}  // namespace repool::kube
