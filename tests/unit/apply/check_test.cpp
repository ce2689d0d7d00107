#include "tests/unit/apply/canaries.hpp"

namespace repool::test {

TEST_CASE("a check that fails, or gives an error, holds the next node but not the drain under way") {
  World world(old_pool(2, checked()));
  world.api().add_app({.name = "web", .replicas = 2});
  auto verdict = GateAnswer::Verdict::No;
  SUBCASE("no") {}
  SUBCASE("an error") { verdict = GateAnswer::Verdict::Error; }
  world.once_after("evict", [&] { world.api().gated.refuse("errors", "too many", verdict); });
  CHECK(world.apply(new_pool(2, checked()), 5min) == "Waiting");
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/2", "destroy old/2"});
  CHECK(wait_of(world, wait_reasons::check).message == Naming{"errors", "too many"});
  world.api().gated.allow("errors");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("a yes from before a node's drain does not let the next node go") {
  World world(old_pool(2, checked()));
  world.once_after("destroy", [&] { world.api().gated.refuse("errors", "too many"); });
  CHECK(world.apply(new_pool(2, checked()), 2min) == "Waiting");
  CHECK(world.did({"cordon"}) == Lines{"cordon old/2"});
}

TEST_CASE("checks hold control nodes, work in place and a smaller count") {
  const std::vector pools{hosts("rack", {"h1", "h2"}), compute("web", 2)};
  World world(at(older, pools, checked()));
  world.api().gated.refuse("errors", "too many");
  auto next = at(newer, pools, checked());
  SUBCASE("an upgrade") {}
  SUBCASE("a reboot") { next = at(older, pools, checked({.reboot_token = "now"})); }
  SUBCASE("a count") { next = at(older, {pools[0], compute("web", 1)}, checked()); }
  CHECK(world.apply(next, 2min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S27, S30: a plan and an idle run ask no check, and the plan names the checks and the canary") {
  World world(old_pool(2, with_canary()));
  world.api().add_app({.name = "web", .replicas = 2});
  world.before_call = [](const std::string& call) { CHECK_FALSE(call.starts_with("read-check")); };
  CHECK(world.rerun() == "Converged");
  CHECK(world.store.commits.empty());
  const auto rollout = world.plan(new_pool(2, with_canary())).rollout;
  CHECK(rollout.checks == Lines{"errors"});
  REQUIRE(rollout.first_nodes.size() == 1);
  CHECK(alias(rollout.first_nodes[0]) == "old/2");
  CHECK_FALSE(world.plan(old_pool(3, with_canary())).rollout.canary);
}

TEST_CASE("S4: no check holds a revert, but one holds the same change when it comes again") {
  auto before = old_pool(2, checked());
  auto after = new_pool(2, checked());
  SUBCASE("of a pool") {}
  SUBCASE("of hosts' settings") {
    before = after = prod({hosts("rack", {"h1", "h2"})}, checked());
    after.clusters[0].settings.extra_packages = {"tree"};
  }
  World world(before);
  REQUIRE(world.apply(after) == "Converged");
  world.api().gated.refuse("errors", "too many");
  world.effects.clear();
  CHECK(world.apply(before) == "Converged");
  CHECK(world.did({"cordon"}).size() >= 2);
  world.effects.clear();
  CHECK(world.apply(after, 3min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE(
    "S4: a fix goes to the nodes that a check has stopped the rollout on, and then waits for the check") {
  const auto with_package = [](const Lines& packages) {
    auto desired = prod({hosts("rack", {"h1", "h2"})}, checked());
    desired.clusters[0].settings.extra_packages = packages;
    return desired;
  };
  World world;
  SUBCASE("a pool") {
    world.begin_with(old_pool(2, checked()));
    world.api().add_app({.name = "web", .replicas = 2});
    make_bad(world, "new");
    REQUIRE(world.apply(new_pool(2, checked()), 3min) == "Waiting");
    CHECK(world.apply(prod({compute("fixed", 2)}, checked())) == "Converged");
  }
  SUBCASE("in place") {
    world.begin_with(with_package({}));
    world.once_after("upgrade rack/2", [&] { world.api().gated.refuse("errors", "too many"); });
    REQUIRE(world.apply(with_package({"bad"}), 10min) == "Waiting");
    world.effects.clear();
    CHECK(world.apply(with_package({"good"}), 10min) == "Waiting");
    CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1", "upgrade rack/2"});
  }
}

TEST_CASE("a locked node left over from one rollout does not exempt the next from its checks") {
  World world(old_pool(2, checked()));
  world.api().lock("old/1");
  REQUIRE(world.apply(new_pool(2, checked()), 3min) == "Waiting");
  world.api().gated.refuse("errors", "too many");
  world.effects.clear();
  CHECK(world.apply(prod({compute("third", 2)}, checked()), 3min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("no check holds the repair of a dead node, even behind an upgrade that it holds") {
  const std::vector pools{compute("web", 3)};
  const auto policy = checked({.upgrade_in_place = true});
  World world(at(older, pools, policy));
  world.api().gated.refuse("errors", "a node is down");
  auto next = at(older, pools, policy);
  SUBCASE("alone") {}
  SUBCASE("behind new control nodes") { next = at(older, {control("other", 1), pools[0]}, policy); }
  SUBCASE("behind an upgrade") { next = at(newer, pools, policy); }
  world.apply(next, 2min);
  world.cloud.cut_power("web/1");
  world.pass(11min);
  world.rerun(15min);
  CHECK(when(world, "destroy web/1") < when(world, "create web/1"));
  CHECK(world.api().node("web/1").readiness == Readiness::Ready);
  CHECK(std::ranges::count(world.effects, "cordon web/3") == 0);
}

TEST_CASE("maxUnavailable as a percentage is of the wanted compute nodes, rounded down but at least one") {
  for (const auto& [percent, at_once] : {std::pair{50, 2}, std::pair{1, 1}, std::pair{100, 5}}) {
    World world(old_pool(5));
    world.api().add_app({.name = "web", .replicas = 5});
    CHECK(world.apply(new_pool(5, {.max_unavailable_percent = percent})) == "Converged");
    const auto steps = world.did({"cordon", "destroy"});
    CHECK(std::ranges::find_if(steps, [](const std::string& step) { return step.starts_with("destroy"); }) -
              steps.begin() ==
          at_once);
  }
}

}  // namespace repool::test
