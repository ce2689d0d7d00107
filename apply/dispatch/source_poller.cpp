#include "apply/dispatch/source_poller.hpp"

#include <algorithm>
#include <utility>

namespace repool::apply {

SourcePoller::SourcePoller(const DispatcherDeps& deps, const DispatcherOptions& terms,
                           TaskRunner& task_runner, std::function<void()> on_reading)
    : deps_(deps),
      options_(terms),
      task_runner_(task_runner),
      on_reading_(std::move(on_reading)),
      backoff_(first_backoff, 5min, terms.seed) {}

Time SourcePoller::tend(Time wanted) {
  if (reading_) return Time::max();
  const Time now = deps_.clock.now();
  if (const Time due = std::clamp(wanted, earliest_, latest_); now < due) return due;
  task_runner_.start(
      [this]() -> TaskRunner::Completion {
        return [this, revision = std::make_shared<const Revision>(deps_.revisions.read())] {
          succeed(revision);
        };
      },
      [this](const std::exception_ptr& failure) { fail(failure); });
  reading_ = true;
  ++begun_;
  earliest_ = now + std::min<Duration>(1s, options_.interval);
  deps_.metrics_state.edit([&](MetricValues& metric_values) { metric_values.reading_since = now; });
  return Time::max();
}

void SourcePoller::succeed(std::shared_ptr<const Revision> revision) {
  const Time now = deps_.clock.now();
  reading_ = false;
  latest_ = std::max(earliest_, now + options_.interval);
  backoff_.reset();
  if (std::exchange(failure_, nullptr)) deps_.reporter.note("", "the repository can be read again");
  revision_ = std::move(revision);
  revision_number_ = begun_;
  deps_.metrics_state.edit([&](MetricValues& metric_values) {
    metric_values.commit = revision_->source_revision.commit;
    metric_values.source_up = true;
    metric_values.source_success = now;
    metric_values.reading_since.reset();
  });
  on_reading_();
}

void SourcePoller::fail(const std::exception_ptr& failure) {
  reading_ = false;
  deps_.metrics_state.edit([](MetricValues& metric_values) { metric_values.reading_since.reset(); });
  // A stop cuts calls short, and that is no failure.
  if (deps_.clock.stop_requested()) return;
  earliest_ = latest_ = deps_.clock.now() + backoff_.next();
  const bool is_news = !failure_ || message_of(failure_) != message_of(failure);
  if (options_.watch && is_news)
    deps_.reporter.warn("", message_of(failure) + "; trying again, with growing pauses");
  failure_ = failure;
  deps_.metrics_state.edit([](MetricValues& metric_values) {
    metric_values.source_up = false;
    ++metric_values.source_errors;
  });
}

}  // namespace repool::apply
