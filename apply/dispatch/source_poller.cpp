#include "apply/dispatch/source_poller.hpp"

#include <algorithm>
#include <utility>

namespace repool::apply {

SourceReader::SourceReader(const Desk& desk, const Terms& terms, Errands& errands,
                           std::function<void()> on_reading)
    : desk_(desk),
      terms_(terms),
      errands_(errands),
      on_reading_(std::move(on_reading)),
      backoff_(5min, terms.seed) {}

Time SourceReader::tend(Time wanted) {
  if (reading_) return Time::max();
  const Time now = desk_.clock.now();
  if (const Time due = std::clamp(wanted, earliest_, latest_); now < due) return due;
  errands_.start(
      [this]() -> Errands::Sequel {
        return [this, revision = std::make_shared<const Revision>(desk_.revisions.read())] {
          succeed(revision);
        };
      },
      [this](const std::exception_ptr& failure) { fail(failure); });
  reading_ = true;
  ++begun_;
  earliest_ = now + std::min<Duration>(1s, terms_.interval);
  desk_.scoreboard.edit([&](Scores& scores) { scores.reading_since = now; });
  return Time::max();
}

void SourceReader::succeed(std::shared_ptr<const Revision> revision) {
  const Time now = desk_.clock.now();
  reading_ = false;
  latest_ = std::max(earliest_, now + terms_.interval);
  backoff_.reset();
  if (std::exchange(failure_, nullptr)) desk_.reporter.note("", "the repository can be read again");
  revision_ = std::move(revision);
  revision_number_ = begun_;
  desk_.scoreboard.edit([&](Scores& scores) {
    scores.commit = revision_->origin.commit;
    scores.source_up = true;
    scores.source_success = now;
    scores.reading_since.reset();
  });
  on_reading_();
}

void SourceReader::fail(const std::exception_ptr& failure) {
  reading_ = false;
  desk_.scoreboard.edit([](Scores& scores) { scores.reading_since.reset(); });
  // A stop cuts calls short, and that is no failure.
  if (desk_.clock.stop_requested()) return;
  earliest_ = latest_ = desk_.clock.now() + backoff_.next();
  const bool is_news = !failure_ || message_of(failure_) != message_of(failure);
  if (terms_.watch && is_news)
    desk_.reporter.warn("", message_of(failure) + "; trying again, with growing pauses");
  failure_ = failure;
  desk_.scoreboard.edit([](Scores& scores) {
    scores.source_up = false;
    ++scores.source_errors;
  });
}

}  // namespace repool::apply
