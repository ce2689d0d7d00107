#include "model/error.hpp"
#include "tests/unit/apply/canaries.hpp"

namespace repool::test {
namespace {

const Lines on_old_pool{"old/1", "old/2", "old/3"};

struct CanaryWorld : World {
  CanaryWorld() : World(old_pool(3, with_canary())) { api().add_app({.name = "web", .replicas = 3}); }

  void halt() {
    make_bad(*this, "new");
    REQUIRE(apply(new_pool(3, with_canary())) == "Waiting");
    REQUIRE(canary_of(*this).stage == CanaryStage::Halted);
  }

  void check_that_old_pool_serves() {
    INFO(log);
    CHECK(canary_of(*this).stage == CanaryStage::Halted);
    CHECK(serving_nodes(*this).size() == 3);
    CHECK_FALSE(serves_on(*this, "new"));
    CHECK(cordoned_nodes(*this) == Lines{});
    CHECK(did({"destroy", "delete-node"}) == Lines{});
  }
};

}  // namespace

TEST_CASE_FIXTURE(CanaryWorld,
                  "a canary's nodes go first and keep their machines, over as many runs as the soak takes") {
  int most = 1;
  SUBCASE("one at a time") {}
  SUBCASE("with a larger maxUnavailable") { most = 3; }
  const auto desired = new_pool(3, with_canary({.nodes = 2, .soak = 1h}, checked({.max_unavailable = most})));
  CHECK(apply(desired, 3min) == "Waiting");
  CHECK(did({"cordon", "destroy"}) == Lines{"cordon old/3", "cordon old/2"});
  CHECK(serves_on(*this, "new"));
  const auto end = *canary_of(*this).since + 1h;
  CHECK(wait_of(*this, wait_reasons::soaking).message == Containing{format_time(end)});

  pass(50min);
  store.commits.clear();
  // Neither the runner's clock nor a commit that leaves the machines alone counts.
  runner_clock.skew = 2h;
  CHECK(rerun(1min) == "Waiting");
  CHECK(store.commits.empty());
  CHECK(apply(desired, 1min) == "Waiting");
  CHECK(did({"destroy"}) == Lines{});
  once_after("destroy", [&] { CHECK((now() >= end && now() < end + 10s)); });
  CHECK(rerun(1h) == "Converged");
}

TEST_CASE_FIXTURE(CanaryWorld,
                  "a failed check halts the rollout, gives the pods back, and names the commit") {
  const auto began = now();
  halt();
  check_that_old_pool_serves();
  CHECK(now() < began + 3min);
  CHECK(api().lowest_available.at("web") == 2);
  CHECK(wait_of(*this, wait_reasons::halted).command == "git revert commit2");
  CHECK(wait_of(*this, wait_reasons::halted).message == Naming{"errors", "too many"});

  effects.clear();
  CHECK(rerun() == "Waiting");
  CHECK(effects == Lines{});
  // The check passes again, and a later commit is not the one to revert.
  CHECK(apply(new_pool(4, with_canary())) == "Waiting");
  CHECK(disruptions(*this) == Lines{});
  CHECK(wait_of(*this, wait_reasons::halted).command == "git revert commit2");
}

TEST_CASE_FIXTURE(CanaryWorld, "S39: a pod that surges stays up through a canary and its halt") {
  auto& app = api().add_app({.name = "single", .first_nodes = {"old/3"}, .max_surge = "25%"});
  SUBCASE("a check fails") { make_bad(*this, "new"); }
  SUBCASE("its replacement fails") { api().fail_on(app.name, "new"); }
  REQUIRE(apply(new_pool(3, with_canary())) == "Waiting");
  CHECK(canary_of(*this).stage == CanaryStage::Halted);
  CHECK_FALSE(serves_on(*this, "new"));
  CHECK(api().lowest_available.at("single") == 1);
  CHECK(std::ranges::none_of(api().pods, [](const auto& entry) { return entry.second.surge.has_value(); }));
}

TEST_CASE_FIXTURE(CanaryWorld, "a workload that fails on the new pool halts the rollout with no check") {
  const auto policy = with_canary({}, {});
  SUBCASE("from its start") { api().fail_on("web", "new"); }
  SUBCASE("from its start, under a budget") {
    api().fail_on("web", "new");
    api().add_budget("web", "web", 1);
  }
  SUBCASE("in the soak") {
    after(5min, [&] {
      for (const auto& [name, pod] : api().pods) {
        if (alias(pod.node).starts_with("new/")) api().set_ready(name, false);
      }
    });
  }
  CHECK(apply(new_pool(3, policy)) == "Waiting");
  check_that_old_pool_serves();
  CHECK(canary_of(*this).cause == Containing{"Deployment default/web"});
}

TEST_CASE_FIXTURE(CanaryWorld,
                  "an error keeps the soak from ending, and neither it nor a short failure halts") {
  REQUIRE(apply(new_pool(3, with_canary()), 2min) == "Waiting");
  api().gated.refuse("errors", "too many");
  after(20s, [&] { api().gated.refuse("errors", "no answer", GateAnswer::Verdict::Error); });
  CHECK(rerun(11min) == "Waiting");
  CHECK(canary_of(*this).stage == CanaryStage::Soaking);
  CHECK(wait_of(*this, wait_reasons::check).message == Containing{"no answer"});
  CHECK(did({"destroy"}) == Lines{});
  api().gated.allow("errors");
  CHECK(rerun() == "Converged");
}

TEST_CASE_FIXTURE(CanaryWorld, "a soak begins only once the checks answer again") {
  once_after("evict", [&] { api().gated.refuse("errors", "no answer", GateAnswer::Verdict::Error); });
  CHECK(apply(new_pool(3, with_canary()), 2min) == "Waiting");
  pass(20min);
  api().gated.allow("errors");
  CHECK(rerun(9min) == "Waiting");
  CHECK(did({"destroy"}) == Lines{});
  CHECK(rerun(3min) == "Converged");
}

TEST_CASE_FIXTURE(CanaryWorld, "a pool that fails on and off does not pass") {
  const auto desired = new_pool(3, with_canary({.soak = 3min}));
  REQUIRE(apply(desired, 2min) == "Waiting");
  for (int round = 0; round < 5; ++round) {
    api().gated.refuse("errors", "too many");
    rerun(15s);
    api().gated.allow("errors");
    rerun(45s);
  }
  CHECK(did({"destroy"}) == Lines{});
  CHECK(rerun() == "Converged");
}

TEST_CASE("a check that has held a pool's removal holds it under the next commit too") {
  World world(old_pool(2, checked()));
  REQUIRE(world.apply(new_pool(2, checked())) == "Converged");
  world.api().lock("new/1");
  world.api().gated.refuse("errors", "too many");
  REQUIRE(world.apply(old_pool(2, checked()), 5min) == "Waiting");
  world.api().unlock("new/1");
  REQUIRE(world.apply(new_pool(2, checked()), 3min) == "Waiting");
  CHECK(world.apply(prod({compute("untried", 2)}, checked()), 5min) == "Waiting");
  CHECK((world.api().has_node("old/1") && world.api().has_node("old/2")));
}

TEST_CASE_FIXTURE(CanaryWorld, "runs that are each shorter than haltAfter still halt") {
  REQUIRE(apply(new_pool(3, with_canary()), 2min) == "Waiting");
  make_bad(*this, "new");
  for (int run = 0; run < 8; ++run) {
    rerun(5s);
    pass(10min);
  }
  check_that_old_pool_serves();
}

TEST_CASE_FIXTURE(CanaryWorld,
                  "S4: a revert gets through a soak, a wait for approval and a halt, while the check fails") {
  SUBCASE("a soak") { apply(new_pool(3, with_canary()), 2min); }
  SUBCASE("an approval") { apply(new_pool(3, with_canary({.soak = 2min, .needs_approval = true}))); }
  SUBCASE("a halt") { halt(); }
  api().gated.refuse("errors", "too many");
  CHECK(apply(old_pool(3, with_canary({.soak = 2min, .needs_approval = true})), 2min) == "Converged");
  CHECK(did({"destroy"}).size() == 3);
  CHECK(serving_nodes(*this).size() == 3);
  CHECK(cordoned_nodes(*this) == Lines{});
}

TEST_CASE_FIXTURE(CanaryWorld, "after a halt, a fixed pool or a retry has a canary of its own") {
  halt();
  effects.clear();
  SUBCASE("another pool") { push(prod({compute("fixed", 3)}, with_canary())); }
  SUBCASE("a retry") {
    CHECK_THROWS_AS(approve(*this), Error);
    api().gated.allow("errors");
    approve(*this, true);
  }
  CHECK(rerun(5min) == "Waiting");
  CHECK(canary_of(*this).stage == CanaryStage::Soaking);
  CHECK(cordoned_nodes(*this) == Lines{"old/3"});
  CHECK(rerun() == "Converged");
}

TEST_CASE_FIXTURE(CanaryWorld, "a run ends when only an approval is left, which counts only after the soak") {
  REQUIRE(apply(new_pool(3, with_canary({.soak = 2min, .needs_approval = true})), 2min) == "Waiting");
  CHECK_THROWS_AS(approve(*this), Error);
  const auto began = now();
  CHECK(rerun(5h) == "Waiting");
  CHECK(now() < began + 3min);
  CHECK(wait_of(*this, wait_reasons::approval).command == "repool approve prod");
  CHECK(did({"destroy"}) == Lines{});
  CHECK_THROWS_AS(approve(*this, true), Error);
  approve(*this);
  SUBCASE("and the rest goes on") {
    CHECK(rerun() == "Converged");
    CHECK(canary_of(*this).approved_by == "ada");
  }
  SUBCASE("but not past a check that has failed since") {
    make_bad(*this, "new");
    rerun();
    check_that_old_pool_serves();
  }
  SUBCASE("and not for another pool") {
    CHECK(apply(prod({compute("other", 3)}, with_canary({.soak = 2min, .needs_approval = true}))) ==
          "Waiting");
    CHECK(canary_of(*this).approved_by == "");
  }
}

TEST_CASE_FIXTURE(CanaryWorld,
                  "a run that ends at an approval straight after its last change is unfinished") {
  push(new_pool(3, with_canary({.soak = 0s, .needs_approval = true})));
  CHECK(run().unfinished);
  CHECK(status().phase == Phase::Waiting);
}

TEST_CASE("a node with no pod to move does not count as a canary, and a locked one gives way to the next") {
  World world(old_pool(4, with_canary()));
  world.api().add_app({.name = "web", .replicas = 3, .first_nodes = on_old_pool});
  world.api().lock("old/3");
  world.apply(new_pool(4, with_canary()), 3min);
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/4", "cordon old/2"});
  CHECK(canary_of(world).stage == CanaryStage::Soaking);
}

TEST_CASE_FIXTURE(CanaryWorld, "a dead node is repaired while the rollout is halted") {
  halt();
  cloud.cut_power("new/1");
  pass(11min);
  CHECK(rerun() == "Waiting");
  CHECK(api().node("new/1").readiness == Readiness::Ready);
  CHECK(did({"destroy"}) == Lines{"destroy new/1"});
  CHECK(canary_of(*this).stage == CanaryStage::Halted);
}

TEST_CASE_FIXTURE(CanaryWorld, "a halt leaves alone a new node whose pod can run nowhere else") {
  REQUIRE(apply(new_pool(3, with_canary()), 2min) == "Waiting");
  const std::string spare = serving_nodes(*this).front() == "new/1" ? "new/2" : "new/1";
  api().add_app({.name = "gpu",
                 .first_nodes = {spare},
                 .needs = {.node_selector = {{.key = keys::pool, .values = {"new"}}}}});
  make_bad(*this, "new");
  rerun();
  check_that_old_pool_serves();
  CHECK(serving_nodes(*this, "gpu") == Lines{spare});
  CHECK(canary_of(*this).cause == Containing{api().node(spare).name});
}

TEST_CASE_FIXTURE(CanaryWorld, "a pod that finds no room on the old nodes gets a new one back") {
  REQUIRE(apply(new_pool(3, with_canary()), 2min) == "Waiting");
  for (const auto& node : on_old_pool)
    api().edit_node(node, [](Node& edited) {
      edited.unschedulable = true;
      edited.metadata.annotations.erase(keys::cordoned);
    });
  make_bad(*this, "new");
  rerun(5min);
  pass(1min);
  CHECK(canary_of(*this).stage == CanaryStage::Halted);
  CHECK(serving_nodes(*this).size() == 3);
  CHECK(cordoned_nodes(*this) == on_old_pool);
}

TEST_CASE("a kept Node that keeps a replica Pending is deleted, so that the two do not wait for each other") {
  World world(old_pool(2, with_canary()));
  FakeApp web{.name = "web", .replicas = 4};
  web.needs.node_selector = {{.key = keys::role, .values = {"compute"}}};
  web.needs.spread = {
      {.topology_key = keys::hostname, .selector = Selector{{.key = "app", .values = {"web"}}}}};
  world.api().add_app(web);
  INFO(world.log);
  CHECK(world.apply(new_pool(1, with_canary({}, checked(forced())))) == "Converged");
}

TEST_CASE("S32: a suspended canary neither passes nor halts") {
  CanaryWorld world;
  REQUIRE(world.apply(new_pool(3, with_canary()), 2min) == "Waiting");
  world.pass(1h);
  world.effects.clear();
  SUBCASE("fine") {}
  SUBCASE("failing") { make_bad(world, "new"); }
  CHECK(world.apply(new_pool(3, with_canary({}, checked({.suspended = true})))) == "Waiting");
  CHECK(canary_of(world).stage == CanaryStage::Soaking);
  CHECK(changes(world) == Lines{});
}

TEST_CASE("work in place halts after its first compute node, and a fix or a revert goes to that node") {
  const auto with_package = [](const Lines& packages) {
    auto desired = prod({hosts("rack", {"h1", "h2", "h3"})}, with_canary());
    desired.clusters[0].settings.extra_packages = packages;
    return desired;
  };
  World world(with_package({}));
  world.once_after("upgrade rack/3", [&] { world.api().gated.refuse("errors", "too many"); });
  CHECK(world.apply(with_package({"bad"})) == "Waiting");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1", "upgrade rack/3"});
  CHECK(canary_of(world).stage == CanaryStage::Halted);
  CHECK(cordoned_nodes(world) == Lines{});
  SUBCASE("a revert") { CHECK(world.apply(with_package({})) == "Converged"); }
  SUBCASE("a fix") {
    world.once_after("upgrade rack/3", [&] { world.api().gated.allow("errors"); });
    CHECK(world.apply(with_package({"good"})) == "Converged");
  }
}

TEST_CASE("a halted upgrade asks for a fix, since its version cannot be reverted") {
  World world(at(older, {compute("web", 2)}, with_canary()));
  world.api().add_app({.name = "web", .replicas = 2});
  world.after(8min, [&] { world.api().gated.refuse("errors", "too many"); });
  CHECK(world.apply(at(newer, {compute("web", 2)}, with_canary())) == "Waiting");
  CHECK(wait_of(world, wait_reasons::halted).command == "");
  for (const auto& [name, pod] : world.api().pods)
    CHECK(parse_version(world.api().node(pod.node).kubelet_version) == older);
}

TEST_CASE("a static host that changes its pool is a canary with no machine to keep") {
  World world(prod({hosts("a", {"h1", "h2", "h3"})}, with_canary()));
  CHECK(world.apply(prod({hosts("b", {"h1", "h2", "h3"})}, with_canary()), 5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy a/3"});
  CHECK(canary_of(world).stage == CanaryStage::Soaking);
  CHECK(world.rerun() == "Converged");
}

}  // namespace repool::test
