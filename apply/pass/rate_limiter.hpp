// Keeps a loop of passes from spinning in a large or busy cluster, where every event would bring one.
#pragma once

#include "apply/ports/clock.hpp"

namespace repool::apply {

class RateLimiter {
 public:
  // Waits until `due`, or until something has changed. A change ends the wait only after a rest of three
  // times what a pass takes, so the passes that events bring use a quarter of a core.
  void wait(Clock& clock, Time pass_began, Time due);

 private:
  Duration last_cost_{};
};

}  // namespace repool::apply
