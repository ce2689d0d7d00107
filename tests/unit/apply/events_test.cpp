#include <algorithm>

#include "apply/drain/manual_drain.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

// Their reasons, without those of its creation and its marks.
Lines events_on(World& world, const std::string& node) {
  Lines reasons;
  for (const auto& event : world.api().events) {
    if (alias(event.node) == node && event.reason != "Joined" && event.reason != "Updated")
      reasons.push_back(event.reason + (event.warning ? "!" : ""));
  }
  return reasons;
}

}  // namespace

TEST_CASE("each stage of a node's removal is one Event, though a control node takes many passes") {
  World world(prod({control("cp", 3), compute("old", 1)}));
  world.api().add_app({.name = "web", .replicas = 2});
  const auto uid = world.api().node("old/1").uid;
  world.api().events.clear();
  CHECK(world.apply(prod({control("cp", 2), compute("new", 1)})) == "Converged");
  CHECK(events_on(world, "old/1") ==
        Lines{"Cordoned", "DrainStarted", "Drained", "MachineRemoved", "Removed"});
  CHECK(events_on(world, "cp/3") ==
        Lines{"Cordoned", "DrainStarted", "Drained", "EtcdMemberRemoved", "MachineRemoved", "Removed"});
  CHECK(events_on(world, "cp/1") == Lines{});
  CHECK(world.api().events.front().reason == "Joined");
  CHECK(world.api().events.back().node_uid == uid);
}

TEST_CASE("work in place and a repair have their Events") {
  World world(at(older, {compute("web", 2)}));
  SUBCASE("upgrade and reboot") {
    world.apply(at(newer, {compute("web", 2)}, {.upgrade_in_place = true, .reboot_token = "a"}));
    CHECK(events_on(world, "web/1") ==
          Lines{"Cordoned", "DrainStarted", "Drained", "Upgrading", "Upgraded", "Rebooting", "Uncordoned"});
  }
  SUBCASE("repair") {
    world.api().set_readiness("web/1", Readiness::Unreachable);
    world.rerun();
    CHECK(events_on(world, "web/1") == Lines{"KubeletRestarted", "Rebooting", "Cordoned", "DrainStarted",
                                             "PoweredOff!", "Drained", "MachineRemoved", "Removed"});
  }
}

TEST_CASE("S27: a wait is one Event however long it lasts, and later runs and plans write none") {
  World world(old_pool(2));
  world.api().lock("old/2");
  world.api().add_pod("scratch", "old/1");
  CHECK(world.apply(new_pool(2, forced()), 2h) == "Waiting");
  CHECK(events_on(world, "old/2") == Lines{"WaitingForUnlock"});
  CHECK(events_on(world, "old/1") == Lines{"Cordoned", "DrainStarted", "DrainHeld", "DrainTimedOut!"});
  CHECK(world.api().events.back().message == Naming{"default/scratch", "drain.allowUnmanagedPods"});

  world.api().events.clear();
  CHECK(world.rerun(5min) == "Waiting");
  world.plan(old_pool(1));
  CHECK(world.api().events.empty());

  auto policy = forced();
  policy.suspended = true;
  world.apply(new_pool(2, policy));
  world.rerun();
  world.apply(old_pool(2), 5min);
  CHECK(events_on(world, "old/1") == Lines{"DrainPaused", "Uncordoned"});
}

TEST_CASE("a drain that is given up says which pods were left") {
  World world(old_pool(1));
  world.cloud.pods_may_die = true;
  world.api().add_app({.name = "web"});
  world.api().add_budget("web", "web", 0);
  const auto pod = "default/" + world.api().pods.begin()->first;
  world.apply(new_pool(1, forced({.drain = {.timeout = 2min, .on_timeout = OnDrainTimeout::DeleteNode}})));
  const auto& events = world.api().events;
  const auto event = std::ranges::find(events, "DrainAbandoned", &NodeEvent::reason);
  REQUIRE(event != events.end());
  CHECK(event->message == Naming{pod});
  CHECK(std::ranges::count(events, "Drained", &NodeEvent::reason) == 0);
}

TEST_CASE("something that undoes each change at once brings no flood of Events") {
  World world(old_pool(1));
  world.api().events.clear();
  std::function<void()> meddle = [&] {
    world.api().edit_node("old/1", [](Node& node) { node.metadata.labels.erase(keys::pool); });
    world.after(1s, meddle);
  };
  meddle();
  world.api().set_readiness("cp/1", Readiness::NotReady);
  world.rerun(5min);
  CHECK(world.did({"update"}).size() > 100);
  CHECK(world.api().events.size() == 25);
}

TEST_CASE("a drain by hand has its Events too") {
  World world(old_pool());
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  world.api().lock("old/2");
  const Lines nodes{world.api().node("old/1").name, world.api().node("old/2").name};
  apply::drain_nodes(world.api(), world, world, nodes, {.timeout = 5min});
  CHECK(events_on(world, "old/1") == Lines{"Cordoned", "DrainStarted", "Drained"});
  CHECK(events_on(world, "old/2") == Lines{"WaitingForUnlock"});
}

}  // namespace repool::test
