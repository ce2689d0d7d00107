#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired controlled_by(const std::string& pool, int count = 3) {
  return prod({control(pool, count), compute("web", 1)});
}

Lines etcd_moves(const Timeline& timeline) {
  return timeline.did({"join", "withdraw", "move-leader", "remove-member", "destroy"});
}

}  // namespace

TEST_CASE(
    "S20: a control node is drained, backed up, withdrawn, relieved of leadership and removed, in that "
    "order") {
  World world(controlled_by("a", 1));
  world.api().add_pod("dns", "a/1", "Job");
  CHECK(world.apply(controlled_by("b", 1)) == "Converged");
  CHECK(world.did({"join", "cordon", "evict", "back-up", "withdraw", "move-leader", "remove-member",
                   "destroy", "delete-node"}) == Lines{"join b/1", "cordon a/1", "evict dns", "back-up b/1",
                                                       "withdraw a/1", "move-leader b/1", "remove-member a/1",
                                                       "destroy a/1", "delete-node a/1"});
}

TEST_CASE("S19, S22: control nodes come and go one at a time, and leadership moves once, to one that stays") {
  World world(controlled_by("a"));
  world.cloud.etcd().move_leader(*world.cloud.etcd().find("a/3"));
  world.effects.clear();
  CHECK(world.apply(controlled_by("b")) == "Converged");
  CHECK(etcd_moves(world) == Lines{"join b/1", "join b/2", "join b/3", "withdraw a/3", "move-leader b/1",
                                   "remove-member a/3", "destroy a/3", "withdraw a/2", "remove-member a/2",
                                   "destroy a/2", "withdraw a/1", "remove-member a/1", "destroy a/1"});
  CHECK(when(world, "ready b/1") < when(world, "join b/2"));
}

TEST_CASE("S6: a locked control node keeps its etcd member, and the others go") {
  World world(controlled_by("a"));
  world.api().lock("a/2");
  CHECK(world.apply(controlled_by("b")) == "Waiting");
  CHECK(world.cloud.etcd().aliases() == Lines{"a/2", "b/1", "b/2", "b/3"});
  world.api().unlock("a/2");
  CHECK(world.rerun() == "Converged");
  CHECK(world.cloud.etcd().aliases() == Lines{"b/1", "b/2", "b/3"});
}

TEST_CASE(
    "S8: a lock that is set in the middle of a control node's removal keeps its member and its API server") {
  World world(controlled_by("a", 1));
  for (const char* call : {"back-up", "withdraw", "move-leader"}) {
    SUBCASE(call) {
      world.once_after(call, [&] { world.api().lock("a/1"); });
    }
  }
  CHECK(world.apply(controlled_by("b", 1), 5min) == "Waiting");
  CHECK(world.cloud.etcd().aliases() == Lines{"a/1", "b/1"});
  CHECK(world.cloud.etcd().serving.size() == 2);
}

TEST_CASE("S4: a revert in the middle of a control node's removal gives a whole control plane back") {
  World world(controlled_by("a"));
  Lines destroyed;
  std::string last_call = "withdraw";
  SUBCASE("with its member") {}
  SUBCASE("without") {
    last_call = "remove-member";
    destroyed = {"destroy a/3"};
  }
  world.once_after(last_call, [&] { world.stop = true; });
  world.apply(controlled_by("a", 1));
  world.stop = false;
  CHECK(world.apply(controlled_by("a")) == "Converged");
  CHECK(world.did({"destroy"}) == destroyed);
  CHECK(world.cloud.etcd().aliases() == Lines{"a/1", "a/2", "a/3"});
  CHECK(world.cloud.etcd().serving.size() == 3);
}

TEST_CASE("S21: a dead member is removed before its replacement joins") {
  World world(controlled_by("a"));
  SUBCASE("its power is cut") { world.cloud.cut_power("a/1"); }
  SUBCASE("its machine is gone") { world.cloud.lose("a/1"); }
  SUBCASE("its machine and its Node are gone") {
    world.cloud.lose("a/1");
    world.api().remove_node("a/1");
  }
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"back-up", "remove-member", "join"}) ==
        Lines{"back-up a/2", "remove-member a/1", "join a/1"});
}

