// Follows the source, and keeps a run going for each cluster that needs one. Its loop waits for no remote and
// no cluster, so one that fails, hangs or waits holds up no other.
#pragma once

#include <cstdint>
#include <functional>

#include "apply/dispatch/metrics_state.hpp"
#include "apply/dispatch/revision.hpp"
#include "apply/dispatch/survey.hpp"
#include "apply/ports/executor.hpp"

namespace repool::apply {

inline constexpr Duration first_backoff = 5s;

struct DispatcherOptions {
  bool watch = false;  // Else it ends once every cluster has had its run at the newest commit.
  Time deadline = Time::max();
  Duration interval = 1min;  // Between readings of the source, and between looks at a cluster without work.
  bool announces = false;    // Whether a watch tells the forge how each commit stands.
  std::uint64_t seed = 0;    // Of the jitter.
  std::function<void()> on_turn = [] {};  // Called from the loop, every few seconds at least.
};

struct DispatcherDeps {
  Revisions& revisions;
  Executor& executor;
  Clock& clock;
  Reporter& reporter;
  MetricsState& metrics_state;
};

// Returns how the newest commit stands, once nothing that it has started is at work. Unless it watches, it
// throws if the source cannot be read.
Outcome dispatch(const DispatcherDeps& deps, const DispatcherOptions& terms);

}  // namespace repool::apply
