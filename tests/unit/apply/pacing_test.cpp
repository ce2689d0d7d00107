#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

TEST_CASE(
    "S15: a StatefulSet loses one replica at a time, highest ordinal first, across all draining nodes") {
  World world(old_pool(3));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 11});
  CHECK(world.apply(new_pool(3, {.max_unavailable = 3})) == "Converged");
  Lines expected;
  for (int ordinal = 10; ordinal >= 0; --ordinal) expected.push_back("evict db-" + std::to_string(ordinal));
  CHECK(world.did({"evict"}) == expected);
  CHECK(world.api().lowest_available.at("db") == 10);
}

TEST_CASE("S15: a Deployment loses its own maxUnavailable, at least one, and never all") {
  const std::vector<std::pair<std::string, int>> lowest_by_setting{{"25%", 6}, {"3", 5}, {"0", 7},
                                                                   {"10%", 7}, {"", 7},  {"100%", 1}};
  for (const auto& setting : lowest_by_setting) {
    CAPTURE(setting.first);
    World world(old_pool(1));
    world.api().add_app({.name = "web", .replicas = 8, .max_unavailable = setting.first});
    CHECK(world.apply(new_pool(1)) == "Converged");
    CHECK(world.api().lowest_available.at("web") == setting.second);
  }
}

TEST_CASE("S15: an operator's workload loses one pod at a time, and a Job's pods go together") {
  World world(old_pool(1));
  world.api().add_app({.name = "kafka", .kind = "StrimziPodSet", .replicas = 3});
  world.api().add_app({.name = "batch", .kind = "Job", .replicas = 3});
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.api().lowest_available.at("kafka") == 2);
  CHECK(world.api().lowest_available.at("batch") == 0);
}

TEST_CASE("S15: an eviction that no view shows yet counts as a replica down") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 3});
  world.api().stale_workloads = world.api().workloads();
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{"evict db-2"});
}

TEST_CASE(
    "S15: a replacement that does not come up holds the other replicas, on any node and in any later run") {
  World world(old_pool(3));
  auto& app = world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 3, .first_nodes = {"old/1", "old/2", "old/3"}});
  SUBCASE("it crashes") { app.broken_pods = {"db-2"}; }
  SUBCASE("it fits nowhere") { app.fits_nowhere = true; }
  CHECK(world.apply(new_pool(3), 1h) == "Waiting");
  CHECK(world.apply(new_pool(3, {.max_unavailable = 3}), 1h) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{"evict db-2"});
  CHECK(wait_of(world, wait_reasons::workload_down, "old/3").message ==
        Naming{"StatefulSet default/db", "default/db-2"});
}

TEST_CASE("S15: a rollout ends only once the last replica that it moved is back") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .start_time = 4min});
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.api().available("db") == 2);
}

TEST_CASE("S15, S37: a single replica is evicted at once, and its old machine stays while it is down") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet"}).broken_pods = {"*"};
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(world.did({"evict", "destroy"}) == Lines{"evict db-0"});
}

TEST_CASE("S15: a replica that was already broken does not hang the rollout, wherever it is") {
  for (const std::string place : {"old/1", "old/3", "cp/1"}) {
    CAPTURE(place);
    World world(old_pool(3));
    world.api().add_app({.name = "db",
                         .kind = "StatefulSet",
                         .replicas = 4,
                         .first_nodes = {"old/1", "old/2", place, "old/3"},
                         .broken_pods = {"db-2"}});
    CHECK(world.apply(new_pool(3), 5min) == "Converged");
    CHECK(world.api().lowest_available.at("db") == 2);
  }
}

TEST_CASE("S15: once a broken replica is fixed, it no longer excuses one that the drain took down") {
  World world(old_pool(1));
  auto& app = world.api().add_app({.name = "db",
                                   .kind = "StatefulSet",
                                   .replicas = 4,
                                   .first_nodes = {"cp/1", "old/1", "old/1", "old/1"},
                                   .broken_pods = {"db-0"}});
  app.broken_pods = {"db-3"};
  world.once_after("evict db-3", [&] { world.after(1s, [&] { world.api().set_ready("db-0", true); }); });
  CHECK(world.apply(new_pool(1), 10min) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{"evict db-3"});
}

TEST_CASE("S15: replicas that get Ready just before their eviction wait for their turns") {
  World world(old_pool(1));
  auto& app = world.api().add_app({.name = "db",
                                   .kind = "StatefulSet",
                                   .replicas = 3,
                                   .first_nodes = {"cp/1", "old/1", "old/1"},
                                   .broken_pods = {"db-1", "db-2"}});
  world.before_call = [&](const std::string& call) {
    if (!call.starts_with("evict") || app.broken_pods.empty()) return;
    app.broken_pods.clear();
    for (const char* pod : {"db-1", "db-2"}) world.api().set_ready(pod, true);
  };
  CHECK(world.apply(new_pool(1), 10min) == "Converged");
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE("S15: an operator's pod that takes long to stop holds the others, in this run and in the next") {
  World world(old_pool(1));
  world.api().add_app({.name = "kafka", .kind = "StrimziPodSet", .replicas = 3, .stop_time = 4min});
  CHECK(world.apply(new_pool(1), 3min) == "Waiting");
  CHECK(world.rerun() == "Converged");
  CHECK(world.api().lowest_available.at("kafka") == 2);
}

TEST_CASE("S15: a replica that is down for a moment as the drain begins does not count as broken") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"cp/1", "old/1"}});
  world.once_after("update-node old/1", [&] {
    world.api().set_ready("db-0", false);
    world.after(10s, [&] { world.api().set_ready("db-0", true); });
  });
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.api().lowest_available.at("db") == 1);
}

}  // namespace repool::test
