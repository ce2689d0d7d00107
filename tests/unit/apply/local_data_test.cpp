#include "diff/data/local_data.hpp"

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

FakeApp& add_host_path_database(World& world, const std::string& node = "old/1") {
  return world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .first_nodes = {node}, .host_paths = {{"/opt/claudie/data/db"}}});
}

Policy accepting(const std::string& object) { return {.accept_risks = {"LocalDataLoss/" + object}}; }

// A storage system: an agent that writes on each node, and a pod there that its gate covers.
Policy add_replicated_storage(World& world, const std::string& node = "old/1") {
  world.api().add_pod("agent", node, "DaemonSet").host_paths = {{"/var/lib/store"}};
  world.api().add_app({.name = "store", .first_nodes = {node}});
  auto gate = gate_on("store");
  gate.guards.paths = {"/var/lib/store"};
  return {.gates = {gate}};
}

TEST_CASE(
    "S18: a commit that is refused for data creates its new nodes, and goes on once the data has moved") {
  World world(old_pool(2));
  world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
  CHECK(world.plan(new_pool(2)).creates_only);
  CHECK(world.apply(new_pool(2)) == "Refused");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2", "old/1", "old/2"});
  CHECK(world.did({"taint"}) == Lines{});
  CHECK(disruptions(world) == Lines{});
  CHECK(std::ranges::all_of(world.status().nodes, &NodeRecord::ready));

  CHECK(std::ranges::count(world.status().nodes, true, &NodeRecord::for_refused_commit) == 2);

  world.effects.clear();
  CHECK(world.rerun() == "Refused");
  CHECK(changes(world) == Lines{});

  SUBCASE("moved") {
    world.api().volumes = {{"new/1", {{"pv-2", "default/data", false, true}}}};
    CHECK(world.rerun() == "Converged");
    CHECK(world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2"});
  }
  SUBCASE("or is reverted") {
    CHECK(world.apply(old_pool(2)) == "Converged");
    CHECK(world.cloud.aliases() == Lines{"cp/1", "old/1", "old/2"});
  }
}

TEST_CASE("S18: the revert of a refused commit offers to give up only the machines that it made") {
  World world(old_pool(1));
  world.api().add_pod("store", "old/1", "DaemonSet").host_paths = {{"/srv/store"}};
  REQUIRE(world.apply(new_pool(1)) == "Refused");
  world.api().add_pod("store-new", "new/1", "DaemonSet").host_paths = {{"/srv/store"}};
  CHECK(world.apply(old_pool(1)) == "Refused");
  CHECK(world.status().risks.at(0).remedy ==
        Containing{"[LocalDataLoss/Machine/" + world.api().node("new/1").name});
}

TEST_CASE("S18: a replica whose volume was given up says what lets the other replicas go") {
  World world(old_pool(2));
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = 2,
                       .first_nodes = {"old/1", "old/2"},
                       .local_data = true});
  world.api().volumes["old/2"] = {{"pv-1", "default/data-db-1", false, true}};
  world.once_after("evict",
                   [&] { world.after(5s, [&] { world.api().pods.at("db-1").claims = {"data-db-1"}; }); });
  CHECK(world.apply(new_pool(2, accepting("PersistentVolume/pv-1")), 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::workload_down, "old/2").message ==
        Naming{"StatefulSet default/db", "delete", "claim"});
}

