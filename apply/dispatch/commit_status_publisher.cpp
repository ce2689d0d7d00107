#include "apply/dispatch/commit_status_publisher.hpp"

#include <algorithm>
#include <exception>

namespace repool::apply {

Time CommitStatusPublisher::tend(const std::string& commit, CommitState state) {
  const Time now = deps_.clock.now();
  const Update update{commit, state};
  if (std::exchange(newest_, update) != update) newest_since_ = now;
  if (telling_ || told_ == update) return Time::max();
  // Else every restart would set a converged commit back to pending, until its clusters have been looked at.
  const Time settled = newest_since_ + (state == CommitState::Unfinished ? 30s : 0s);
  if (const Time due = std::max(settled, retry_at_); now < due) return due;
  task_runner_.start(
      [this, update]() -> TaskRunner::Completion {
        deps_.revisions.announce(update.first, update.second);
        return [this, update] {
          telling_ = false;
          told_ = update;
          backoff_.reset();
          last_failure_.clear();
        };
      },
      [this](const std::exception_ptr& failure) {
        telling_ = false;
        told_.reset();
        retry_at_ = deps_.clock.now() + backoff_.next();
        if (const auto message = message_of(failure); std::exchange(last_failure_, message) != message)
          deps_.reporter.warn("", message + "; trying again, with growing pauses");
      });
  telling_ = true;
  return Time::max();
}

}  // namespace repool::apply
