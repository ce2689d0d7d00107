#include <utility>

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

TEST_CASE("S6: a lock of any value holds its node for as long as it is there, force or not") {
  for (const std::string value : {"true", "", "false"}) {
    World world(old_pool(1));
    world.api().add_app({.name = "db"});
    world.api().lock("old/1", value);
    const Policy reckless{.force = true, .drain = {.timeout = 1s, .on_timeout = OnDrainTimeout::DeleteNode}};
    CHECK(world.apply(new_pool(1, reckless), 1h) == "Waiting");
    world.pass(24h * 300);
    CHECK(world.rerun(1min) == "Waiting");
    CHECK(disruptions(world) == Lines{});
  }
}

TEST_CASE("S6: the log and the status say what is locked and how to release it") {
  World world(old_pool());
  world.api().lock("old/2");
  const auto name = world.api().node("old/2").name;
  const auto last_to_go = world.api().node("old/1").name;
  world.apply(new_pool());
  const auto skipping = world.log.find("node " + name + " has upgrade-lock label, skipping drain\n");
  const auto waiting = world.log.find("waiting for operator to remove label");
  CHECK(skipping == world.log.rfind("node " + name + " has upgrade-lock"));
  CHECK(skipping < waiting);
  CHECK(waiting != std::string::npos);
  CHECK_FALSE(world.api().has_node(last_to_go));
  CHECK(waiting > world.log.rfind(last_to_go));
  CHECK(world.status().waits.at(0).command == "kubectl label node " + name + " claudie.io/upgrade-lock-");
}

TEST_CASE("S6: a locked node is neither repaired, nor destroyed with its cluster, nor emptied by a taint") {
  World world(old_pool());
  world.api().lock("old/1");
  SUBCASE("dead") {
    world.api().set_readiness("old/1", Readiness::Unreachable);
    CHECK(world.rerun() == "Waiting");
    CHECK(disruptions(world) == Lines{});
  }
  SUBCASE("destroyed") {
    CHECK(world.apply(no_clusters({"prod"})) == "Waiting");
    CHECK(world.cloud.aliases() == Lines{"cp/1", "old/1"});
  }
  SUBCASE("tainted") {
    auto pool = compute("old", 3);
    pool.metadata.taints = {{"dedicated", "", "NoExecute"}};
    CHECK(world.apply(prod({pool})) == "Waiting");
    CHECK(world.did({"update"}) == Lines{"update old/2", "update old/3"});
  }
}

