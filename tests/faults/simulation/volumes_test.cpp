// Local volumes that move with their pods, past what can go wrong on the way.
#include <iostream>

#include "tests/faults/simulation/volume_scenes.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

struct VolumeScene : Simulation {
  VolumeScene() : Simulation(true) {
    push(old_pool(1));
    run(5min);
  }
  ~VolumeScene() {
    if (!oracle.violations.empty()) std::cout << story();
    CHECK(oracle.violations == Lines{});
  }
  VolumeScene(const VolumeScene&) = delete;
  VolumeScene& operator=(const VolumeScene&) = delete;

  FakeVolumes& port() { return world.api().volume_port; }
  std::string home(const std::string& claim = "data-db-0") {
    return alias(port().node_of("default/" + claim));
  }
  bool serves_on(const std::string& node) {
    const auto& pod = world.api().pods.at("db-0");
    return pod.ready && alias(pod.node) == node && home() == node;
  }
  bool waits_with(const std::string& text) const {
    return std::ranges::any_of(waits_of(world, wait_reasons::volume_moving), [&](const Wait& wait) {
      return wait.message.find(text) != std::string::npos;
    });
  }
  // Time passes faster with no run at work.
  void converge_later() {
    world.pass(31min);
    converge();
  }
  void converge() {
    check_ending(run(15min));
    check_volumes(*this);
  }
};

// Under the sanitizers a run is many times slower, and one stage reaches most of the code.
Lines sample_of(Lines stages) {
#ifdef __SANITIZE_ADDRESS__
  stages = {"remove-volume"};
#endif
  return stages;
}

const Lines all_stages{"write-move", "copy", "evict",         "remove-volume",
                       "copy-last",  "seal", "create-volume", "touch-claim"};

}  // namespace

TEST_CASE_FIXTURE(VolumeScene, "a run goes past its timeout to give an evicted pod its volume") {
  add_database(*this);
  push(new_pool(1, moving()));
  for (int runs = 0; runs < 200 && world.did({"evict"}).empty(); ++runs) run(1s);
  world.pass(1min);
  CHECK(serves_on("new/1"));
  converge();
}

TEST_CASE_FIXTURE(
    VolumeScene,
    "S40: a pod runs during the first copy, and its source goes only after it is Ready on the copy") {
  add_database(*this);
  world.cloud.copies.first_copy_time = 3min;
  auto policy = forced(moving());
  policy.drain.timeout = 10s;
  policy.drain.on_timeout = OnDrainTimeout::DeleteNode;
  push(new_pool(1, policy));
  run(150s);
  CHECK(serves_on("old/1"));
  CHECK(waits_with("default/data-db-0 (1.0GiB)"));
  converge();
  CHECK(world.did({"evict", "remove-volume", "bind-volume", "delete-files", "destroy"}) ==
        Lines{"evict db-0", "remove-volume pv-1", "bind-volume pv-1 new/1", "delete-files old/1",
              "destroy old/1"});
}

TEST_CASE_FIXTURE(VolumeScene, "S40: a full disk leaves the pod on its source") {
  add_database(*this);
  push(new_pool(1, moving()));
  std::size_t evictions = 0;
  SUBCASE("during the first copy") { world.cloud.copies.full_disks = {"new/1"}; }
  SUBCASE("during the last copy") {
    world.cloud.copies.filling_disks = {"new/1"};
    evictions = 1;
  }
  run(100s);
  CHECK(serves_on("old/1"));
  CHECK(waits_with("no space left"));
  CHECK(world.did({"evict"}).size() == evictions);
  CHECK(port().folders.size() == 1);
  world.cloud.copies.full_disks = world.cloud.copies.filling_disks = {};
  converge_later();
}

TEST_CASE_FIXTURE(
    VolumeScene,
    "S40: a node that has files at the volume's path keeps them, and another node gets the copy") {
  add_database(*this);
  push(new_pool(2, moving()));
  run_until_killed_after(*this, "write-move");
  const std::pair place(port().moves.begin()->second.target.node, port().parent + "pv-1");
  port().folders[place] = {{"another's"}};
  converge();
  CHECK(home() != alias(place.first));
  CHECK(port().folders.at(place).lines == Lines{"another's"});
}

TEST_CASE("S40: a folder that another volume gets during the copy is neither shared nor deleted") {
  for (const char* stage : {"copy", "copy-last"}) {
    VolumeScene scene;
    add_database(scene);
    scene.push(new_pool(1, moving()));
    run_until_killed_after(scene, stage);
    const std::pair place(scene.port().moves.begin()->second.target.node, scene.port().parent + "pv-1");
    scene.world.api().other_volumes = {
        {.name = "another",
         .claim = "default/another",
         .affinity = {{.labels = {{.key = keys::hostname, .values = {place.first}}}}},
         .source = PersistentVolume::Source::Local,
         .path = place.second}};
    scene.run(50s);
    CHECK(scene.serves_on("old/1"));
    CHECK(scene.port().folders.contains(place));
  }
}

