#include "diff/scope.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

// As "upgrade cp/2 v1.34.3"; a removal has no version.
Lines moves(const Desired& before, const Desired& after) {
  Lines lines;
  for (const auto& step : plan_change(before, after, Target::Unknown).steps) {
    const auto action = to_string(step.action());
    lines.push_back(action.substr(0, action.find('-')) + " " + alias(step.node.name) +
                    (step.action() == Action::RemoveNode ? "" : " " + to_string(version_of(step))));
  }
  return lines;
}

Pool balancer(const std::string& name, const std::string& pool_name, int count) {
  auto pool = compute(pool_name, count);
  pool.role = Role::LoadBalancer;
  pool.balancer = name;
  return pool;
}

}  // namespace

TEST_CASE(
    "S24: a bump upgrades the control nodes, then replaces dynamic pools in turn, then upgrades static "
    "ones") {
  const std::vector pools{control("cp", 2), compute("a", 1), compute("b", 1), hosts("rack", {"h1", "h2"}),
                          balancer("edge", "lb", 1)};
  CHECK(moves(at(older, pools), at(newer, pools)) ==
        Lines{"upgrade cp/2 v1.34.3", "upgrade cp/1 v1.34.3", "create a/1 v1.34.3", "remove a/1",
              "create b/1 v1.34.3", "remove b/1", "upgrade rack/2 v1.34.3", "upgrade rack/1 v1.34.3"});
  const auto machines = plan_change(at(older, pools), at(newer, pools), Target::Unknown).machines;
  CHECK(std::tuple(machines.now, machines.peak, machines.after) == std::tuple(7, 8, 7));
}

TEST_CASE("upgrade: InPlace keeps the machines, but a node that is about to go is not upgraded") {
  CHECK(moves(at(older, {compute("a", 3)}), at(newer, {compute("a", 2)}, {.upgrade_in_place = true})) ==
        Lines{"upgrade cp/1 v1.34.3", "remove a/3", "upgrade a/2 v1.34.3", "upgrade a/1 v1.34.3"});
}

TEST_CASE(
    "S24: with a bump, a new compute pool comes after the control plane's upgrade, and a new control pool "
    "before") {
  CHECK(moves(at(older, {control("c1", 1), compute("old", 1)}),
              at(newer, {control("c2", 1), compute("new", 1)})) ==
        Lines{"create c2/1 v1.33.4", "remove c1/1", "upgrade c2/1 v1.34.3", "create new/1 v1.34.3",
              "remove old/1"});
}

TEST_CASE("S24: versions are judged by what runs, not by what was last asked for") {
  const std::vector pools{control("cp", 2), compute("a", 1)};
  auto recorded = diff::converged_records(at(older, pools));
  auto& nodes = recorded.at("prod").nodes;
  const auto plan = [&](const Version& version) {
    return diff::plan(at(version, pools), recorded, {}).clusters.at(0);
  };

  nodes[1].version = newer;
  CHECK(steps_of(plan(newer)).front() == Naming{"upgrade-node cp/1", "v1.33.4 -> v1.34.3"});
  CHECK(risks_of(plan(older)).starts_with("blocker VersionDowngrade"));
  CHECK(risks_of(plan({1, 35, 0})).starts_with("blocker VersionSkip"));

  nodes[0].version = newer;
  nodes[2].version = Version{1, 31, 0};
  CHECK(risks_of(plan({1, 35, 0})).starts_with("blocker VersionSkew"));
}

TEST_CASE("S24: a locked control node holds back the rest of an upgrade") {
  auto recorded = diff::converged_records(at(older, {compute("a", 1)}));
  recorded.at("prod").nodes[0].locked = true;
  const auto plan = diff::plan(at(newer, {compute("a", 1)}), recorded, {}).clusters.at(0);
  CHECK(plan.steps.at(0).hold->reason == "Locked");
  for (const auto& step : plan.steps) CHECK(step.hold);
}

TEST_CASE("a static host is known by its address, and the others keep their names when it goes") {
  CHECK(steps_of(plan_change(prod({hosts("rack", {"h1", "h2"})}), prod({hosts("rack", {"h0", "h2"})}))) ==
        EachNaming{{"create-node rack/3", "h0", "added"}, {"remove-node rack/1", "h1", "left"}});
}