TEST_CASE("S6: one locked control node keeps the whole control plane of a cluster that is being destroyed") {
  World world(prod({control("cp", 3)}));
  world.api().stale_nodes = world.api().nodes();
  world.api().lock("cp/1");
  CHECK(world.apply(no_clusters({"prod"}), 1min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S7: the unlocked nodes really go, and other changes apply, while one is locked") {
  World world(prod({compute("old", 3), compute("batch", 1)}));
  world.api().lock("old/3");
  CHECK(world.apply(prod({compute("new", 1), compute("batch", 1)})) == "Waiting");
  CHECK(world.cloud.aliases() == Lines{"batch/1", "cp/1", "new/1", "old/3"});

  auto batch = compute("batch", 2);
  batch.metadata.labels["tier"] = "batch";
  CHECK(world.apply(prod({compute("new", 1), batch})) == "Waiting");
  CHECK(world.api().node("batch/1").metadata.labels.contains("tier"));
  CHECK(world.api().has_node("batch/2"));
}

TEST_CASE("S7: a dead node that is locked does not hold up the drain of another pool") {
  World world(prod({compute("old", 1), compute("db", 3)}));
  world.api().lock("db/1");
  world.api().set_readiness("db/1", Readiness::Unreachable);
  CHECK(world.apply(prod({compute("new", 1), compute("db", 3)})) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/1"});
}

TEST_CASE("taking the lock off lets a waiting run go on") {
  World world(old_pool(1));
  world.api().lock("old/1");
  world.after(20min, [&] { world.api().unlock("old/1"); });
  CHECK(world.apply(new_pool(1)) == "Converged");
}

TEST_CASE("S8: a lock that cannot be read counts as set") {
  World world(old_pool(1));
  world.api().add_app({.name = "db"});
  std::string failing_from;
  SUBCASE("before the cordon") { failing_from = "taint"; }
  SUBCASE("before an eviction") { failing_from = "cordon"; }
  SUBCASE("before the machine goes") { failing_from = "evict"; }
  SUBCASE("before the Node goes") { failing_from = "destroy"; }
  world.before_call = [&](const std::string& call) {
    if (call == "read-node old/1" && !world.did({failing_from}).empty()) throw Error("forbidden");
  };
  CHECK(world.apply(new_pool(1), 1min) == "Waiting");
  CHECK(world.did({"taint", "cordon", "evict", "destroy", "delete-node"}).back().starts_with(failing_from));
  CHECK(has_wait(world, wait_reasons::lock_unreadable, "old/1"));
}

TEST_CASE("S8: a lock that no view shows yet stops the very next step") {
  for (const std::string last : {"taint", "cordon", "evict", "destroy"}) {
    CAPTURE(last);
    World world(old_pool(1));
    world.api().add_app({.name = "web", .replicas = 4, .max_unavailable = "3"});
    bool locked = false;
    world.before_call = [&](const std::string& call) {
      if (call != "read-node old/1" || world.did({last}).empty() || std::exchange(locked, true)) return;
      world.api().stale_nodes = world.api().nodes();
      world.api().lock("old/1");
    };
    CHECK(world.apply(new_pool(1), 1min) == "Waiting");
    CHECK(world.did({"taint", "cordon", "evict", "destroy", "delete-node"}).back().starts_with(last));
    if (last == "evict") CHECK(world.did({"evict"}).size() == 1);
  }
}

TEST_CASE("S8: a lock set on an empty node just before its deletion saves the machine") {
  World world(old_pool(1));
  world.once_after("read-pods old/1", [&] { world.api().lock("old/1"); });
  CHECK(world.apply(new_pool(1), 1min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
}

TEST_CASE("S8: a node that is locked in mid-drain gives its turn to the next") {
  World world(old_pool(2));
  world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/2", "old/2"}});
  world.once_after("evict", [&] { world.api().lock("old/2"); });
  CHECK(world.apply(new_pool(2)) == "Waiting");
  CHECK(disruptions(world) ==
        Lines{"cordon old/2", "evict db-1", "cordon old/1", "destroy old/1", "delete-node old/1"});
}

TEST_CASE("S8: a lock set while a cluster's control machines go stops that, and an outage does not lift it") {
  for (const int size : {1, 3}) {
    World world(prod({control("cp", size)}));
    world.after_call = [&](const std::string& call) {
      if (call.starts_with("write") && world.status().dismantled) world.api().lock("cp/1");
    };
    CHECK(world.apply(no_clusters({"prod"}), 1min) == "Waiting");
    world.after_call = nullptr;
    world.before_call = [](const std::string& call) {
      if (call == "nodes") throw Unavailable("connection refused");
    };
    CHECK(world.rerun() == "Failed");
    CHECK(world.did({"destroy"}).size() == (size == 1 ? 0 : 1));
  }
}

TEST_CASE("S6: a machine whose locked Node is deleted registers again, locked") {
  World world(old_pool(1));
  world.api().lock("old/1");
  SUBCASE("wanted") { world.rerun(); }
  SUBCASE("outgoing") { world.apply(new_pool(1), 1min); }
  world.api().remove_node("old/1");
  world.rerun(5min);
  CHECK(is_locked(world.api().node("old/1")));
  CHECK(disruptions(world) == Lines{});
}

}  // namespace repool::test
