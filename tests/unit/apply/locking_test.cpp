#include "apply/drain/manual_drain.hpp"
#include "apply/nodes/lock.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Lines full_names(World& world, Lines nodes) {
  for (auto& node : nodes) node = world.api().has_node(node) ? world.api().node(node).name : node;
  return nodes;
}

std::vector<LockChange> lock_for(World& world, const Lines& nodes, const std::string& reason,
                                 const std::string& by = "ada") {
  return apply::lock_nodes(world.api(), full_names(world, nodes),
                           {reason, by, std::chrono::floor<std::chrono::seconds>(world.now())});
}

std::vector<LockChange> release(World& world, const Lines& nodes) {
  return apply::unlock_nodes(world.api(), full_names(world, nodes));
}

}  // namespace

TEST_CASE(
    "a lock and its note are one write, a second for the same reason is none, and an unlock leaves no "
    "trace") {
  World world(old_pool());
  world.api().events.clear();
  const auto before = world.api().node("old/1").metadata;
  const auto first = lock_for(world, {"old/1"}, "the primary").at(0);
  CHECK(is_locked(world.api().node("old/1")));
  CHECK(first.after.note->reason == "the primary");
  world.pass(1h);
  const auto second = lock_for(world, {"old/1"}, "the primary", "bob").at(0);
  CHECK(second.before == first.after);
  CHECK(second.after == first.after);
  CHECK(world.effects == Lines{"update old/1"});

  CHECK(release(world, {"old/1", "old/2"}).at(0).before == first.after);
  CHECK(world.api().node("old/1").metadata == before);
  CHECK(world.effects == Lines{"update old/1", "update old/1"});
  Lines events;
  for (const auto& event : world.api().events) events.push_back(event.reason);
  CHECK(events == Lines{"Locked", "Unlocked"});
}

TEST_CASE("another reason replaces the note, and a lock that had none gets one") {
  World world(old_pool());
  lock_for(world, {"old/1"}, "the primary");
  world.api().lock("old/2");
  const auto changes = lock_for(world, {"old/1", "old/2"}, "a backup", "bob");
  CHECK(changes.at(0).before.note->by == "ada");
  CHECK(changes.at(1).before == LockState{.locked = true});
  for (const auto* node : {"old/1", "old/2"}) CHECK(lock_note(world.api().node(node))->by == "bob");
}

TEST_CASE("every unknown node is named before any is locked or unlocked") {
  World world(old_pool());
  world.api().lock("old/2");
  const Lines nodes{"old/1", "odl", "old/2", "\x1b[2J"};
  const Naming refusal{"no node odl", R"(\x1b[2J)"};
  for (const auto& error :
       {error_of([&] { lock_for(world, nodes, "why"); }), error_of([&] { release(world, nodes); })}) {
    CHECK(error == refusal);
    CHECK_FALSE(error == Containing{"\x1b"});
    CHECK_FALSE(error == Containing{"prod-old"});
  }
  CHECK(world.effects == Lines{});
}

TEST_CASE("a lock that loses a race is made again on the fresh Node, and tells of the cordon that won") {
  World world(old_pool());
  world.once_after("read-node",
                   [&] { world.api().edit_node("old/1", [](Node& node) { node.unschedulable = true; }); });
  const auto change = lock_for(world, {"old/1"}, "why").at(0);
  CHECK(change.after.locked);
  CHECK(change.disruption == Disruption::Cordoned);
  CHECK(world.api().node("old/1").unschedulable);
}

TEST_CASE("a node that cannot be locked is reported as that, and keeps no other from being locked") {
  World world(old_pool(4));
  world.before_call = [&](const std::string& call) {
    if (call == "update-node old/1") throw Error("forbidden");
    if (call == "update-node old/2") world.api().remove_node("old/2");
    if (call == "update-node old/3") world.api().edit_node("old/3", [](Node&) {});
  };
  Lines errors;
  for (const auto& change : lock_for(world, {"old/1", "old/2", "old/3", "old/4"}, "why")) {
    errors.push_back(change.error);
    CHECK(change.after.locked == change.error.empty());
  }
  REQUIRE(errors.size() == 4);
  CHECK(errors[0] == "forbidden");
  CHECK(errors[1] == Naming{"deleted"});
  CHECK(errors[2] == Naming{"changed", "20"});
  CHECK(errors[3].empty());
}

TEST_CASE("S8: a lock in mid-drain says that the drain has begun, and stops it") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2});
  std::vector<LockChange> changes;
  world.once_after("evict", [&] { changes = lock_for(world, {"old/1"}, "not now"); });
  CHECK(world.apply(new_pool(1)) == "Waiting");
  CHECK(changes.at(0).disruption == Disruption::Draining);
  CHECK(world.did({"evict", "destroy"}) == Lines{"evict db-1"});
}

TEST_CASE("a rollout and a drain show the lock's reason, but not that of an earlier lock") {
  World world(old_pool(1));
  lock_for(world, {"old/1"}, "the primary");
  const Containing remark{"skipping drain (locked by ada at 2030-01-01T"};
  const auto drain =
      apply::drain_nodes(world.api(), world, world, full_names(world, {"old/1"}), {.timeout = 1s});
  CHECK(drain.waits.at(0).message == remark);
  CHECK(world.apply(new_pool(1)) == "Waiting");
  CHECK(world.waits() == remark);
  CHECK(world.waits() == Containing{": the primary)\n"});

  world.api().unlock("old/1");
  world.api().lock("old/1");
  CHECK(world.rerun() == "Waiting");
  CHECK(world.waits() == Containing{"skipping drain\n"});
}

}  // namespace repool::test
