// Work that may be slow, done beside a loop that must never be. Only the loop's thread calls this.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "apply/ports/executor.hpp"

namespace repool::apply {

class TaskRunner {
 public:
  // What the loop is to do about the result.
  using Completion = std::function<void()>;

  explicit TaskRunner(Executor& executor) : executor_(executor) {}

  // `work` runs, and is destroyed, on a thread of its own. If it throws, `on_failure` is the completion.
  void start(std::function<Completion()> work, std::function<void(const std::exception_ptr&)> on_failure);
  // Closing connections takes time too.
  void discard(std::shared_ptr<const void> thing);
  // Runs the completions of those that have ended.
  void collect();
  bool all_done() const { return open_ == 0; }

 private:
  Executor& executor_;
  std::size_t open_ = 0;
  std::mutex mutex_;
  std::vector<Completion> completions_;
};

std::string message_of(const std::exception_ptr& failure);

}  // namespace repool::apply