TEST_CASE("S18: every pool that is replaced under its name gets its new nodes, whichever holds the data") {
  World world(revision("one", 1));
  add_host_path_database(world, "b/1");
  CHECK(world.apply(revision("two", 1)) == "Refused");
  CHECK(world.did({"create"}) == Lines{"create a/1", "create b/1"});
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("a commit with another blocker besides its data creates nothing") {
  World world(old_pool(2));
  add_host_path_database(world);
  world.api().add_pod("bare", "old/2");
  CHECK(world.apply(new_pool(2)) == "Refused");
  CHECK(changes(world) == Lines{});
}

TEST_CASE("S18: a version that would replace a node with data changes nothing, and offers InPlace") {
  World world(at(older, {compute("old", 2)}));
  world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
  CHECK(world.apply(at(newer, {compute("old", 2)})) == "Refused");
  CHECK(changes(world) == Lines{});
  CHECK(world.status().risks.at(0).remedy == Naming{"upgrade: InPlace"});
  CHECK(world.apply(at(newer, {compute("old", 2)}, {.upgrade_in_place = true})) == "Converged");
  CHECK(world.did({"destroy"}) == Lines{});
}

TEST_CASE("S18: a scale-down takes a node without data, and not one with") {
  World world(old_pool(3));
  add_host_path_database(world, "old/2");
  CHECK(world.apply(old_pool(2)) == "Converged");
  CHECK(world.apply(old_pool(1)) == "Refused");
  CHECK(world.apply(old_pool(1, accepting("StatefulSet/default/other"))) == "Refused");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/3"});
  CHECK(world.apply(old_pool(1, accepting("StatefulSet/default/db"))) == "Converged");
  CHECK(world.status().acceptances.at(0).risk == "LocalDataLoss");
}

TEST_CASE("S18: a pod with a host path that arrives just before the cordon is not evicted") {
  World world(old_pool(1));
  world.once_after("read-node old/1", [&] { add_host_path_database(world); });
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
}

TEST_CASE("S18: what a pod left on a node in a reboot holds that node later") {
  World world(old_pool(2));
  add_host_path_database(world, "old/1");
  const auto rebooted = old_pool(2, {.reboot_token = "once"});
  CHECK(std::ranges::count(world.plan(rebooted).risks, "HostPathLeftBehind", &Risk::name) == 1);
  REQUIRE(world.apply(rebooted) == "Converged");
  world.api().deploy({.name = "db", .kind = "StatefulSet", .replicas = 0});
  world.api().remove_pod("db-0");
  CHECK(world.apply(new_pool(2)) == "Refused");
  CHECK(world.status().risks.at(0).message ==
        Naming{"/opt/claudie/data/db", "left by", "StatefulSet default/db"});

  world.api().edit_node("old/1", [](Node& node) { node.metadata.annotations.erase(keys::host_path_data); });
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("the local volume of an ephemeral claim holds nothing, even when it is retained after its pod") {
  World world(old_pool(1));
  auto& pod = world.api().add_pod("cache", "old/1", "ReplicaSet");
  pod.claims = pod.ephemeral_claims = {"cache-scratch"};
  world.api().volumes["old/1"] = {{"pv-1", "default/cache-scratch", false, true}};
  CHECK(world.apply(new_pool(1)) == "Converged");
}

TEST_CASE("S18: files on the data disk hold their machine, though no pod leads to them") {
  World world(old_pool(1));
  const auto write = [&] { world.cloud.files("old/1") = {data_disk_path}; };
  std::string phase = "Waiting";
  SUBCASE("before the commit") {
    write();
    phase = "Refused";
  }
  SUBCASE("at the last moment") { world.once_after("read-attached old/1", write); }
  CHECK(world.apply(new_pool(1), 5min) == phase);
  CHECK(world.did({"destroy"}) == Lines{});
  world.cloud.files("old/1").clear();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S18: a hostPath volume that several nodes admit holds each one that has its files") {
  World world(old_pool(3));
  world.api().other_volumes = {{.name = "pv",
                                .claim = "default/data",
                                .source = PersistentVolume::Source::HostPath,
                                .path = "/srv/db"}};
  world.api().add_pod("db", "old/1", "ReplicaSet").claims = {"data"};
  world.cloud.files("old/3") = {"/srv/db"};
  CHECK(world.apply(old_pool(1), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/2", "destroy old/2", "delete-node old/2"});
  CHECK(wait_of(world, wait_reasons::local_volume, "old/3").message == Naming{"PersistentVolume pv"});
}

TEST_CASE("S18: replicated storage goes once its gate has said yes on that node, and not without the gate") {
  World world(old_pool(1));
  const auto policy = add_replicated_storage(world);
  CHECK(world.apply(new_pool(1, {.gates = {gate_on("store")}})) == "Refused");
  world.api().gated.refuse("until", "rebuilding");
  CHECK(world.apply(new_pool(1, policy), 5min) == "Waiting");
  SUBCASE("yes") {
    world.api().gated.allow("until");
    CHECK(world.rerun() == "Converged");
    CHECK(world.status().acceptances.empty());
  }
  SUBCASE("its pod is deleted before a yes") {
    world.api().remove_pod(world.api().gated.gate_states.at("store").pod);
    CHECK(world.rerun() == "Waiting");
    CHECK(world.did({"destroy"}) == Lines{});
    CHECK(wait_of(world, wait_reasons::local_volume, "old/1").message == Naming{"Gate store", "asked"});
  }
}

TEST_CASE("S18: a gate that guards a folder does not guard what another namespace has left below it") {
  World world(old_pool(1));
  auto policy = add_replicated_storage(world);
  policy.gates[0].ns = "default";
  world.api().gated.allow("until");
  auto& pod = world.api().add_pod("db", "old/1", "Store");
  pod.ns = "shop";
  pod.host_paths = {{"/var/lib/store/db"}};
  world.cloud.files("old/1") = {"/var/lib/store", "/var/lib/store/db"};
  REQUIRE(world.rerun() == "Converged");
  world.api().remove_pod("db");
  CHECK(world.apply(new_pool(1, policy), 5min) == "Waiting");
  world.cloud.files("old/1").erase("/var/lib/store/db");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S18, S33: a repair restarts a node that holds data, and never deletes it") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool());
  const auto& machine = world.cloud.machines.at(world.api().node("old/1").name);
  const auto entry =
      "Machine/" + diff::machine_name({.name = machine.identity.name, .machine_id = machine.id});
  Policy policy;
  SUBCASE("a host path") { add_host_path_database(world); }
  SUBCASE("replicated storage, since its gate cannot be asked") { policy = add_replicated_storage(world); }
  SUBCASE("files that were last seen on its data disk") { world.cloud.files("old/1") = {data_disk_path}; }
  REQUIRE(world.apply(old_pool(3, policy)) == "Converged");
  world.cloud.cut_power("old/1");
  world.pass(1min);
  CHECK(world.rerun(3h) == "Waiting");
  CHECK(world.did({"power-cycle"}) == Lines{"power-cycle old/1"});
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::local_volume, "old/1").message == Naming{"console"});
  CHECK(wait_of(world, wait_reasons::local_volume, "old/1").message ==
        Naming{"acceptRisks: [LocalDataLoss/" + entry + "]"});

  policy.accept_risks = {"LocalDataLoss/" + entry};
  world.once_after("destroy old/1", [&] { world.api().remove_pod("agent"); });
  CHECK(world.apply(old_pool(3, policy), 1h) == "Converged");

  INFO("the replacement has the same name, and its data is not given up");
  world.cloud.files("old/1") = {data_disk_path};
  REQUIRE(world.rerun() == "Converged");
  world.cloud.cut_power("old/1");
  CHECK(world.rerun(3h) == "Waiting");
  CHECK(wait_of(world, wait_reasons::local_volume, "old/1").message == Naming{"console"});
}

TEST_CASE("S18, S33: data is remembered when its pod is deleted while the node is down") {
  World world(old_pool());
  world.api().add_pod("backup", "old/1", "Job").host_paths = {{"/var/backups/db"}};
  bool comes_back = false;
  SUBCASE("and stays down") { world.cloud.cut_power("old/1"); }
  SUBCASE("and is restarted") {
    world.cloud.stop_kubelet("old/1");
    comes_back = true;
  }
  CHECK(world.rerun(1min) == "Waiting");
  world.api().remove_pod("backup");
  CHECK(world.rerun(3h) == (comes_back ? "Converged" : "Waiting"));
  CHECK(disruptions(world) == Lines{});
  CHECK(world.apply(new_pool(), 1min) != "Converged");
  CHECK(world.status().risks.at(0).message == Naming{"/var/backups/db", "left by", "Job default/backup"});
}

TEST_CASE("S18: the files of a pod that has left hold their machine, and an empty folder does not") {
  World world(old_pool(2));
  world.api().add_pod("db", "old/2", "Store").host_paths = {{"/srv/db"}};
  world.cloud.files("old/2") = {"/srv/db"};
  SUBCASE("seen by an idle run") { REQUIRE(world.rerun() == "Converged"); }
  SUBCASE("seen under suspend") { world.apply(old_pool(2, {.suspended = true})); }
  SUBCASE("seen while the commit was refused") { REQUIRE(world.apply(new_pool(1)) == "Refused"); }
  world.api().remove_pod("db");
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/1"});
  CHECK(wait_of(world, wait_reasons::local_volume, "old/2").message == Naming{"left in", "/srv/db"});
  world.cloud.files("old/2").clear();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S18, S33: a repair remembers a pod that went in an outage which no run saw") {
  World world(old_pool(4));
  SUBCASE("a host path") { world.api().add_pod("db", "old/1", "Store").host_paths = {{"/srv/db"}}; }
  SUBCASE("a volume that any node admits") {
    world.api().other_volumes = {{.name = "pv",
                                  .claim = "default/data",
                                  .source = PersistentVolume::Source::HostPath,
                                  .path = "/srv/db"}};
    world.api().add_pod("db", "old/1", "Store").claims = {"data"};
    world.api().add_pod("reader", "old/3", "Store").claims = {"data"};
  }
  REQUIRE(world.rerun() == "Converged");
  world.cloud.cut_power("old/2");
  CHECK(world.rerun(3h) == "Converged");
  world.cloud.cut_power("old/1");
  world.api().remove_pod("db");
  world.pass(1h);
  CHECK(world.rerun(30min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});

  INFO("once that machine is lost, its replacement holds nothing");
  world.cloud.lose("old/1");
  REQUIRE(world.rerun(3h) == "Converged");
  world.cloud.cut_power("old/1");
  CHECK(world.rerun(3h) == "Converged");
}

TEST_CASE("S18: the path of a workload that can run anywhere is searched for, though no run saw its pod") {
  World world(old_pool(3));
  SUBCASE("a CronJob") {
    world.api().jobs = {{.kind = "CronJob", .ns = "default", .name = "db", .host_paths = {{"/srv/db"}}}};
  }
  SUBCASE("a Deployment") { world.api().deploy({.name = "db", .replicas = 0, .host_paths = {{"/srv/db"}}}); }
  world.cloud.files("old/3") = {"/srv/db"};
  CHECK(world.apply(old_pool(1), 5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});
  CHECK(wait_of(world, wait_reasons::local_volume, "old/3").message ==
        Naming{"default/db", "left in", "/srv/db"});
}

TEST_CASE("S18, S33: a dead node that a CronJob may have written to is not replaced") {
  World world(old_pool());
  world.api().jobs = {{.kind = "CronJob", .ns = "default", .name = "dump", .host_paths = {{"/srv/dumps"}}}};
  std::string phase = "Waiting";
  SUBCASE("it can run anywhere") {}
  SUBCASE("so may a Deployment that has no pod") {
    world.api().jobs.clear();
    world.api().deploy({.name = "db", .replicas = 0, .host_paths = {{"/srv/db"}}});
  }
  SUBCASE("it cannot run there") {
    world.api().jobs[0].node_selector = {{.key = keys::hostname, .values = {world.api().node("old/2").name}}};
    phase = "Converged";
  }
  world.cloud.cut_power("old/1");
  CHECK(world.rerun(40min) == phase);
}

TEST_CASE("S33: a dead node that is to go is restarted if it holds data, so that the data can be moved") {
  World world(old_pool());
  Lines restarts;
  SUBCASE("with data") {
    world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
    restarts = {"restart-kubelet old/1"};
  }
  SUBCASE("with none") {}
  world.cloud.stop_kubelet("old/1");
  world.pass(1h);
  CHECK(world.apply(new_pool(), 1h) == (restarts.empty() ? "Converged" : "Waiting"));
  CHECK(world.did({"restart-kubelet"}) == restarts);
  world.api().volumes.clear();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE(
    "S18: a dead server is replaced if its data disk was last seen empty, and not if nobody has seen it") {
  auto desired = old_pool();
  desired.clusters[0].pools[1].machine.storage_disk_gb = 50;
  World world;
  world.use_real_servers();
  world.begin_with(desired);
  SUBCASE("empty") {
    world.cloud.cut_power("old/1");
    world.pass(1min);
    CHECK(world.rerun(1h) == "Converged");
  }
  SUBCASE("nor is one that works while its host is silent") {
    world.cloud.host("old/3").contact = Contact::Silent;
    desired.clusters[0].pools[1].min_count = desired.clusters[0].pools[1].max_count = 2;
    CHECK(world.apply(desired) == "Waiting");
    CHECK(disruptions(world) == Lines{});
  }
  SUBCASE("unseen") {
    world.cloud.cut_power("old/1");
    world.pass(1min);
    for (auto& node : world.store.records.at("prod").nodes) node.host.data_disk = DataDisk::Unknown;
    CHECK(world.rerun(1h) == "Waiting");
    CHECK(disruptions(world) == Lines{});
  }
}

TEST_CASE("S18: a silent machine whose Node was deleted stays until that is accepted") {
  World world(old_pool());
  const auto name = world.api().node("old/1").name;
  world.cloud.cut_power("old/1");
  world.api().remove_node("old/1");
  CHECK(world.rerun(1h) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(world.apply(old_pool(3, accepting("Node/" + name))) == "Converged");
  CHECK(world.did({"destroy", "create"}) == Lines{"destroy old/1", "create old/1"});
}

TEST_CASE("S18: a volume whose label went with a deleted Node holds that machine") {
  World world(old_pool(2));
  world.api().other_volumes = {{.name = "pv",
                                .claim = "default/data",
                                .affinity = {{.labels = {{.key = "example.com/shelf", .values = {"a"}}}}},
                                .source = PersistentVolume::Source::Local}};
  world.api().remove_node("old/2");
  CHECK(world.apply(old_pool(1), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

}  // namespace
}  // namespace repool::test
