#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

// One outgoing node, with db-0 on it under a budget that allows nothing.
void block_by_budget(World& world) {
  world.api().add_app({.name = "db", .kind = "StatefulSet"});
  world.api().add_budget("keep-db", "db", 0);
}

const Policy deleting{.drain = {.timeout = 10min, .on_timeout = OnDrainTimeout::DeleteNode}};

}  // namespace

TEST_CASE("S12: a pod that lands as the node is cordoned, and that no view shows, keeps the machine") {
  World world(old_pool(1));
  world.api().stale_workloads = world.api().workloads();
  world.once_after("update-node old/1", [&] { world.api().add_pod("late", "old/1", "Job"); });
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
  CHECK(wait_of(world, wait_reasons::draining, "old/1").message == Naming{"default/late"});

  world.api().stale_workloads.reset();
  CHECK(world.rerun() == "Converged");
  CHECK(when(world, "evict late") < when(world, "destroy old/1"));
}

TEST_CASE("S12: a node that someone uncordons is cordoned and drained again") {
  World world(old_pool(1));
  world.once_after("read-pods old/1", [&] {
    world.api().edit_node("old/1", [](Node& node) { node.unschedulable = false; });
    world.api().add_pod("late", "old/1", "Job");
  });
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.did({"cordon", "evict", "destroy"}) ==
        Lines{"cordon old/1", "cordon old/1", "evict late", "destroy old/1"});
}

TEST_CASE("S13: a pod is evicted once, and has all the time it needs to stop") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .stop_time = 20min});
  CHECK(world.apply(new_pool(1), 19min) == "Waiting");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"evict"}) == Lines{"evict db-0"});
}

TEST_CASE("S14: a drain that runs out of time waits, and names the node, the pod and the budget") {
  World world(old_pool(1));
  block_by_budget(world);
  CHECK(world.apply(new_pool(1, forced()), 29min) == "Waiting");
  CHECK(world.status().waits.at(0).reason == "Draining");
  CHECK(world.rerun(2h) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
  CHECK(world.status().waits.size() == 1);
  CHECK(wait_of(world, wait_reasons::drain_timed_out, "old/1").message ==
        Naming{world.api().node("old/1").name, "30m", "default/db-0", "PodDisruptionBudget default/keep-db"});

  world.api().add_budget("keep-db", "db", 1);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE(
    "S14: the node is deleted under its pods only if the policy asks for that, and only after the timeout") {
  World world(old_pool(1));
  block_by_budget(world);
  CHECK(world.apply(new_pool(1, deleting), 10min) == "Waiting");
  world.cloud.pods_may_die = true;
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"evict"}) == Lines{});
}

TEST_CASE("S14: time under a lock does not count towards the timeout") {
  World world(old_pool(1));
  block_by_budget(world);
  CHECK(world.apply(new_pool(1, deleting), 5min) == "Waiting");
  world.api().lock("old/1");
  CHECK(world.rerun(1h) == "Waiting");
  world.api().unlock("old/1");
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{});
}

TEST_CASE("S14: a drain that can still move after a long break is not given up") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 3});
  world.once_after("evict", [&] { world.stop = true; });
  world.apply(new_pool(1, deleting));
  world.stop = false;
  world.pass(24h);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"evict"}).size() == 3);
}

TEST_CASE("a refused eviction is reported, and not asked again before the server allows") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet"});
  world.api().eviction_answer = {apply::Eviction::Outcome::Refused, "too many requests", 1min};
  int calls = 0;
  world.before_call = [&](const std::string& call) { calls += call == "evict db-0" ? 1 : 0; };
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(calls == 5);
  CHECK(wait_of(world, wait_reasons::draining, "old/1").message ==
        Naming{"default/db-0", "too many requests"});
}

TEST_CASE("a budget, not our own pacing, says how many of its pods go at once") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 5});
  world.api().add_budget("db", "db", 2);
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.api().lowest_available.at("db") == 3);
}

TEST_CASE("S16: DaemonSet, mirror and finished pods are left alone and block nothing") {
  World world(old_pool(1));
  world.api().add_pod("agent", "old/1", "DaemonSet");
  world.api().add_pod("static", "old/1").mirror = true;
  world.api().add_pod("done", "old/1").phase = PodPhase::Finished;
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.did({"evict"}) == Lines{});
}

TEST_CASE("S16: a pod with no controller blocks, by name, until the policy allows it") {
  World world(old_pool(1));
  world.api().add_pod("scratch", "old/1");
  CHECK(world.apply(new_pool(1, deleting)) == "Refused");
  CHECK(world.apply(new_pool(1, forced(deleting)), 1h) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
  CHECK(wait_of(world, wait_reasons::drain_timed_out, "old/1").message ==
        Naming{"default/scratch", "drain.allowUnmanagedPods"});
  CHECK(world.apply(new_pool(1, {.drain = {.allow_unmanaged_pods = true}})) == "Converged");
  CHECK(world.did({"evict"}) == Lines{"evict scratch"});
}

TEST_CASE("S16: two budgets on one pod are reported as that") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet"});
  world.api().add_budget("one", "db", 1);
  world.api().add_budget("two", "db", 1);
  CHECK(world.apply(new_pool(1)) == "Refused");
  CHECK(world.apply(new_pool(1, forced()), 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::draining, "old/1").message ==
        Naming{"default/db-0", "PodDisruptionBudget", "one, two"});
}

