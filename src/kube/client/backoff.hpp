// Pauses between tries.
#pragma once

#include "kube/client/limits.hpp"

namespace repool::kube {

// Each pause is about twice the last, up to a limit, and jittered so that clients don't come back in step.
class Backoff {
 public:
  explicit Backoff(const Tuning& tuning) : first_(tuning.first_pause), longest_(tuning.longest_pause) {}

  Duration next();
  void reset() { ceiling_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration ceiling_ = first_;
};

}  // namespace repool::kube
