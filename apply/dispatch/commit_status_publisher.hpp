// Keeps the forge told how the newest commit stands, with one call for each change.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "apply/dispatch/dispatcher.hpp"
#include "apply/dispatch/task_runner.hpp"
#include "model/backoff.hpp"

namespace repool::apply {

class CommitStatusPublisher {
 public:
  CommitStatusPublisher(const DispatcherDeps& deps, const DispatcherOptions& terms, TaskRunner& task_runner)
      : deps_(deps), task_runner_(task_runner), backoff_(first_backoff, 10min, terms.seed + 1) {}

  // Returns when to ask again.
  Time tend(const std::string& commit, CommitState state);

 private:
  using Update = std::pair<std::string, CommitState>;

  const DispatcherDeps& deps_;
  TaskRunner& task_runner_;
  Backoff backoff_;
  std::optional<Update> told_;
  std::optional<Update> newest_;
  Time newest_since_;
  Time retry_at_;
  bool telling_ = false;
  std::string last_failure_;
};

}  // namespace repool::apply
