#include "runtime/thread_executor.hpp"

#include <utility>

namespace repool {

void ThreadExecutor::start(std::function<void()> task) {
  auto& worker = workers_.emplace_back();
  worker.thread = std::jthread([this, &worker, task = std::move(task)] {
    task();
    worker.ended = true;
    clock_.wake();
  });
}

void ThreadExecutor::wait_until(Time deadline) {
  clock_.wait_until(deadline);
  workers_.remove_if([](const Worker& worker) { return worker.ended.load(); });
}

}  // namespace repool
