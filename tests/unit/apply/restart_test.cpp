#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Lines repair_steps(const World& world) {
  return world.did({"restart-kubelet", "request-reboot", "power-cycle", "power-off", "destroy", "create"});
}

// Ten nodes, of which the three of "db" are less than a third.
Desired with_database_pool(const Policy& policy = {}) {
  return prod({compute("db", 3), compute("web", 6)}, policy);
}

TEST_CASE("S33: a commit is not refused for want of a node that a restart may bring back") {
  World world(prod({compute("old", 1), compute("web", 1)}));
  world.api().add_app({.name = "shop", .first_nodes = {"old/1"}});
  world.cloud.hang("web/1");
  world.pass(11min);
  CHECK(world.apply(prod({compute("web", 1)}), 1h) == "Converged");
  CHECK(repair_steps(world) == Lines{"power-cycle web/1", "destroy old/1"});
}

TEST_CASE("S33: a repair stops at the first thing that brings the node back") {
  World world(old_pool());
  Lines expected;
  SUBCASE("a stopped kubelet") {
    world.cloud.stop_kubelet("old/2");
    expected = {"restart-kubelet old/2"};
  }
  SUBCASE("a host that hangs") {
    world.cloud.hang("old/2");
    expected = {"power-cycle old/2"};
  }
  SUBCASE("a machine that has shut down") {
    world.cloud.shut_down("old/2");
    expected = {"power-cycle old/2"};
  }
  SUBCASE("a host that answers, and that nothing fixes") {
    world.api().set_readiness("old/2", Readiness::NotReady);
    expected = {"restart-kubelet old/2", "request-reboot old/2", "power-off old/2", "destroy old/2",
                "create old/2"};
  }
  SUBCASE("a machine that stays silent") {
    world.cloud.cut_power("old/2");
    expected = {"power-cycle old/2", "power-off old/2", "destroy old/2", "create old/2"};
  }
  world.pass(1min);
  CHECK(world.rerun(8min) == "Waiting");
  CHECK(repair_steps(world) == Lines{});
  CHECK(world.rerun() == "Converged");
  CHECK(repair_steps(world) == expected);
  CHECK_FALSE(world.api().node("old/2").metadata.annotations.contains(keys::repair));
}

TEST_CASE(
    "S33: a real server gets a minute after its kubelet's restart and deadAfter after its reboot, across "
    "runs") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool());
  world.api().set_readiness("old/2", Readiness::NotReady);
  world.pass(1h);
  CHECK(world.rerun(50s) == "Waiting");
  CHECK(repair_steps(world) == Lines{"restart-kubelet old/2"});
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(repair_steps(world) == Lines{"restart-kubelet old/2", "request-reboot old/2"});
  CHECK(wait_of(world, wait_reasons::node_not_ready, "old/2").message == Naming{"reboot"});
  CHECK(world.rerun(5min) == "Converged");
}

TEST_CASE("S33: the attempts of an earlier failure do not count, though no run saw the node come back") {
  World world(old_pool());
  world.cloud.hang("old/2");
  world.pass(11min);
  CHECK(world.rerun(5s) == "Waiting");
  world.pass(24h);
  world.cloud.hang("old/2");
  world.pass(11min);
  CHECK(world.rerun() == "Converged");
  CHECK(repair_steps(world) == Lines{"power-cycle old/2", "power-cycle old/2"});
}

TEST_CASE(
    "S33: a kubelet that cannot be restarted leads to the reboot, and a power cycle that fails to no "
    "deletion") {
  World world(old_pool());
  world.api().set_readiness("old/2", Readiness::NotReady);
  world.before_call = [](const std::string& call) {
    if (call.starts_with("restart-kubelet") || call.starts_with("request-reboot") ||
        call.starts_with("power-cycle"))
      throw Error("it fails: " + call);
  };
  CHECK(world.rerun() == "Failed");
  CHECK(world.status().message == "it fails: power-cycle old/2");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S33: a static host is restarted while it answers, and is never replaced") {
  World world(prod({hosts("rack", {"192.0.2.1", "192.0.2.2", "192.0.2.3"})}));
  world.api().set_readiness("rack/1", Readiness::NotReady);
  CHECK(world.rerun(2h) == "Waiting");
  CHECK(repair_steps(world) == Lines{"restart-kubelet rack/1", "request-reboot rack/1"});
}

TEST_CASE("S6, S32: a locked node is not restarted, and neither is any under suspend") {
  World world(old_pool());
  world.cloud.stop_kubelet("old/2");
  SUBCASE("locked") { world.api().lock("old/2"); }
  SUBCASE("locked at the last moment") {
    world.before_call = [&](const std::string& call) {
      if (call == "read-node old/2") world.api().lock("old/2");
    };
  }
  SUBCASE("suspended") { world.push(old_pool(3, {.suspended = true})); }
  world.pass(11min);
  CHECK(world.rerun() == "Waiting");
  CHECK(repair_steps(world) == Lines{});
}

TEST_CASE("S19: the only control node has its kubelet restarted, but no reboot while it serves the API") {
  World world(old_pool());
  world.api().set_readiness("cp/1", Readiness::NotReady);
  CHECK(world.rerun(2h) == "Waiting");
  CHECK(repair_steps(world) == Lines{"restart-kubelet cp/1"});
}

