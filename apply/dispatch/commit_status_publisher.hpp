// Keeps the forge told how the newest commit stands, with one call for each change.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "apply/dispatch/backoff.hpp"
#include "apply/dispatch/dispatcher.hpp"
#include "apply/dispatch/task_runner.hpp"

namespace repool::apply {

class Announcer {
 public:
  Announcer(const Desk& desk, const Terms& terms, Errands& errands)
      : desk_(desk), errands_(errands), backoff_(10min, terms.seed + 1) {}

  // Returns when to ask again.
  Time tend(const std::string& commit, CommitState state);

 private:
  using News = std::pair<std::string, CommitState>;

  const Desk& desk_;
  Errands& errands_;
  Backoff backoff_;
  std::optional<News> told_;
  std::optional<News> newest_;
  Time newest_since_;
  Time retry_at_;
  bool telling_ = false;
  std::string last_failure_;
};

}  // namespace repool::apply