TEST_CASE(
    "a static host may not change its role or its cluster in one commit, nor the only control host its "
    "pool") {
  const auto before = prod({hosts("cp", {"h1"}, Role::Control), hosts("rack", {"h2", "h3"})});
  CHECK(first_risk_of(
            plan_change(before, prod({hosts("cp", {"h1", "h2"}, Role::Control), hosts("rack", {"h3"})}))) ==
        Naming{"blocker HostInUse", "h2", "compute", "prod"});
  CHECK(first_risk_of(
            plan_change(before, prod({hosts("cp2", {"h1"}, Role::Control), hosts("rack", {"h2", "h3"})}))) ==
        Naming{"blocker HostInUse", "h1", "only"});

  auto two = prod({hosts("cp", {"h1"}, Role::Control), hosts("rack", {"h3"})});
  two.clusters.insert(two.clusters.begin(), prod({hosts("far", {"h2"})}).clusters[0]);
  two.clusters[0].name = "other";
  CHECK(first_risk_of(plan_change(before, two)) == Naming{"blocker HostInUse", "h2"});
}

TEST_CASE("a pool cannot turn from dynamic to static, or back, under one name") {
  CHECK(risks_of(plan_change(prod({compute("a", 1)}), prod({hosts("a", {"h1"})})))
            .starts_with("blocker ImmutableField"));
  CHECK(risks_of(plan_change(prod({hosts("a", {"h1"})}), prod({compute("a", 1)})))
            .starts_with("blocker ImmutableField"));
}

TEST_CASE("each load balancer gets its own machines of a pool, and none in the sandbox") {
  const auto before = prod({balancer("one", "lb", 1)});
  const auto after = prod({balancer("one", "lb", 1), balancer("two", "lb", 1)});
  const auto plan = plan_change(before, after, Target::Unknown);
  REQUIRE(plan.steps.size() == 1);
  CHECK(plan.steps[0].node.role == Role::LoadBalancer);
  CHECK(plan.steps[0].node.name.starts_with("two-lb-"));
  CHECK(plan_change(prod({}), after, Target::Sandbox).steps.empty());
}

TEST_CASE("S10: a pool that shrinks as it is replaced keeps its surplus until the other pools have grown") {
  CHECK(moves(at(older, {compute("a", 3), compute("b", 1)}), at(newer, {compute("a", 1), compute("b", 2)})) ==
        Lines{"upgrade cp/1 v1.34.3", "create a/1 v1.34.3", "remove a/1", "create b/1 v1.34.3",
              "create b/2 v1.34.3", "remove b/1", "remove a/3", "remove a/2"});
}

TEST_CASE("renaming the pool of the only compute host is a blocker, since its pods would have no node") {
  CHECK(risks_of(plan_change(prod({hosts("a", {"h1"})}), prod({hosts("b", {"h1"})})))
            .starts_with("blocker LastComputeNode"));
}

TEST_CASE("a host of a cluster that --cluster leaves out is still in use") {
  auto recorded = diff::converged_records(prod({hosts("rack", {"h1"})}));
  auto desired = prod({hosts("far", {"h1"})});
  desired.clusters[0].name = "other";
  diff::narrow_to("other", desired, recorded);
  CHECK(risks_of(diff::plan(desired, recorded, {}).clusters.at(0)).starts_with("blocker HostInUse"));
}

TEST_CASE("a load balancer that goes, or whose names or roles change, is a warning") {
  auto before = prod({});
  before.clusters[0].load_balancers["api"].dns = {"names", "example.com", "a"};
  auto after = before;
  after.clusters[0].load_balancers["api"].dns = {"names", "example.com", "b"};
  CHECK(risks_of(plan_change(before, after)) ==
        Naming{"warning LoadBalancerChange", "api", "from a.example.com", "to b.example.com"});
  CHECK(first_risk_of(plan_change(before, prod({}))) == Naming{"warning LoadBalancerChange", "api", "goes"});
}

}  // namespace repool::test
