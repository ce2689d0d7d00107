// A rollout is judged by what serves, and not by its Nodes.
#include "apply/dispatch/commit_state.hpp"
#include "apply/drain/replicas.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Lines reasons(World& world) {
  Lines found;
  for (const auto& wait : world.status().waits) found.push_back(wait.reason);
  return found;
}

bool has_stopped(World& world) {
  return apply::state_of({.records = world.store.records}) == apply::CommitState::Stopped;
}

TEST_CASE(
    "S37, S4: a pool on which pods fail costs the first node's, and a revert or a fix brings them back") {
  World world(old_pool());
  FakeApp app{.name = "db", .first_nodes = {"old/3"}, .fails_on = "new", .fault = "keeps crashing"};
  Policy policy{.drain = {.timeout = 2min}};
  int budget = 0;
  SUBCASE("a single replica") {}
  SUBCASE("that shows no cause") { app.fault = ""; }
  SUBCASE("under a budget that will not release it") { budget = 1; }
  SUBCASE("replicas under a budget") {
    app.replicas = 3;
    app.first_nodes = {"old/1", "old/2", "old/3"};
    budget = 1;
  }
  SUBCASE("behind a gate that waits for it to settle") {
    app.kind = "StatefulSet";
    policy.gates = {gate_on("db")};
    budget = 1;
  }
  world.api().add_app(app);
  if (budget > 0) world.api().add_budget("db", "db", budget);
  world.api().add_app({.name = "web", .first_nodes = {"old/1"}, .fails_on = "new"});

  CHECK(world.apply(new_pool(3, policy), 5min) == "Waiting");
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/3"});
  CHECK(world.api().available("web") == 1);
  CHECK(has_stopped(world));
  const auto down = wait_of(world, wait_reasons::workload_down, "old/3").message;
  CHECK(down == Naming{app.kind + " default/db"});
  CHECK(down == Containing{"default/db-"});
  CHECK(down == Naming{app.fault.empty() ? "not Ready" : app.fault});

  for (const auto& next : {old_pool(3, policy), prod({compute("newer", 3)}, policy)}) {
    CHECK(world.apply(next, 1h) == "Converged");
    world.pass(1min);
    CHECK(world.api().available("db") == app.replicas);
    if (next.clusters[0].pools[1].name == "old") REQUIRE(world.apply(new_pool(3, policy), 5min) == "Waiting");
  }
  CHECK(world.api().available("web") == 1);
}

TEST_CASE("S4: a revert gets past a budget also when the bad pool's rollout has ended") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .first_nodes = {"old/1"}, .fails_on = "new", .fault = "keeps crashing"});
  world.api().add_budget("db", "db", 1);
  REQUIRE(world.apply(new_pool(1, {.drain = {.timeout = 1min, .on_timeout = OnDrainTimeout::DeleteNode}})) ==
          "Converged");
  CHECK(world.apply(old_pool(1), 5min) == "Converged");
  CHECK(world.api().available("db") == 1);
}

TEST_CASE("S4: a risk on a node that a revert removes holds its other pods, and not the broken ones") {
  World world(old_pool(1));
  auto& api = world.api();
  api.add_app({.name = "db", .first_nodes = {"old/1"}, .fails_on = "new", .fault = "keeps crashing"});
  REQUIRE(world.apply(new_pool(1), 1min) == "Waiting");
  api.add_pod("debug", "new/1");
  CHECK(world.apply(old_pool(1), 1min) == "Waiting");
  CHECK(api.available("db") == 1);
  CHECK(wait_of(world, wait_reasons::draining, "new/1").message ==
        Naming{"default/debug", "drain.allowUnmanagedPods"});
}

TEST_CASE("S37: a workload that had a broken replica is still not left with none") {
  World world(old_pool(1));
  auto& app = world.api().add_app({.name = "web", .replicas = 2, .first_nodes = {"old/1", "old/1"}});
  world.api().set_ready(world.api().pods.begin()->first, false);
  app.broken_pods = {"*"};
  world.pass(1min);
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{});
}

TEST_CASE("S37: a later node waits for a workload that an earlier one moved, and that has failed since") {
  World world(old_pool(2));
  auto& api = world.api();
  api.add_app({.name = "first", .kind = "StatefulSet", .first_nodes = {"old/2"}});
  api.add_app({.name = "slow", .start_time = 20s, .first_nodes = {"old/1"}});
  world.once_after("destroy old/2", [&] { api.set_ready("first-0", false); });
  const Policy policy{.drain = {.timeout = 1min}};
  CHECK(world.apply(new_pool(2, policy), 2min) == "Waiting");
  CHECK(world.rerun(10s) == "Waiting");
  CHECK(wait_of(world, wait_reasons::workload_down).message == Naming{"StatefulSet default/first"});
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});
  api.set_ready("first-0", true);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S37: a run that begins between two drains knows what the first has moved") {
  World world(old_pool(2));
  auto& api = world.api();
  api.add_app({.name = "first", .kind = "StatefulSet", .first_nodes = {"old/2"}});
  api.lock("old/1");
  REQUIRE(world.apply(new_pool(2, {.drain = {.timeout = 1min}}), 2min) == "Waiting");
  REQUIRE(world.did({"destroy"}) == Lines{"destroy old/2"});
  api.set_ready("first-0", false);
  api.unlock("old/1");
  CHECK(world.rerun(2min) == "Waiting");
  CHECK(reasons(world) == Lines{"WorkloadDown"});
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});
  api.set_ready("first-0", true);
  CHECK(world.rerun() == "Converged");
  CHECK(world.status().moved_workloads.empty());
}

