#include "model/plan.hpp"

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace repool {

std::string to_string(Severity severity) { return severity == Severity::Blocker ? "blocker" : "warning"; }

std::vector<Wait> all_waits(const ClusterPlan& plan) {
  std::vector<Wait> waits;
  for (const auto& step : plan.steps) {
    if (step.hold) waits.push_back(*step.hold);
  }
  for (const auto& step : plan.cluster_steps) {
    if (step.hold) waits.push_back(*step.hold);
  }
  waits.insert(waits.end(), plan.waits.begin(), plan.waits.end());
  return waits;
}

std::size_t count_steps(const ClusterPlan& plan, Action action) {
  return static_cast<std::size_t>(std::ranges::count(plan.steps, action, &Step::action));
}

std::vector<std::string> count_cluster_steps(const std::vector<ClusterStep>& steps) {
  std::map<const ClusterStepWords*, std::size_t> counts;
  for (const auto& step : steps) ++counts[&words_of(step)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [words, count] : counts)
    parts.push_back(counted(count, words->noun) + " to " + words->verb);
  return parts;
}

bool has_blocker(const ClusterPlan& plan) {
  return std::ranges::count(plan.risks, Severity::Blocker, &Risk::severity) > 0;
}

bool is_refused(const ClusterPlan& plan) { return !plan.checks_only && has_blocker(plan); }

bool creates_only(const Plan& plan) {
  return is_refused(plan) && std::ranges::all_of(plan.clusters, [](const ClusterPlan& cluster) {
           return !is_refused(cluster) || cluster.creates_only;
         });
}

bool is_refused(const Plan& plan) {
  return std::ranges::any_of(plan.clusters, [](const ClusterPlan& cluster) { return is_refused(cluster); });
}

}  // namespace repool
