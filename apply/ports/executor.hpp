// The port to threads that outlive the call which starts them.
#pragma once

#include <functional>

#include "model/time.hpp"

namespace repool::apply {

class Executor {
 public:
  virtual ~Executor() = default;

  // Returns at once. The task must not throw.
  virtual void start(std::function<void()> task) = 0;
  // Returns at `deadline`, or sooner if a task has ended or a stop has been requested since the last call.
  virtual void wait_until(Time deadline) = 0;
};

}  // namespace repool::apply