TEST_CASE("S37: a revert goes through, and is not converged while what the rollout moved is down") {
  World world(old_pool(1));
  auto& app = world.api().add_app({.name = "web", .first_nodes = {"old/1"}});
  app.refusal = "exceeded quota: full";
  REQUIRE(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(world.apply(old_pool(1), 2min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy new/1"});
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(has_stopped(world));
  CHECK(wait_of(world, wait_reasons::workload_down).message == Naming{app.refusal});
  app.refusal.clear();
  world.api().settle();
  CHECK(world.rerun() == "Converged");
  CHECK(world.api().available("web") == 1);
}

TEST_CASE("a quota that still counts the evicted pod has not stopped the rollout, until that lasts") {
  World world(old_pool(1));
  world.api().add_app({.name = "web", .first_nodes = {"old/1"}}).refusal = "exceeded quota: full";
  const Naming stop{"Deployment default/web", "down"};
  std::optional<std::ptrdiff_t> early_stops;
  world.once_after("evict web", [&] { world.after(5s, [&] { early_stops = times_logged(world, stop); }); });
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(reasons(world) == Lines{"WorkloadDown"});
  CHECK(early_stops.value() == 0);
  CHECK(times_logged(world, stop) > 0);
}

TEST_CASE("S37: a replica counts only once it has been Ready for its minReadySeconds") {
  World world(old_pool(1));
  world.api().add_app({.name = "web", .replicas = 2, .first_nodes = {"old/1", "old/1"}, .min_ready = 1min});
  SUBCASE("with no budget") {}
  SUBCASE("under a budget, which does not know of that") { world.api().add_budget("web", "web", 1); }
  world.pass(2min);
  CHECK(world.apply(new_pool(1), 50s) == "Waiting");
  CHECK(world.did({"evict"}).size() == 1);
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(world.did({"evict", "destroy"}).size() == 2);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S37: with several drains at once, none begins after one has left a workload down") {
  World world(old_pool(4));
  world.api().add_app(
      {.name = "db", .first_nodes = {"old/4"}, .fails_on = "new", .fault = "cannot pull its image"});
  world.api().add_app({.name = "web", .start_time = 1min, .first_nodes = {"old/3"}});
  CHECK(world.apply(new_pool(4, {.max_unavailable = 2}), 5min) == "Waiting");
  CHECK(world.did({"cordon"}).size() == 2);
  CHECK(world.did({"destroy"}) == Lines{"destroy old/3"});
}

TEST_CASE("a run that stops just after another node's deletion still records what a drain waits for") {
  World world(old_pool(2));
  world.api().add_app({.name = "web", .first_nodes = {"old/1"}});
  world.api().admission_refusals["web"] = "violates PodSecurity";
  world.once_after("delete-node old/2", [&] { world.stop = true; });
  CHECK(world.apply(new_pool(2, {.max_unavailable = 2})) == "Waiting");
  CHECK(reasons(world) == Lines{"ReplacementRefused"});
}

TEST_CASE("S37: a rollout stops at a replacement that cannot be created or placed, and says why") {
  World world(old_pool(2));
  auto& app = world.api().add_app({.name = "web", .first_nodes = {"old/2"}});
  std::string cause = "no node";
  SUBCASE("refused") { cause = app.refusal = "violates PodSecurity"; }
  SUBCASE("no room") { app.fits_nowhere = true; }
  CHECK(world.apply(new_pool(2, {.drain = {.timeout = 2min}}), 5min) == "Waiting");
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/2"});
  CHECK(wait_of(world, wait_reasons::workload_down, "old/2").message ==
        Naming{"Deployment default/web", cause});

  app.refusal.clear();
  app.fits_nowhere = false;
  world.api().settle();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE(
    "S37: a workload that was broken before holds nothing, and a slow one has not stopped the rollout") {
  World world(old_pool(2));
  world.api().add_app({.name = "broken", .first_nodes = {"old/2"}, .broken_pods = {"*"}});
  world.api().add_app({.name = "slow", .start_time = 3min, .first_nodes = {"old/1"}});
  CHECK(world.apply(new_pool(2), 2min) == "Waiting");
  CHECK(reasons(world) == Lines{"WorkloadRecovering"});
  CHECK_FALSE(has_stopped(world));
  CHECK(world.rerun() == "Converged");
  CHECK(world.api().available("slow") == 1);
}

TEST_CASE("S37: work in place stops at a replica that does not come back") {
  World world(old_pool(2));
  world.api().add_app({.name = "db", .first_nodes = {"old/2"}}).broken_pods = {"*"};
  CHECK(world.apply(old_pool(2, {.drain = {.timeout = 2min}, .reboot_token = "once"}), 5min) == "Waiting");
  CHECK(has_stopped(world));
  CHECK(std::ranges::count(world.did({"cordon"}), "cordon old/1") == 0);
}

TEST_CASE("S13: an ordinary rollout deletes no pod, though its budget will not release it") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .first_nodes = {"old/1"}, .broken_pods = {"*"}});
  world.api().add_budget("db", "db", 1);
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(world.did({"delete-pod"}) == Lines{});
}

TEST_CASE("S15: the ReplicaSets of one custom resource are one workload") {
  const Owner rollout{"Rollout", "shop", "rollout"};
  Workloads workloads;
  for (const std::string set : {"blue", "green"}) {
    workloads.controllers.push_back({"ReplicaSet", "default", set, set, rollout});
    workloads.pods.push_back(
        {.uid = set, .owner = Owner{"ReplicaSet", set, set}, .phase = PodPhase::Running, .ready = true});
  }
  apply::DrainMemory memory;
  const apply::Replicas replicas(workloads, {}, memory, {}, {});
  const auto* group = replicas.group_of(workloads.pods[0]);
  CHECK(group == replicas.group_of(workloads.pods[1]));
  CHECK(group->size == 2);
  CHECK(group->allowance() == 1);
}

TEST_CASE("S10: a new node counts only once it can run pods") {
  World world(old_pool(1));
  auto& on_old = world.api().add_pod("edge-old", "old/1", "DaemonSet");
  world.api().lock("old/1");
  REQUIRE(world.apply(new_pool(1), 5min) == "Waiting");
  auto& on_new = world.api().add_pod("edge-new", "new/1", "DaemonSet");
  on_new.owner = on_old.owner;
  std::string cause;
  SUBCASE("a DaemonSet that works on the old nodes") {
    on_new.ready = false;
    cause = "DaemonSet default/edge-old";
  }
  SUBCASE("but not one that is broken there too") { on_new.ready = on_old.ready = false; }
  SUBCASE("a start-up taint") {
    cause = "node.cloudprovider.kubernetes.io/uninitialized";
    world.api().edit_node("new/1", [&](Node& node) {
      node.metadata.taints = {{cause, "true", "NoSchedule"}};
    });
  }
  world.api().unlock("old/1");
  CHECK(world.rerun(5min) == (cause.empty() ? "Converged" : "Waiting"));
  if (cause.empty()) return;
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::node_unfit, "new/1").message == Naming{cause});
  CHECK(world.apply(old_pool(1)) == "Converged");
}

