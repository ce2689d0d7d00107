// Offline plans, and a short way to write them.
#pragma once

#include "diff/diff.hpp"
#include "diff/state/records.hpp"
#include "tests/support/fakes/each_naming.hpp"
#include "tests/support/fakes/manifests.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

inline ClusterPlan plan_change(const Desired& before, const Desired& after, Target target = Target::Sandbox) {
  return diff::plan(after, diff::converged_records(before), {target}).clusters.at(0);
}

// As "create-node web/2: count 1 -> 2".
inline Lines steps_of(const ClusterPlan& plan) {
  Lines lines;
  for (const auto& step : plan.steps)
    lines.push_back(to_string(step.action()) + " " + alias(step.node.name) + ": " + step.reason);
  return lines;
}

// As "blocker Name: message", a line each.
inline std::string risks_of(const ClusterPlan& plan) {
  std::string text;
  for (const auto& risk : plan.risks) {
    // The tests' versions stay as they are while releases end. releases_test.cpp has that warning.
    if (risk.name != "VersionEnded")
      text += to_string(risk.severity) + " " + risk.name + ": " + risk.message + "\n";
  }
  return text;
}

// The first line of that, or nothing.
inline std::string first_risk_of(const ClusterPlan& plan) {
  const auto all = risks_of(plan);
  return all.substr(0, all.find('\n'));
}

}  // namespace repool::test