TEST_CASE("S33: dead nodes are replaced one at a time, each after the last is Ready") {
  World world(old_pool(6, {.max_unavailable = 3}));
  for (const char* node : {"old/1", "old/2"}) world.cloud.cut_power(node);
  world.pass(1min);
  SUBCASE("in one run") {}
  SUBCASE("in runs that end at any point") {
    for (int run = 0; run < 200; ++run) world.rerun(4s);
  }
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"power-off", "destroy", "ready"}) == Lines{"power-off old/2", "destroy old/2",
                                                              "ready old/2", "power-off old/1",
                                                              "destroy old/1", "ready old/1"});
}

TEST_CASE("S33: no second node is replaced while the first one's successor does not work") {
  World world(old_pool(6));
  for (const char* node : {"old/1", "old/2"}) world.cloud.cut_power(node);
  world.pass(1min);
  world.cloud.boot_time = 100h;
  CHECK(world.rerun(3h) == "Waiting");
  CHECK(world.did({"power-off"}) == Lines{"power-off old/2"});
}

TEST_CASE("S33: repairs stop when most of a pool, a zone or a provider is down") {
  auto desired = prod({compute("a", 2), compute("b", 1), compute("web", 8)});
  auto& pools = desired.clusters[0].pools;
  Lines down{"a/1", "b/1"};
  std::string share;
  std::string domain;
  SUBCASE("pool") {
    down = {"a/1", "a/2"};
    share = "2 of the 2";
    domain = "compute pool a";
  }
  SUBCASE("zone") {
    pools[1].machine.zone = pools[2].machine.zone = "north";
    share = "2 of the 3";
    domain = "zone north";
  }
  SUBCASE("provider") {
    pools[1].machine.provider = pools[2].machine.provider = "other";
    share = "2 of the 3";
    domain = "provider other";
  }
  SUBCASE("but not for two nodes that share nothing") {}
  World world(desired);
  for (const auto& node : down) world.cloud.cut_power(node);
  world.pass(1min);
  CHECK(world.rerun(2h) == (domain.empty() ? "Converged" : "Waiting"));
  CHECK(repair_steps(world).empty() == !domain.empty());
  if (!domain.empty())
    CHECK(wait_of(world, wait_reasons::too_many_dead, "a/1").message == Naming{share, domain});
}

TEST_CASE("S33: a pool that has failed is replaced once its machines are off, or a commit replaces it") {
  World world(with_database_pool());
  for (const char* node : {"db/1", "db/2", "db/3"}) world.cloud.cut_power(node);
  world.pass(1min);
  REQUIRE(world.rerun(1h) == "Waiting");
  SUBCASE("off") {
    for (auto& [name, machine] : world.cloud.machines) machine.running = machine.identity.pool != "db";
  }
  SUBCASE("a commit") { world.push(prod({compute("db2", 3), compute("web", 6)})); }
  CHECK(world.rerun(1h) == "Converged");
  CHECK(world.did({"destroy"}).size() == 3);
}

TEST_CASE("S33: the policy can stop a repair before the replacement, or altogether") {
  Policy policy{.repairs = Repairs::None};
  Lines expected;
  SUBCASE("None") {}
  SUBCASE("Restart") {
    policy.repairs = Repairs::Restart;
    expected = {"restart-kubelet old/2", "request-reboot old/2"};
  }
  World world(old_pool(3, policy));
  world.api().set_readiness("old/2", Readiness::NotReady);
  CHECK(world.rerun(2h) == "Waiting");
  CHECK(repair_steps(world) == expected);
  CHECK(wait_of(world, wait_reasons::node_not_ready, "old/2").message ==
        Naming{"dead", "RolloutPolicy", "repairs"});
}

TEST_CASE("S33: with repairs off, a control node that has lost its etcd member keeps its machine") {
  World world(prod({control("cp", 3), compute("web", 1)}, {.repairs = Repairs::None}));
  world.cloud.etcd().forget(world.api().node("cp/2").name);
  CHECK(world.rerun() == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("an autoscaled pool keeps its size when its highest node is replaced or lost") {
  World world(old_pool(3));
  auto scaled = old_pool(3);
  scaled.clusters[0].pools[1].min_count = 1;
  REQUIRE(world.apply(scaled) == "Converged");
  SUBCASE("dead") { world.cloud.cut_power("old/3"); }
  SUBCASE("gone") { world.cloud.lose("old/3"); }
  world.pass(1min);
  CHECK(world.rerun() == "Converged");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "old/1", "old/2", "old/3"});
}

TEST_CASE("S34: a node is dead by the cluster's clock, whatever the runner's says") {
  World world(old_pool());
  SUBCASE("fast") { world.runner_clock.skew = 11min; }
  SUBCASE("slow") { world.runner_clock.skew = -24h; }
  SUBCASE("set forward in mid-run") {
    world.after(1min, [&] { world.runner_clock.skew = 2h; });
  }
  world.api().set_readiness("old/2", Readiness::Unreachable);
  CHECK(world.rerun(9min) == "Waiting");
  CHECK(changes(world) == Lines{});
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});
}

TEST_CASE("S34: a runner's fast clock shortens neither minReadySeconds nor a drain's timeout") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2});
  world.api().add_budget("db", "db", 0);
  const auto wanted = new_pool(1, {.min_ready = 5min, .drain = {.on_timeout = OnDrainTimeout::DeleteNode}});
  world.runner_clock.skew = 1h;
  CHECK(world.apply(wanted, 4min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(world.rerun(5min) == "Waiting");
  world.runner_clock.skew = 2h;
  CHECK(world.rerun(20min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
}

}  // namespace
}  // namespace repool::test
