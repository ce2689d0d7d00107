// The end of a cluster: its locks as its API goes, and its servers when its status is lost.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

struct DoomedWorld : World {
  explicit DoomedWorld(int control_nodes) {
    use_real_servers();
    begin_with(prod({control("cp", control_nodes)}));
  }

  std::string destroy() { return apply(no_clusters({"prod"}), 1min); }
  void fail_calls(const std::string& start) {
    before_call = [start](const std::string& call) {
      if (call.starts_with(start)) throw Unavailable("connection refused");
    };
  }
};

}  // namespace

TEST_CASE("S8: an API that still has its quorum is not taken to have gone with a deleted control machine") {
  for (const std::string after : {"destroy cp/3", "delete-node cp/3", "write"}) {
    CAPTURE(after);
    DoomedWorld world(3);
    world.after_call = [&](const std::string& call) {
      if (!call.starts_with(after) || world.cloud.machines.size() != 2) return;
      world.api().lock("cp/1");
      world.fail_calls("nodes");
      world.killed = true;
    };
    CHECK_THROWS_AS(world.destroy(), Killed);
    world.killed = false;
    world.after_call = nullptr;
    world.pass(5min);
    CHECK(world.rerun(1min) == "Failed");
    CHECK(world.cloud.aliases() == Lines{"cp/1", "cp/2"});

    world.before_call = nullptr;
    CHECK(world.rerun(1min) == "Waiting");
    world.api().unlock("cp/1");
    CHECK(world.rerun() == "gone");
  }
}

TEST_CASE(
    "S8: all control nodes' locks are read again after a deletion has waited its turn at the provider") {
  DoomedWorld world(3);
  world.once_after("queue cp/2", [&] { world.api().lock("cp/1"); });
  CHECK(world.destroy() == "Waiting");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "cp/2"});
}

TEST_CASE(
    "a destroy takes the control machines that are down first, and ends although the API does not last") {
  DoomedWorld world(5);
  world.cloud.cut_power("cp/1");
  world.cloud.cut_power("cp/3");
  CHECK(world.destroy() == "gone");
  CHECK(world.did({"destroy"}) ==
        Lines{"destroy cp/3", "destroy cp/1", "destroy cp/5", "destroy cp/4", "destroy cp/2"});
}

TEST_CASE(
    "S8: a destroy whose API is lost to a fault fails, until the control machines are deleted by hand") {
  DoomedWorld world(3);
  world.once_after("destroy cp/3", [&] { world.cloud.cut_power("cp/1"); });
  CHECK(world.destroy() == "Failed");
  CHECK(world.status().message == Containing{"no route to host"});
  CHECK(world.cloud.aliases() == Lines{"cp/1", "cp/2"});
  for (const auto& machine : world.cloud.aliases()) world.cloud.lose(machine);
  CHECK(world.rerun() == "gone");
}

TEST_CASE("S8: no control machine of several is destroyed while etcd cannot be measured") {
  DoomedWorld world(3);
  world.fail_calls("members");
  CHECK(world.destroy() == "Failed");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE(
    "S25: a destroy right after the status was lost names the servers, and leaves nothing once it may go "
    "on") {
  DoomedWorld world(1);
  SUBCASE("there is no record") { world.store.records.clear(); }
  SUBCASE("a refusal has left a blank one") { world.store.records["prod"] = {.name = "prod"}; }
  world.push(no_clusters({"prod"}));
  const auto outcome = world.run().records.at("prod");
  CHECK(outcome.phase == Phase::Failed);
  CHECK(outcome.message == Naming{"provider cloud", "1 server"});
  CHECK(world.effects == Lines{});

  CHECK(world.apply(prod({control("cp", 1)})) == "Converged");
  CHECK(world.destroy() == "gone");
  CHECK(world.cloud.machines.empty());
  CHECK(world.cloud.leftovers.empty());
}

TEST_CASE("S26, S27: a name that stays in allowDestroy writes nothing, and a failed search is no empty one") {
  DoomedWorld world(1);
  CHECK(world.destroy() == "gone");
  world.effects.clear();
  CHECK(world.rerun() == "gone");

  world.before_call = [&](const std::string& call) {
    if (call == "list prod" && !world.cloud.context.providers.empty()) throw Unavailable("HTTP 503");
  };
  CHECK(world.run().records.at("prod").message == Naming{"provider cloud", "allowDestroy", "HTTP 503"});
  CHECK(world.effects == Lines{});
}

TEST_CASE("S25: a destroy goes on after the deletion that ends the quorum has only stopped its machine") {
  DoomedWorld world(3);
  world.before_call = [&](const std::string& call) {
    if (call != "destroy cp/2") return;
    world.cloud.cut_power("cp/2");
    for (auto& [name, machine] : world.cloud.machines) machine.running = alias(name) != "cp/2";
    throw Error("the deletion fails half way");
  };
  CHECK(world.destroy() == "Failed");
  world.before_call = nullptr;
  CHECK(world.rerun() == "gone");
}

TEST_CASE(
    "S8: no control host is reset while another is held, and a dead one holds only until it counts as dead") {
  World world(prod({hosts("cp", {"h1", "h2", "h3"}, Role::Control)}));
  world.cloud.cut_power("cp/1");
  CHECK(world.apply(no_clusters({"prod"}), 1min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(world.rerun() == "gone");
  CHECK(world.did({"destroy"}).front() == "destroy cp/1");
}

TEST_CASE(
    "S4, S21: a destroy that is called off after its first control machine leaves no member unexplained") {
  DoomedWorld world(3);
  world.once_after("delete-node cp/3", [&] { world.stop = true; });
  world.destroy();
  world.stop = false;
  CHECK(world.apply(prod({control("cp", 3)})) == "Converged");
  CHECK(world.cloud.etcd().aliases() == Lines{"cp/1", "cp/2", "cp/3"});
}

TEST_CASE("S25: a destroy ends although a member dies while a deletion waits its turn at the provider") {
  DoomedWorld world(3);
  world.once_after("queue cp/3", [&] { world.cloud.cut_power("cp/1"); });
  CHECK(world.destroy() == "gone");
  CHECK(world.did({"destroy"}).front() == "destroy cp/1");
}

TEST_CASE("S21: a destroy removes the member of a control machine that has no Node") {
  DoomedWorld world(3);
  world.api().remove_node("cp/3");
  world.once_after("remove-member", [&] { world.stop = true; });
  world.destroy();
  CHECK(world.cloud.etcd().aliases() == Lines{"cp/1", "cp/2"});
}

}  // namespace repool::test
