#include "diff/preflight/checks/lifted_guards.hpp"
#include "model/identity.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

const Time built = *parse_time("2030-01-01T00:00:00Z");

// A cluster that has converged, whose machines were made a minute apart, highest ordinal first.
struct AgedCluster {
  AgedCluster() {
    Time created = built;
    for (auto index = seen.machines.size(); index-- > 0; created += 1min)
      seen.machines[index].created = seen.nodes[index].created = created;
    seen.assumed = false;
  }

  ClusterPlan plan_at(Time now) {
    seen.at = now;
    return diff::plan(desired, recorded, {Target::Sandbox, {{"prod", seen}}}).clusters.at(0);
  }

  Desired desired = prod({hosts("cp", {"h1"}, Role::Control), compute("web", 3)}, {.max_node_age = 720h});
  Recorded recorded = diff::converged_records(desired);
  ClusterObservation seen = diff::assumed_observation(&recorded.at("prod"));
};

}  // namespace

TEST_CASE_FIXTURE(AgedCluster, "a plan says when the oldest machine comes of age") {
  const auto plan = plan_at(built + 719h);
  CHECK_FALSE(has_work(plan));
  CHECK(plan.changes_at == built + 720h);
}

TEST_CASE_FIXTURE(AgedCluster, "the oldest machine gets a successor of another name, and goes after that") {
  const auto plan = plan_at(built + 1000h);
  REQUIRE(steps_of(plan) == EachNaming{{"create-node web/3", "maxNodeAge"}, {"remove-node web/3", "720h"}});
  CHECK(plan.steps[0].node.name != plan.steps[1].node.name);
  CHECK(plan.steps[0].node.name.size() == plan.steps[1].node.name.size());
  CHECK_FALSE(plan.steps[0].hold);
  CHECK(plan.steps[1].hold);
  CHECK(plan.machines.peak == 5);
  CHECK(plan.machines.after == 4);
}

TEST_CASE_FIXTURE(AgedCluster, "no replacement for age begins while a node is down") {
  seen.nodes.at(1).readiness = Readiness::NotReady;
  seen.nodes.at(1).readiness_since = built + 1000h;
  CHECK(steps_of(plan_at(built + 1000h)) == Lines{});
}

TEST_CASE_FIXTURE(AgedCluster,
                  "a network with no spare address is a wait for an old machine, and no refusal") {
  desired = prod({hosts("cp", {"h1"}, Role::Control), compute("web", 1)}, {.max_node_age = 720h});
  desired.clusters[0].network = "192.168.2.0/30";
  recorded = diff::converged_records(desired);
  seen = diff::assumed_observation(&recorded.at("prod"));
  seen.assumed = false;
  const auto plan = plan_at(built);
  CHECK_FALSE(is_refused(plan));
  CHECK(steps_of(plan) == Lines{});
  REQUIRE(plan.waits.size() == 1);
  CHECK(plan.waits[0].message == Naming{"maxNodeAge", "NetworkTooSmall"});
}

TEST_CASE("an offline plan replaces no machine for its age, and names a new or shorter maxNodeAge") {
  const auto with = [](std::optional<Duration> age) {
    return prod({compute("web", 2)}, {.max_node_age = age});
  };
  CHECK_FALSE(has_work(plan_change(with({}), with(1h))));
  CHECK(diff::lifted_guards("prod", with({}), with(2h)).size() == 1);
  CHECK(diff::lifted_guards("prod", with(2h), with(1h)).size() == 1);
  CHECK(diff::lifted_guards("prod", with(1h), with(2h)).empty());
  CHECK(diff::lifted_guards("prod", with(1h), with({})).empty());
}

}  // namespace repool::test
