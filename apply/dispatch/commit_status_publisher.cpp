#include "apply/dispatch/commit_status_publisher.hpp"

#include <algorithm>
#include <exception>

namespace repool::apply {

Time Announcer::tend(const std::string& commit, CommitState state) {
  const Time now = desk_.clock.now();
  const News news{commit, state};
  if (std::exchange(newest_, news) != news) newest_since_ = now;
  if (telling_ || told_ == news) return Time::max();
  // Else every restart would set a converged commit back to pending, until its clusters have been looked at.
  const Time settled = newest_since_ + (state == CommitState::Unfinished ? 30s : 0s);
  if (const Time due = std::max(settled, retry_at_); now < due) return due;
  errands_.start(
      [this, news]() -> Errands::Sequel {
        desk_.revisions.announce(news.first, news.second);
        return [this, news] {
          telling_ = false;
          told_ = news;
          backoff_.reset();
          last_failure_.clear();
        };
      },
      [this](const std::exception_ptr& failure) {
        telling_ = false;
        told_.reset();
        retry_at_ = desk_.clock.now() + backoff_.next();
        if (const auto message = message_of(failure); std::exchange(last_failure_, message) != message)
          desk_.reporter.warn("", message + "; trying again, with growing pauses");
      });
  telling_ = true;
  return Time::max();
}

}  // namespace repool::apply
