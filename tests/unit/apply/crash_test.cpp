// Kills at chosen calls. tests/faults/simulation kills at all of them.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

TEST_CASE("S25: a machine is on record before it is made") {
  World world(old_pool(1));
  world.before_call = [&](const std::string& call) { world.killed = call == "create new/1"; };
  CHECK_THROWS_AS(world.apply(new_pool(1)), Killed);
  CHECK(alias(world.status().nodes.at(1).identity.name) == "new/1");
  CHECK_FALSE(world.status().nodes.at(1).exists);
}

TEST_CASE("S14: a budget that a killed eviction has spent is waited for, with that as the cause") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2});
  world.api().fixed_budgets.push_back({.ns = "default",
                                       .name = "db",
                                       .selector = Selector(),
                                       .max_unavailable = "1",
                                       .expected_pods = 2,
                                       .granted_evictions = {{"db-1", world.now() + 1min}}});
  CHECK(world.apply(new_pool(1, forced()), 1min) == "Waiting");
  const auto held = wait_of(world, wait_reasons::draining, "old/1").message;
  CHECK(held == Naming{"default/db-1", "held"});
  // No cause follows yet.
  CHECK(held.ends_with("PodDisruptionBudget default/db"));
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::draining, "old/1").message ==
        Naming{"PodDisruptionBudget default/db", "eviction of db-1", "2m"});

  world.api().fixed_budgets.clear();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S25: a destruction that has cost the cluster its API is still finished") {
  World world(prod({control("cp", 3)}));
  world.before_call = [&](const std::string& call) { world.killed = call == "destroy cp/1"; };
  CHECK_THROWS_AS(world.apply(no_clusters({"prod"})), Killed);
  world.killed = false;
  world.before_call = [](const std::string& call) {
    if (call == "nodes") throw Unavailable("etcd has no quorum");
  };
  CHECK(world.rerun() == "gone");
  CHECK(world.cloud.aliases() == Lines{});
}

}  // namespace repool::test
