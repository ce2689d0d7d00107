#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired suspended(Desired desired) {
  for (auto& cluster : desired.clusters) cluster.policy.suspended = true;
  desired.destroy_rules["infra"].suspended = true;
  return desired;
}

}  // namespace

TEST_CASE("S32, S27: while the policy is suspended nothing is changed, and a run ends at once") {
  World world(prod({compute("old", 2), hosts("rack", {"h1"})}));
  auto desired = prod({compute("old", 2), hosts("rack", {"h1"})});
  SUBCASE("a replacement") { desired = new_pool(); }
  SUBCASE("fewer nodes") { desired = old_pool(1); }
  SUBCASE("a label") { desired.clusters[0].pools[1].metadata.labels["tier"] = "gold"; }
  SUBCASE("a host that could be prepared") {
    desired = at({1, 34, 5}, {control("cp", 1), hosts("cq", {"c1", "c2"}, Role::Control), compute("old", 2),
                              hosts("rack", {"h1"})});
  }
  SUBCASE("a dead node") {
    world.cloud.cut_power("old/1");
    world.pass(1h);
  }
  SUBCASE("the mesh") { world.cloud.host("rack/1").mesh_outdated = true; }
  SUBCASE("destruction") { desired = no_clusters({"prod"}); }
  const Time began = world.now();
  CHECK(world.apply(suspended(desired)) == "Waiting");
  CHECK(world.rerun() == "Waiting");
  CHECK(world.now() < began + 1s);
  CHECK(world.effects == Lines{"record Waiting"});
  CHECK(world.status().suspended);
  CHECK(wait_of(world, wait_reasons::suspended, "").message == Naming{"suspend: true"});
  CHECK(world.apply(desired) == (desired.clusters.empty() ? "gone" : "Converged"));
}

TEST_CASE("S32: a suspended cluster is not made, and one with nothing to do is Converged and says so") {
  World world;
  CHECK(world.apply(suspended(old_pool())) == "Waiting");
  CHECK(world.cloud.machines.empty());
  CHECK(world.apply(old_pool()) == "Converged");
  CHECK_FALSE(world.status().suspended);
  CHECK(world.apply(suspended(old_pool())) == "Converged");
  CHECK(world.status().suspended);
}

TEST_CASE("S32: nothing is tidied at a provider while the policy is suspended, nor a status erased") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool(1));
  world.cloud.leftovers.insert("old/9");
  CHECK(world.apply(suspended(old_pool(1))) == "Converged");
  CHECK(world.apply(suspended(old_pool(2))) == "Waiting");
  CHECK(world.apply(suspended(old_pool(3))) == "Waiting");
  CHECK(world.cloud.leftovers.size() == 1);
  for (const char* machine : {"old/1", "cp/1"}) world.cloud.lose(machine);
  CHECK(world.apply(suspended(no_clusters({"prod"}))) == "Waiting");
  CHECK(world.apply(no_clusters({"prod"})) == "gone");
  CHECK(world.cloud.leftovers.empty());
}

TEST_CASE("S32: suspending stops a drain where it is and undoes its gate; its timeout starts afresh after") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  world.api().gated.refuse("until", "the standby is behind");
  const auto rollout = new_pool(1, {.gates = {gate_on("db")}});
  REQUIRE(world.apply(rollout, 5min) == "Waiting");
  world.effects.clear();
  world.api().gated.allow("until");
  CHECK(world.apply(suspended(rollout)) == "Waiting");
  CHECK(world.did({"until", "evict", "finish", "uncordon", "destroy"}) == Lines{"finish db-0"});
  CHECK(world.api().gated.gate_states.empty());
  CHECK(wait_of(world, wait_reasons::suspended, "old/1").message == Naming{"cordoned"});

  world.pass(24h);
  world.api().gated.refuse("until", "the standby is behind");
  CHECK(world.apply(rollout, 5min) == "Waiting");
  CHECK(has_wait(world, wait_reasons::draining, "old/1"));
}

TEST_CASE("S22, S32: an API server that a removal has taken out is put back while the policy is suspended") {
  World world(prod({control("cp", 3)}));
  world.once_after("withdraw", [&] { world.stop = true; });
  world.apply(prod({control("cp", 1)}));
  world.stop = false;
  CHECK(world.apply(suspended(prod({control("cp", 1)}))) == "Waiting");
  CHECK(world.did({"withdraw", "reinstate", "remove-member"}) == Lines{"withdraw cp/3", "reinstate cp/3"});
}

TEST_CASE("a node that has been upgraded stays cordoned while the policy is suspended") {
  World world(at(older, {hosts("rack", {"h1"})}));
  world.once_after("upgrade", [&] { world.stop = true; });
  const auto upgrade = at(newer, {hosts("rack", {"h1"})});
  world.apply(upgrade);
  world.stop = false;
  world.pass(5min);
  CHECK(world.apply(suspended(upgrade)) == "Waiting");
  CHECK(world.did({"upgrade", "uncordon"}) == Lines{"upgrade cp/1"});
  CHECK(world.apply(upgrade) == "Converged");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1", "upgrade rack/1"});
}

TEST_CASE("a forbidden change is refused under suspend too") {
  World world(old_pool());
  CHECK(world.apply(suspended(at(older, {compute("old", 3)}))) == "Refused");
}

TEST_CASE("a wait keeps the time at which it began, from run to run and from commit to commit") {
  World world(old_pool(2));
  world.api().lock("old/2");
  const Time began = world.now();
  REQUIRE(world.apply(old_pool(1), 1min) == "Waiting");
  world.pass(3h);
  REQUIRE(world.apply(old_pool(1), 1min) == "Waiting");
  const Time since = world.status().waits.at(0).since.value();
  CHECK(since > began - 1s);
  CHECK(since < began + 1s);
}

}  // namespace repool::test
