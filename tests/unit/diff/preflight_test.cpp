#include <algorithm>

#include "diff/standalone_preflight.hpp"
#include "diff/state/records.hpp"
#include "model/error.hpp"
#include "tests/support/fakes/manifests.hpp"
#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

// "VERSION: RISK RISK" for each upgrade edge.
Lines upgrade_edges_in(const ClusterPlan& plan) {
  Lines lines;
  for (const auto& update : plan.updates) {
    lines.push_back(update.version + ":");
    for (const auto& name : update.risk_names) lines.back() += " " + name;
  }
  return lines;
}

}  // namespace

TEST_CASE("a preflight to a later version goes by way of the one that is committed") {
  const Policy policy{.known_risks = {{.name = "Hangs", .to = {Version{1, 34, 0}, Version{1, 34, 5}}}}};
  const auto recorded = diff::converged_records(at(older, {control("cp", 3)}));
  const auto checked = [&](const Version& committed) {
    return diff::preflight(at(committed, {control("cp", 3)}, policy), recorded, {}, Version{1, 35, 0})
        .clusters.at(0);
  };
  CHECK(has_blocker(checked(newer)));
  CHECK(upgrade_edges_in(checked(newer)).at(0) == Containing{"v1.34.3:"});
  CHECK_FALSE(has_blocker(checked({1, 34, 5})));
  CHECK_FALSE(has_blocker(checked(older)));
  CHECK(upgrade_edges_in(checked(older)).at(0) == Containing{"v1.34: "});
}

TEST_CASE_FIXTURE(CheckedCluster, "in any cluster, a preflight warns of draining half of the control nodes") {
  const auto warns = [&] {
    const auto plan = diff::preflight("any", seen, policy, {.drain = {"a"}});
    return std::ranges::count(plan.risks, "ApiDowntime", &Risk::name) == 1;
  };
  CHECK_FALSE(warns());
  for (const auto* name : {"a", "b"}) node(name).metadata.labels[keys::control_plane] = "";
  CHECK(warns());
  node("c").metadata.labels[keys::control_plane] = "";
  CHECK_FALSE(warns());
  const auto drain_unknown = [&] { diff::preflight("any", seen, policy, {.drain = {"d"}}); };
  CHECK_THROWS_AS(drain_unknown(), Error);
  CHECK(error_of(drain_unknown) == Naming{"node d"});
}

}  // namespace repool::test