TEST_CASE("S4, S40: a revert at any stage brings the pod back with every write") {
  for (const auto& stage : sample_of(all_stages)) {
    INFO(stage);
    VolumeScene scene;
    add_database(scene);
    scene.push(new_pool(1, moving()));
    run_until_killed_after(scene, stage);
    scene.push(old_pool(1, moving()));
    scene.converge();
    CHECK(scene.serves_on("old/1"));
  }
}

TEST_CASE_FIXTURE(
    VolumeScene,
    "S4, S40: a pod that crashes on its copy keeps the source, and a revert brings its writes back") {
  add_database(*this);
  world.api().fail_on("db", "new");
  push(new_pool(1, moving()));
  run(3min);
  CHECK(home() == "new/1");
  CHECK(waits_of(world, wait_reasons::workload_down).size() == 1);
  CHECK(world.did({"delete-files", "destroy"}) == Lines{});
  push(old_pool(1, moving()));
  converge();
  CHECK(serves_on("old/1"));
  CHECK(world.did({"rename-files", "delete-files"}) == Lines{"rename-files old/1", "delete-files new/1"});
}

TEST_CASE("S6, S40: a lock at any stage keeps the node's pod or files, and leaves no pod down") {
  for (const auto& stage : sample_of(all_stages)) {
    INFO(stage);
    VolumeScene scene;
    add_database(scene);
    scene.push(new_pool(1, moving()));
    run_until_killed_after(scene, stage);
    const bool was_evicted = !scene.world.did({"evict"}).empty();
    scene.world.api().lock("old/1");
    scene.run(1min);
    CHECK(scene.serves_on(was_evicted ? "new/1" : "old/1"));
    CHECK(scene.world.did({"delete-files", "destroy"}) == Lines{});
    scene.world.api().unlock("old/1");
    scene.converge();
  }
}

TEST_CASE("S40: a target that is lost before the switch leaves the pod on its source") {
  for (const auto& stage : sample_of({"copy", "evict", "remove-volume", "copy-last", "seal"})) {
    INFO(stage);
    VolumeScene scene;
    add_database(scene);
    scene.push(new_pool(1, moving()));
    run_until_killed_after(scene, stage);
    scene.world.cloud.cut_power("new/1");
    scene.run(90s);
    CHECK(scene.serves_on("old/1"));
    scene.converge_later();
  }
}

TEST_CASE(
    "S18, S40: a source that is lost during the move is not deleted, and no pod starts on an unverified "
    "copy") {
  for (const auto& stage : sample_of({"copy", "evict", "remove-volume"})) {
    INFO(stage);
    VolumeScene scene;
    add_database(scene);
    scene.push(new_pool(1, moving()));
    run_until_killed_after(scene, stage);
    scene.world.cloud.cut_power("old/1");
    scene.run(2min);
    CHECK(scene.home() == "old/1");
    CHECK(scene.world.did({"delete-files", "destroy"}) == Lines{});
    scene.world.cloud.restore_power("old/1");
    scene.converge_later();
  }
}

TEST_CASE_FIXTURE(VolumeScene,
                  "S40: a pod that is back on the source when its volume is removed stops the last copy") {
  add_database(*this);
  push(new_pool(1, moving()));
  bool is_back = false;
  disturb = [&](const PortCall& call, Side side) {
    if (call.verb == "remove-volume" && side == Side::Before && !std::exchange(is_back, true))
      world.api().place(world.api().pods.at("db-0"), world.api().node("old/1").name);
    return Fault::None;
  };
  converge();
  CHECK(world.did({"bind-volume"}) == Lines{"bind-volume pv-1 old/1", "bind-volume pv-1 new/1"});
}

TEST_CASE_FIXTURE(VolumeScene,
                  "S40: a volume that something else creates again on the source undoes the move") {
  add_database(*this);
  push(new_pool(1, moving()));
  run_until_killed_after(*this, "copy-last");
  port().volumes["pv-1"] = {"another", "default/data-db-0", world.api().node("old/1").name};
  run(2min);
  CHECK(serves_on("old/1"));
  CHECK(waits_with("GitOps"));
}

