// When a dispatcher reads the source, and what it does about a failure to.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "apply/dispatch/dispatcher.hpp"
#include "apply/dispatch/task_runner.hpp"
#include "model/backoff.hpp"

namespace repool::apply {

class SourcePoller {
 public:
  SourcePoller(const DispatcherDeps& deps, const DispatcherOptions& terms, TaskRunner& task_runner,
               std::function<void()> on_reading);

  // Begins a reading if one is due: after the interval, or at `wanted` unless it is backing off. Returns when
  // to ask again.
  Time tend(Time wanted);

  // Null before the first reading.
  const std::shared_ptr<const Revision>& revision() const { return revision_; }
  // Readings are numbered as they begin.
  std::uint64_t readings_begun() const { return begun_; }
  std::uint64_t revision_number() const { return revision_number_; }
  // Null unless the last reading failed.
  const std::exception_ptr& failure() const { return failure_; }

 private:
  void succeed(std::shared_ptr<const Revision> revision);
  void fail(const std::exception_ptr& failure);

  const DispatcherDeps& deps_;
  const DispatcherOptions& options_;
  TaskRunner& task_runner_;
  std::function<void()> on_reading_;
  Backoff backoff_;
  std::shared_ptr<const Revision> revision_;
  std::uint64_t begun_ = 0;
  std::uint64_t revision_number_ = 0;
  bool reading_ = false;
  Time earliest_;
  Time latest_;
  std::exception_ptr failure_;
};

}  // namespace repool::apply
