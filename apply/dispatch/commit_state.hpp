// How a commit stands on all of its clusters together.
#pragma once

#include "apply/dispatch/survey.hpp"

namespace repool::apply {

// The first that holds.
enum class CommitState {
  Failed,
  Refused,
  CheckedOnly,  // The mode Preflight is all that keeps the clusters from converging.
  Stopped,      // A workload is down, or could not be started again.
  Unfinished,
  Converged,
};

CommitState state_of(const Outcome& outcome);

}  // namespace repool::apply