TEST_CASE(
    "S17: a pod stuck in Terminating stops blocking after a set time, but only on an unreachable node") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .stop_time = 100h});
  const auto wanted = new_pool(1, {.dead_after = 100h});
  SUBCASE("Ready") {
    CHECK(world.apply(wanted, 2h) == "Waiting");
    CHECK(wait_of(world, wait_reasons::drain_timed_out, "old/1").message ==
          Naming{"default/db-0", "terminating", "grace period"});
  }
  SUBCASE("unreachable") {
    world.once_after("evict", [&] { world.api().set_readiness("old/1", Readiness::Unreachable); });
    CHECK(world.apply(wanted, 5min) == "Waiting");
    world.cloud.pods_may_die = true;
    CHECK(world.rerun(2min) == "Converged");
  }
}

TEST_CASE("S18: a machine stays until its evicted pods' volumes are detached, but not for a DaemonSet's") {
  World world(old_pool(1));
  world.api().add_pod("agent", "old/1", "DaemonSet").claims = {"logs"};
  auto& volumes = world.api().volumes["old/1"];
  volumes = {{"pv-1", "default/logs", true, false}, {"pv-2", "default/data", true, false}};
  CHECK(world.apply(new_pool(1, deleting), 15min) == "Waiting");
  const auto attached = wait_of(world, wait_reasons::volume_attached, "old/1").message;
  CHECK(attached == Naming{"default/data"});
  CHECK_FALSE(attached == Naming{"default/logs"});
  volumes.pop_back();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S18: a node that holds a local volume is not even cordoned until that loss is accepted") {
  World world(old_pool(1));
  const auto bind = [&] { world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}}; };
  SUBCASE("bound before the rollout") {
    bind();
    CHECK(world.apply(new_pool(1)) == "Refused");
    CHECK(world.status().risks.at(0).name == "LocalDataLoss");
  }
  SUBCASE("bound since") {
    world.once_after("create new/1", bind);
    CHECK(world.apply(new_pool(1), 5min) == "Waiting");
    CHECK(wait_of(world, wait_reasons::local_volume, "old/1").message ==
          Naming{"PersistentVolume pv-1", "default/data"});
  }
  CHECK(disruptions(world) == Lines{});
  CHECK(world.apply(new_pool(1, {.accept_risks = {"LocalDataLoss"}})) == "Converged");
}

TEST_CASE("S18: a local volume that is bound in mid-drain keeps the machine") {
  World world(old_pool(1));
  world.once_after("read-pods old/1", [&] {
    world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
  });
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
}

TEST_CASE("S12: a machine whose Node was deleted under its pods is not deleted undrained") {
  World world(old_pool(3));
  const auto pod = world.api().add_pod("busy", "old/1", "Job");
  world.api().remove_node("old/1");
  world.api().pods["busy"] = pod;
  CHECK(world.rerun(1min) == "Converged");
  CHECK(world.did({"join", "destroy"}) == Lines{"join old/1"});
}

TEST_CASE("S14: a node is not given up on because the server sheds load, or on a first look after a break") {
  World world(old_pool(1));
  block_by_budget(world);
  CHECK(world.apply(new_pool(1, deleting), 1min) == "Waiting");
  world.pass(1h);
  CHECK(world.rerun(30s) == "Waiting");
  world.api().budgets.clear();
  world.api().eviction_answer = {apply::Eviction::Outcome::Refused, "too many requests", 10s};
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{});
}

TEST_CASE(
    "a node that local data holds gives its turn to the others, and is not asked about on every event") {
  World world(old_pool(3));
  world.once_after("create new/1", [&] {
    world.api().volumes["old/3"] = {{"pv-1", "default/data", false, true}};
  });
  int reads = 0;
  world.before_call = [&](const std::string& call) { reads += call == "read-attached old/3" ? 1 : 0; };
  for (int event = 0; event < 500; ++event) world.after(event * 200ms, [&] { world.wake(); });
  CHECK(world.apply(new_pool(1), 100s) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2", "destroy old/1"});
  CHECK(reads <= 10);
}

TEST_CASE("a flood of events keeps a waiting run busy for only a quarter of the time") {
  World world(old_pool(1));
  world.api().lock("old/1");
  CHECK(world.apply(new_pool(1), 1min) == "Waiting");
  Duration busy{};
  world.before_call = [&](const std::string& call) {
    if (call != "nodes") return;
    world.pass(100ms);
    busy += 100ms;
  };
  for (int event = 0; event < 500; ++event) world.after(event * 20ms, [&] { world.wake(); });
  CHECK(world.rerun(10s) == "Waiting");
  CHECK(busy > 2s);
  CHECK(busy < 3500ms);
}

}  // namespace repool::test
