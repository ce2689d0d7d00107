// Takes a plan's add-on steps, and decides when one that has failed is tried again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "apply/pass/observer.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// Whether all that is left of the plan is an add-on that has failed, and the steps behind it.
bool only_failed_addon_left(const ClusterPlan& plan, const std::vector<Wait>& waits);

class AddonRunner {
 public:
  explicit AddonRunner(const SourceRevision& source_revision) : source_revision_(source_revision) {}

  // They point into the plan.
  std::vector<const ClusterStep*> ready_steps(const ClusterPlan& plan, const ClusterObservation& seen) const;
  void take(Pass& pass, const ClusterStep& step, const AddonSurvey& seen, Observer& observer);
  // For the steps that have failed in a way that could not be stored in the cluster.
  std::vector<Wait> waits(const ClusterPlan& plan) const;

 private:
  static void remove(Pass& pass, const ClusterStep& step);
  void apply(Pass& pass, const ApplyAddon& change, const AddonState& before);

  const SourceRevision& source_revision_;
  StringMap errors_;                     // By name.
  std::map<std::string, Time> retries_;  // By name, for those that failed in this run and changed nothing.
};

}  // namespace repool::apply
