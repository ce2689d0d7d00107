#include "apply/drain/manual_drain.hpp"

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

apply::DrainOutcome drain(World& world, Lines nodes, Duration timeout = 5min) {
  for (auto& node : nodes) node = world.api().has_node(node) ? world.api().node(node).name : node;
  return apply::drain_nodes(world.api(), world, world, nodes, {.timeout = timeout});
}

}  // namespace

TEST_CASE("a drain cordons all its nodes before it evicts, and a reconcile leaves those cordons") {
  World world(old_pool());
  world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/2"}});
  CHECK(drain(world, {"old/1", "old/2"}).drained.size() == 2);
  CHECK(disruptions(world) == Lines{"cordon old/1", "cordon old/2", "evict db-1", "evict db-0"});
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"uncordon"}) == Lines{});
}

TEST_CASE("S6: a drain passes over a locked node, drains the others, and does not count as finished") {
  World world(old_pool());
  world.api().lock("old/1", "");
  const auto outcome = drain(world, {"old/1", "old/2"});
  CHECK(disruptions(world) == Lines{"cordon old/2"});
  CHECK(outcome.waits.at(0).reason == "Locked");
  CHECK(world.log == Containing{"waiting for operator to remove label"});
}

TEST_CASE("S15: one drain straight after another does not take a second replica down") {
  World world(old_pool());
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = 2,
                       .start_time = 1min,
                       .first_nodes = {"old/1", "old/2"}});
  CHECK(drain(world, {"old/1"}).waits.empty());
  world.api().edit_node("old/1", [](Node& node) { node.unschedulable = false; });
  CHECK(drain(world, {"old/2"}).waits.empty());
  CHECK(world.api().lowest_available.at("db") == 1);
}

TEST_CASE("a drain warns of a workload that has lost its room meanwhile, and not of one that had none") {
  World world(old_pool(2));
  auto& api = world.api();
  api.add_app({.name = "web", .first_nodes = {"old/1"}});
  api.add_app({.name = "huge", .fits_nowhere = true});
  api.add_app({.name = "cheap", .kind = "StatefulSet", .first_nodes = {"old/2"}, .fits_nowhere = true});
  world.once_after("evict web", [&] { api.remove_pod("cheap-0"); });
  CHECK(drain(world, {"old/1"}).drained.size() == 1);
  CHECK(times_logged(world, {"warning", "StatefulSet default/cheap", "no node"}) > 0);
}

TEST_CASE("a drain with a misspelt node changes nothing") {
  World world(old_pool());
  CHECK(error_of([&] { drain(world, {"old/1", "odl"}); }) == Naming{"no node odl"});
  CHECK(world.effects == Lines{});
}

TEST_CASE("a node that is empty counts as drained at the timeout, although a replica is still starting") {
  World world(old_pool());
  world.api()
      .add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/2"}})
      .start_time = 1h;
  CHECK(drain(world, {"old/1"}, 1min).waits.empty());
  CHECK(times_logged(world, {world.api().node("old/1").name, "empty", "StatefulSet default/db", "Ready"}) >
        0);
}

}  // namespace repool::test
