// Says what is being waited for, once rather than on every pass.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/ports/reporter.hpp"
#include "apply/ports/status_store.hpp"
#include "model/time.hpp"

namespace repool::apply {

class WaitLog {
 public:
  WaitLog(Reporter& reporter, std::string cluster) : reporter_(reporter), cluster_(std::move(cluster)) {}

  // `idle` says that no step can be taken.
  void update(const std::vector<Wait>& waits, bool idle, Time now);
  // Notes one more at once, and leaves the others standing.
  void add(const Wait& wait);
  // When a wait that has not been logged yet will have lasted long enough.
  Time next_due() const;

 private:
  struct Entry {
    Time due;
    bool logged = false;
  };

  Reporter& reporter_;
  std::string cluster_;
  std::map<std::string, Entry> entries_;  // By message.
  std::optional<std::string> operator_notice_;
};

// "waiting for operator to remove label ...", if locks are all that these waits come down to.
std::optional<std::string> operator_notice(const std::vector<Wait>& waits);

Wait lease_wait(const LeaseHolder& holder);

// A line for each step. `step_waits` are what the steps that are not held came to.
std::vector<NodeProgress> node_progress(const ClusterPlan& plan, const std::vector<Wait>& step_waits);
// What to show beside a node's name.
std::string short_state(const Wait& wait);

}  // namespace repool::apply