TEST_CASE_FIXTURE(VolumeScene, "a pod that is deleted during the first copy starts on its source again") {
  add_database(*this);
  world.cloud.copies.first_copy_time = 1min;
  push(new_pool(1, moving()));
  run_until_killed_after(*this, "copy");
  world.api().remove_pod("db-0");
  run(30s);
  CHECK(serves_on("old/1"));
  converge();
}

TEST_CASE_FIXTURE(VolumeScene, "S40: pods that share a claim move together, with all their claims") {
  world.api().add_app({.name = "writer", .first_nodes = {"old/1"}, .claims = {"shared", "own"}});
  world.api().add_app({.name = "reader", .stop_time = 20s, .first_nodes = {"old/1"}, .claims = {"shared"}});
  push(new_pool(3, moving()));
  SUBCASE("both can be evicted") {}
  SUBCASE("a budget holds one, and the other comes back") {
    run_until_killed_after(*this, "copy");
    world.api().add_budget("reader", "reader", 0);
    run(2min);
    CHECK(world.api().available("writer") == 1);
    CHECK(home("shared") == "old/1");
    world.api().budgets.clear();
  }
  converge_later();
  CHECK(home("shared") == home("own"));
}

TEST_CASE_FIXTURE(VolumeScene, "a claim that no pod uses moves too") {
  port().provision("default/idle", world.api().node("old/1").name);
  push(new_pool(1, moving()));
  converge();
  CHECK(home("idle") == "new/1");
}

TEST_CASE_FIXTURE(VolumeScene, "replicas that must not share a node get their volumes on different nodes") {
  push(old_pool(3));
  run(5min);
  FakeApp app{.name = "db",
              .kind = "StatefulSet",
              .replicas = 3,
              .first_nodes = {"old/1", "old/2", "old/3"},
              .claims = {"data"}};
  app.needs.anti_affinity = {{.selector = Selector{{.key = "app", .values = {"db"}}},
                              .namespaces = {"default"},
                              .topology_key = keys::hostname}};
  world.api().add_app(app);
  auto policy = moving();
  policy.max_unavailable = 3;
  push(new_pool(3, policy));
  converge();
  CHECK(std::set{home("data-db-0"), home("data-db-1"), home("data-db-2")}.size() == 3);
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE_FIXTURE(
    VolumeScene,
    "S40: Recreate deletes one claim at a time, and keeps its files until the replica has settled") {
  add_database(*this, 2);
  push(new_pool(1, recreating()));
  refusing_steps = {"settled"};
  run(1min);
  CHECK(world.did({"delete-claim", "delete-files", "destroy"}) == Lines{"delete-claim default/data-db-1"});
  refusing_steps.clear();
  converge();
  CHECK(world.did({"delete-claim"}).size() == 2);
}

TEST_CASE_FIXTURE(
    VolumeScene,
    "S40: Recreate keeps the claim of a pod that is deleted past its gate, and starts the pod again") {
  add_database(*this, 2);
  push(new_pool(1, recreating()));
  refusing_steps = {"until"};
  run(40s);
  world.api().remove_pod("db-0");
  run(20s);
  CHECK(world.did({"delete-claim"}) == Lines{});
  CHECK(serves_on("old/1"));
  refusing_steps.clear();
  converge();
}

TEST_CASE_FIXTURE(VolumeScene,
                  "S40: Recreate keeps the claim of a pod whose eviction a lock has called off") {
  add_database(*this, 2);
  push(new_pool(1, recreating()));
  run_until_killed_after(*this, "write-move");
  world.api().lock("old/1");
  run(30s);
  world.api().remove_pod("db-1");
  run(30s);
  CHECK(world.did({"evict", "delete-claim"}) == Lines{});
  world.api().unlock("old/1");
  converge();
}

TEST_CASE_FIXTURE(VolumeScene,
                  "S40: an old Node that blocks a moved pod's topology spread goes before its files") {
  FakeApp app{.name = "db",
              .kind = "StatefulSet",
              .replicas = 2,
              .first_nodes = {"old/1", "old/1"},
              .claims = {"data"}};
  app.needs.node_selector = {{.key = keys::role, .values = {"compute"}}};
  app.needs.spread = {
      {.topology_key = keys::hostname, .selector = Selector{{.key = "app", .values = {"db"}}}}};
  world.api().add_app(app);
  push(new_pool(1, moving()));
  converge();
  auto effects = world.did({"delete-node", "delete-files", "destroy"});
  effects.erase(effects.begin(), std::ranges::find(effects, "delete-node old/1"));
  effects.erase(std::unique(effects.begin(), effects.end()), effects.end());
  CHECK(effects == Lines{"delete-node old/1", "delete-files old/1", "destroy old/1"});
}

}  // namespace repool::test