TEST_CASE("S10: a start-up taint of the manifest's is not put back once it has been taken off") {
  World world(old_pool(1));
  auto desired = new_pool(1);
  desired.clusters[0].pools[1].metadata.taints = {{"node.cilium.io/agent-not-ready", "true", "NoExecute"}};
  CHECK(world.apply(desired, 1min) == "Waiting");
  CHECK(reasons(world) == Lines{"NodeCannotRunPods"});
  world.api().edit_node("new/1", [](Node& node) { node.metadata.taints.clear(); });
  CHECK(world.rerun() == "Converged");
  CHECK(world.api().node("new/1").metadata.taints.empty());
}

TEST_CASE("S38: no pod of an ordered StatefulSet is evicted above an ordinal that has no pod") {
  World world(old_pool(2));
  auto& app = world.api().add_app({.name = "db",
                                   .kind = "StatefulSet",
                                   .replicas = 3,
                                   .first_nodes = {"old/2", "old/2", "old/1"},
                                   .ordered = true});
  world.pass(1min);
  app.broken_pods = {"db-0"};
  world.api().set_ready("db-0", false);
  world.pass(1min);
  world.once_after("evict db-0", [&] {
    world.api().pods.erase("db-0");
    app.is_slow = true;
  });
  CHECK(world.apply(new_pool(2), 5min) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{"evict db-0"});
}

TEST_CASE("S38: no pod of an ordered StatefulSet is evicted above one that is down") {
  World world(old_pool());
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = 3,
                       .first_nodes = {"old/1", "old/2", "old/3"},
                       .ordered = true});
  world.pass(1min);
  std::string broken = "db-0";
  SUBCASE("the lowest") {}
  SUBCASE("the highest") { broken = "db-2"; }
  world.api().set_ready(broken, false);
  world.pass(1min);
  if (broken == "db-0") {
    CHECK(world.apply(new_pool(), 5min) == "Waiting");
    CHECK(world.api().available("db") == 2);
    CHECK(wait_of(world, wait_reasons::draining).message ==
          Naming{"StatefulSet default/db", "default/db-0", "not Ready"});
    world.api().set_ready(broken, true);
  }
  CHECK(world.apply(new_pool(), 1h) == "Converged");
}

}  // namespace
}  // namespace repool::test
