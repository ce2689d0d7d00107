// What drain scripts have done to people. Each case gives repool every excuse to do the same.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

const Policy in_a_hurry{.max_unavailable = 3, .force = true};

}  // namespace

TEST_CASE("S15: a service with no budget keeps replicas, though all its nodes drain at once") {
  World world(old_pool(3));
  world.api().add_app({.name = "web", .replicas = 4, .max_unavailable = "100%", .start_time = 1min});
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 3, .start_time = 1min});
  world.api().add_app({.name = "pair", .replicas = 2, .start_time = 1min, .first_nodes = {"old/1", "old/1"}});
  CHECK(world.apply(new_pool(3, in_a_hurry)) == "Converged");
  CHECK(world.api().lowest_available == std::map<std::string, int>{{"web", 1}, {"db", 2}, {"pair", 1}});
}

TEST_CASE("S12: a node that was only cordoned is drained before its machine goes") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .stop_time = 25s});
  world.api().edit_node("old/1", [](Node& node) { node.unschedulable = true; });
  world.before_call = [&](const std::string& call) {
    if (call == "destroy old/1") CHECK(alias(world.api().pods.at("db-0").node) == "new/1");
  };
  CHECK(world.apply(new_pool(1, in_a_hurry)) == "Converged");
  CHECK(world.did({"evict", "destroy"}) == Lines{"evict db-0", "destroy old/1"});
}

TEST_CASE("S16: DaemonSet pods are neither evicted nor waited for, even under a budget and a gate") {
  World world(old_pool(1));
  world.api().add_pod("agent", "old/1", "DaemonSet");
  const auto gate = gate_on("agent");
  world.api().fixed_budgets.push_back(
      {.ns = "default", .name = "agents", .selector = gate.selector, .max_unavailable = "0"});
  world.api().gated.refuse("until", "never");
  CHECK(world.apply(new_pool(1, {.gates = {gate}}), 2min) == "Converged");
  CHECK(world.did({"start", "evict"}).empty());
}

TEST_CASE(
    "S13: a grace period is not cut short, even by a drain that may delete the node when it times out") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .stop_time = 19min, .grace_period = 20min});
  auto policy = in_a_hurry;
  policy.drain = {.timeout = 1min, .on_timeout = OnDrainTimeout::DeleteNode};
  CHECK(world.apply(new_pool(1, policy), 18min) == "Waiting");
  CHECK(world.did({"evict", "destroy"}) == Lines{"evict db-0"});
  CHECK(world.rerun() == "Converged");
}

}  // namespace repool::test
