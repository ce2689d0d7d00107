#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

TEST_CASE("a dead node is powered off, then declared out of service, then replaced under its name") {
  World world(old_pool());
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/2"}});
  world.api().set_readiness("old/2", Readiness::Unreachable);
  CHECK(world.rerun(9min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"cordon", "power-off", "out-of-service", "destroy", "delete-node", "create"}) ==
        Lines{"cordon old/2", "power-off old/2", "out-of-service old/2", "destroy old/2", "delete-node old/2",
              "create old/2"});
}

TEST_CASE("a dead node is replaced though its replica fits nowhere meanwhile, and another is still to move") {
  World world(old_pool(2));
  world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/2"}});
  world.after_call = [&](const std::string& call) {
    if (call.starts_with("update-node") && world.api().node("old/2").unschedulable) world.api().lock("old/2");
  };
  REQUIRE(world.apply(old_pool(1), 1min) == "Waiting");
  world.after_call = nullptr;
  world.api().set_readiness("old/1", Readiness::Unreachable);
  CHECK(world.rerun(20min) == "Waiting");
  CHECK(world.did({"destroy", "create", "evict"}) == Lines{"destroy old/1", "create old/1"});
  CHECK(world.api().available("db") == 2);
}

TEST_CASE("S15: a node that dies after its drain stays until the replica that it moved is Ready") {
  World world(old_pool(3));
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = 2,
                       .start_time = 25min,
                       .first_nodes = {"old/1", "old/3"}});
  world.once_after("reboot old/3", [&] {
    world.after(1min, [&] { world.api().set_readiness("old/3", Readiness::Unreachable); });
  });
  CHECK(world.apply(old_pool(3, {.reboot_token = "once"}), 20min) == "Waiting");
  CHECK(world.did({"evict", "power-off", "destroy"}) == Lines{"evict db-1", "power-off old/3"});
  CHECK(world.rerun(2h) == "Converged");
  CHECK(world.api().lowest_available.at("db") == 1);
}

TEST_CASE("a dead node that comes back before it is powered off is given back") {
  World world(old_pool());
  world.api().set_readiness("old/2", Readiness::Unreachable);
  world.after_call = [&](const std::string& /*call*/) {
    if (world.api().node("old/2").unschedulable) world.api().set_readiness("old/2", Readiness::Ready);
  };
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"cordon", "uncordon", "power-off"}) == Lines{"cordon old/2", "uncordon old/2"});
}

TEST_CASE("a dead node with a pod that has no controller is not powered off") {
  World world(old_pool());
  world.api().add_pod("scratch", "old/2");
  world.api().set_readiness("old/2", Readiness::Unreachable);
  CHECK(world.rerun() == "Waiting");
  CHECK(world.did({"power-off"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::draining, "old/2").message == Naming{"default/scratch"});
}

TEST_CASE("a node whose machine is gone is made again, once its kubelet has stopped reporting") {
  World world(old_pool());
  world.cloud.lose("old/1");
  CHECK(world.rerun(30s) == "Waiting");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"delete-node", "create"}) == Lines{"delete-node old/1", "create old/1"});
}

TEST_CASE("repairs stop when more than one node and more than a third are down, even moments apart") {
  World world(old_pool(4));
  world.api().set_readiness("old/1", Readiness::Unreachable);
  world.after(30s, [&] { world.api().set_readiness("old/2", Readiness::Unreachable); });
  CHECK(world.rerun(1h) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::too_many_dead, "old/1").message == Naming{"2 of 5"});
}

TEST_CASE("S33: when Nodes vanish, their machines stay and register again") {
  World world(old_pool());
  Lines lost;
  SUBCASE("one") { lost = {"old/1"}; }
  SUBCASE("many") { lost = {"old/1", "old/2", "old/3"}; }
  SUBCASE("control") { lost = {"cp/1"}; }
  for (const auto& node : lost) world.api().remove_node(node);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"join"}).size() == lost.size());
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("a dead control node goes before its successor is made, but never the only one") {
  World three(prod({control("cp", 3), compute("web", 1)}));
  three.api().set_readiness("cp/2", Readiness::Unreachable);
  CHECK(three.rerun() == "Converged");
  CHECK(three.did({"destroy", "create"}) == Lines{"destroy cp/2", "create cp/2"});

  World one(old_pool());
  one.api().set_readiness("cp/1", Readiness::Unreachable);
  CHECK(one.rerun() == "Waiting");
  CHECK(disruptions(one) == Lines{});
  CHECK(has_wait(one, wait_reasons::control_plane, "cp/1"));
}

TEST_CASE("a cluster that has lost its control machines is not made afresh, with or without its status") {
  World world(old_pool());
  world.cloud.lose("cp/1");
  SUBCASE("with") {}
  SUBCASE("without") { world.store.records.clear(); }
  CHECK(world.rerun() == "Refused");
  CHECK(world.status().risks.at(0).name == "ClusterLost");
  CHECK(world.did({"create", "initialise"}) == Lines{});
}

TEST_CASE("a lost status is written afresh from the machines, and nothing else changes") {
  World world(old_pool());
  const auto before = world.status();
  world.store.records.clear();
  CHECK(world.rerun() == "Converged");
  CHECK(world.effects == Lines{"record Converged"});
  CHECK(world.status().nodes == before.nodes);
  CHECK(world.status().pools == before.pools);
}

TEST_CASE("S26: Nodes and machines that are not ours are left alone, however alike they look") {
  World world(old_pool(1));
  world.api().register_node("someone-elses", world.api().node("old/1").metadata, "v1.34.3");
  world.cloud.create({"prod-2-old-abcdef-1", "prod-2", Role::Compute, "old", 1, "v1-0-0"}, {}, [] {});
  world.effects.clear();
  CHECK(world.apply(new_pool(1), 1h) == "Converged");
  CHECK(world.api().has_node("someone-elses"));
  CHECK(world.apply(no_clusters({"prod"})) == "gone");
  CHECK(world.cloud.aliases() == Lines{"2-old/1"});
}

TEST_CASE("S26: a failed list of machines fails the run, and is never read as an empty one") {
  World world(old_pool());
  world.before_call = [](const std::string& call) {
    if (call == "list prod") throw Unavailable("page 2 failed");
  };
  CHECK(world.apply(new_pool()) == "Failed");
  CHECK(world.effects == Lines{"record Failed"});
  CHECK(world.status().nodes.size() == 4);
}

TEST_CASE("a dead static host stays until it is taken out of the manifest") {
  World world(prod({hosts("rack", {"192.0.2.1", "192.0.2.2", "192.0.2.3"})}));
  world.api().set_readiness("rack/1", Readiness::Unreachable);
  CHECK(world.rerun() == "Waiting");
  CHECK(wait_of(world, wait_reasons::node_not_ready, "rack/1").message == Naming{"dead", "host", "manifest"});
  CHECK(disruptions(world) == Lines{});
  CHECK(world.apply(prod({hosts("rack", {"192.0.2.2", "192.0.2.3"})})) == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"destroy rack/1"});
}

TEST_CASE("the only compute node is made again when both its machine and the status are lost") {
  World world(old_pool(1));
  world.cloud.lose("old/1");
  world.store.records.clear();
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"create"}) == Lines{"create old/1"});
}

}  // namespace repool::test
