// A cluster for the checks of a preflight to look at.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "diff/preflight/checks/checks.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// The Ready nodes a, b and c, of which a is leaving. All else is in the namespace "shop".
struct CheckedCluster {
  CheckedCluster();

  // One Ready pod on each of these nodes, named NAME-0 and so on, with the label app=NAME. Of the kinds, a
  // Deployment and a StatefulSet get their Controllers, and "" is no owner.
  void run(const std::string& kind, const std::string& name, const Lines& on);
  // It selects app=APP, and allows nothing now. `setting` is as "min 2" or "max 25%".
  Budget& budget(const std::string& app, const std::string& setting, const std::string& name = "");
  void pin(const std::string& claim, const std::string& key, const Lines& values);

  Pod& pod(const std::string& name);
  Node& node(const std::string& name);
  Workloads& workloads() { return seen.contents->workloads; }
  ClusterObjects& cluster_objects() { return seen.contents->cluster_objects; }

  diff::ClusterSnapshot snapshot() const { return {seen, policy, leaving, in_place}; }
  // Those of workloads and of health that have this name.
  std::vector<Risk> risks(const std::string& name) const;
  // The only one; the test fails unless there is exactly one.
  Risk risk(const std::string& name) const;
  // "blocker", "warning" or "none"; several are joined by commas.
  std::string verdict(const std::string& name) const;

  ClusterObservation seen;
  Policy policy;
  std::set<std::string> leaving{"a"};
  std::set<std::string> in_place;
};

std::string severities_of(const std::vector<Risk>& risks);

}  // namespace repool::test
