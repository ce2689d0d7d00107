#include "apply/dispatch/task_runner.hpp"

#include <utility>

namespace repool::apply {

void TaskRunner::start(std::function<Completion()> work,
                       std::function<void(const std::exception_ptr&)> on_failure) {
  executor_.start([this, work = std::move(work), on_failure = std::move(on_failure)]() mutable {
    Completion completion;
    try {
      completion = work();
    } catch (const std::exception&) {
      completion = [on_failure, failure = std::current_exception()] { on_failure(failure); };
    }
    work = nullptr;
    const std::lock_guard lock(mutex_);
    completions_.push_back(std::move(completion));
  });
  ++open_;
}

void TaskRunner::discard(std::shared_ptr<const void> thing) {
  if (thing) start([thing = std::move(thing)] { return Completion([] {}); }, {});
}

void TaskRunner::collect() {
  std::vector<Completion> due;
  {
    const std::lock_guard lock(mutex_);
    due.swap(completions_);
  }
  open_ -= due.size();
  for (const auto& completion : due) completion();
}

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace repool::apply