TEST_CASE("S21: no new control node joins while a member is unhealthy, though its Node is Ready") {
  World world(controlled_by("a"));
  world.cloud.etcd().set_healthy("a/2", false);
  CHECK(world.apply(controlled_by("b"), 2min) == "Waiting");
  CHECK(world.did({"create"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::control_plane, "b/1").message ==
        Naming{"etcd", "unhealthy", world.api().node("a/2").name});
}

TEST_CASE("S19: with two of five members unhealthy, no healthy one is removed") {
  World world(controlled_by("a", 5));
  for (const char* node : {"a/1", "a/2"}) world.cloud.etcd().set_healthy(node, false);
  CHECK(world.apply(controlled_by("a", 3), 2min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::control_plane, "a/5").message ==
        Naming{"etcd", "unhealthy", world.api().node("a/1").name, world.api().node("a/2").name});
}

TEST_CASE("S19, S23: with two of three members dead, nothing is changed, and the run says why") {
  World world(controlled_by("a"));
  for (const char* node : {"a/1", "a/2"}) world.cloud.cut_power(node);
  SUBCASE("with the status") {}
  SUBCASE("without") { world.store.records.clear(); }
  CHECK(world.apply(controlled_by("b")) == "Failed");
  CHECK(world.effects == Lines{"record Failed"});
  CHECK(world.status().message == Naming{"no route to host", "etcd has no quorum"});
}

TEST_CASE("S19: quorum is measured again just before each step of a removal") {
  World world(controlled_by("a"));
  Lines taken;
  const auto fail = [&] { world.cloud.etcd().set_healthy("a/1", false); };
  SUBCASE("after the snapshot") { world.once_after("back-up", fail); }
  SUBCASE("after the withdrawal") {
    world.once_after("withdraw", fail);
    taken = {"withdraw a/3"};
  }
  CHECK(world.apply(controlled_by("a", 1), 2min) == "Waiting");
  CHECK(etcd_moves(world) == taken);
}

TEST_CASE("S21: the learner of a failed join is removed, whether the join is tried again or called off") {
  World world(controlled_by("a", 1));
  world.cloud.failing_joins = 1;
  CHECK(world.apply(controlled_by("a")) == "Failed");
  CHECK(world.cloud.etcd().aliases() == Lines{"a/1", "a/2"});
  SUBCASE("tried again") {
    CHECK(world.rerun() == "Converged");
    CHECK(etcd_moves(world) == Lines{"remove-member a/2", "join a/2", "join a/3"});
  }
  SUBCASE("called off") {
    CHECK(world.apply(controlled_by("a", 1)) == "Converged");
    CHECK(etcd_moves(world) == Lines{"remove-member a/2", "destroy a/2"});
  }
}

TEST_CASE("S21: a join that is still at work on its host is waited for, and its learner stays") {
  World world(controlled_by("a", 1));
  world.cloud.failing_joins = 1;
  world.apply(controlled_by("a"));
  world.cloud.host("a/2").busy = true;
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(etcd_moves(world) == Lines{});
  CHECK(has_wait(world, wait_reasons::host_busy, "a/2"));
}

TEST_CASE("S21: an unexplained member blocks changes to control nodes, and no others") {
  World world(controlled_by("a"));
  world.cloud.etcd().add("stranger");
  SUBCASE("a new pool") { world.push(prod({control("b", 3), compute("web", 1)})); }
  SUBCASE("fewer") { world.push(prod({control("a", 1), compute("web", 1)})); }
  SUBCASE("an upgrade") { world.push(at({1, 34, 4}, {control("a", 3), compute("web", 1)})); }
  CHECK(world.rerun(2min) == "Waiting");
  CHECK(world.did({"create", "cordon", "remove-member"}) == Lines{});
  const auto wait = wait_of(world, wait_reasons::unexplained_member, "");
  CHECK(wait.message == Naming{"4", "stranger"});
  CHECK(wait.command == "etcdctl member remove 4");
  world.apply(prod({control("a", 3), compute("web", 2)}), 2min);
  CHECK(world.did({"join"}) == Lines{"join web/2"});
}

TEST_CASE("S21: a member that appears after the plan was made stops the removal") {
  World world(controlled_by("a"));
  world.once_after("back-up", [&] { world.cloud.etcd().add("stranger"); });
  CHECK(world.apply(controlled_by("a", 1), 2min) == "Waiting");
  CHECK(etcd_moves(world) == Lines{});
}

TEST_CASE("S21: after a restore, the control machines that etcd no longer knows join afresh") {
  World world(prod({hosts("a", {"h1", "h2", "h3"}, Role::Control), hosts("web", {"h4"})}));
  for (const char* node : {"a/2", "a/3"}) {
    world.cloud.etcd().forget(node);
    world.api().set_readiness(node, Readiness::Unreachable);
  }
  CHECK(world.rerun() == "Converged");
  CHECK(world.cloud.etcd().aliases() == Lines{"a/1", "a/2", "a/3"});
  CHECK(world.did({"destroy"}).size() == 2);
}

TEST_CASE("while etcd cannot be measured, no control node changes") {
  World world(controlled_by("a"));
  world.before_call = [](const std::string& call) {
    if (call == "members") throw Error("bad certificate");
  };
  CHECK(world.apply(controlled_by("a", 1), 2min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::control_plane, "").message == Naming{"etcd", "bad certificate"});
}

TEST_CASE("no member is removed without its snapshot") {
  World world(controlled_by("a"));
  world.before_call = [](const std::string& call) {
    if (call.starts_with("back-up")) throw Error("the disk is full");
  };
  CHECK(world.apply(controlled_by("a", 1)) == "Failed");
  CHECK(etcd_moves(world) == Lines{});
}

TEST_CASE("S22: an API server that was stopped for a removal comes back when another control node dies") {
  World world(controlled_by("a"));
  world.once_after("withdraw", [&] { world.cloud.cut_power("a/1"); });
  CHECK(world.apply(controlled_by("a", 1), 2h) == "Converged");
  CHECK(when(world, "reinstate a/3") < when(world, "remove-member a/1"));
}

TEST_CASE("S21: a control node that is gone is not forgotten while etcd cannot be asked about its member") {
  World world(controlled_by("a"));
  world.cloud.lose("a/3");
  SUBCASE("with its Node") {}
  SUBCASE("without") { world.api().remove_node("a/3"); }
  world.before_call = [](const std::string& call) {
    if (call == "members") throw Unavailable("no answer");
  };
  CHECK(world.apply(controlled_by("a", 2), 2min) == "Waiting");
  world.before_call = nullptr;
  CHECK(world.rerun() == "Converged");
  CHECK(world.cloud.etcd().aliases() == Lines{"a/1", "a/2"});
}

}  // namespace repool::test
