// Asks the policy's checks when a plan needs their answers, and not on every pass.
#pragma once

#include <vector>

#include "apply/ports/clock.hpp"
#include "apply/ports/cluster.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"

namespace repool::apply {

class CheckRunner {
 public:
  // It refers to its arguments.
  CheckRunner(const std::vector<Check>& checks, Clock& clock) : checks_(checks), clock_(clock) {}

  // Adds the answers if the plan asks for them. Returns whether it did, so that `plan` is out of date.
  bool extend(Cluster& api, const ClusterPlan& plan, ClusterObservation& observation);
  // After a change to the cluster, an earlier yes no longer counts.
  void forget_yes();

 private:
  const std::vector<Check>& checks_;
  Clock& clock_;
  std::vector<CheckResult> results_;
  Time expires_;
};

bool all_pass(const std::vector<CheckResult>& results);

}  // namespace repool::apply
