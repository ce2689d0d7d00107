// Rides out a short outage, such as an API server's restart, in a loop of passes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "apply/ports/clock.hpp"
#include "apply/ports/reporter.hpp"

namespace repool::apply {

class OutageRetry {
 public:
  OutageRetry(Reporter& reporter, std::string cluster) : reporter_(reporter), cluster_(std::move(cluster)) {}

  // Runs a pass, which returns when the next is due. If it throws Unavailable, the next is due soon; but that
  // is thrown on once passes have failed for a minute, or `deadline` has come.
  Time attempt(Clock& clock, Time deadline, const std::function<Time()>& pass);

 private:
  Reporter& reporter_;
  std::string cluster_;
  std::optional<Time> failing_since_;
  std::string cause_;
};

}  // namespace repool::apply
