// What a plan says of the local volumes that the policy selects.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

struct PlannedVolume : World {
  PlannedVolume() : World(old_pool(1)) {
    api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/1"}});
    pod().claims = {"data-db-0"};
    api().other_volumes = {{.name = "pv",
                            .claim = "default/data-db-0",
                            .affinity = {{.labels = {{.key = keys::hostname, .values = {pod().node}}}}},
                            .source = PersistentVolume::Source::Local,
                            .path = "/srv/db",
                            .capacity = "10Gi",
                            .claim_labels = StringMap{{"app", "db"}}}};
  }

  Pod& pod() { return api().pods.at("db-0"); }
  PersistentVolume& volume() { return api().other_volumes.front(); }

  // The message and the remedy of each risk of that name.
  std::string said(const std::string& name) {
    std::string text;
    for (const auto& risk : plan(new_pool(1, policy)).risks) {
      if (risk.name == name) text += risk.message + " " + risk.remedy;
    }
    return text;
  }
  bool says(const std::string& name, const std::string& words) {
    return said(name).find(words) != std::string::npos;
  }

  Policy policy{.local_volumes = {VolumeRule{}}};
};

}  // namespace

TEST_CASE_FIXTURE(PlannedVolume, "a volume that moves is no loss, and the plan has its claim and capacity") {
  CHECK(said("LocalDataLoss") == "");
  CHECK(says("VolumeMove", "default/data-db-0 (capacity 10Gi)"));
}

TEST_CASE_FIXTURE(PlannedVolume,
                  "S18: a volume that no rule selects is a loss, with both actions as remedies") {
  const Selector other{{.key = "app", .values = {"other"}}};
  SUBCASE("no rule") { policy.local_volumes.clear(); }
  SUBCASE("another namespace") { policy.local_volumes = {{.ns = "shop"}}; }
  SUBCASE("other labels") { policy.local_volumes = {{.selector = other}}; }
  SUBCASE("labels that cannot be read, before a rule for all") {
    policy.local_volumes = {{.selector = other}, {}};
    volume().claim_labels.reset();
  }
  CHECK(says("LocalDataLoss", "action: Move"));
  CHECK(says("LocalDataLoss", "action: Recreate"));
  CHECK(said("VolumeMove") == "");
}

TEST_CASE_FIXTURE(PlannedVolume, "S18: a volume that cannot move is a loss, with the cause") {
  std::string cause;
  SUBCASE("a CSI volume") {
    volume().source = PersistentVolume::Source::Driver;
    volume().path.clear();
    cause = volume().driver = "topolvm.io";
  }
  SUBCASE("a static provisioner's") {
    volume().provisioner = "local-volume-provisioner-node-1";
    cause = "static provisioner";
  }
  SUBCASE("a block device") {
    volume().is_block = true;
    cause = "block device";
  }
  SUBCASE("an affinity for a pool") {
    volume().affinity = {{.labels = {{.key = keys::pool, .values = {"old"}}}}};
    cause = "does not name one node";
  }
  SUBCASE("a folder that another volume lies in") {
    auto inner = volume();
    inner.name = "inner";
    inner.state = PersistentVolume::State::Unused;
    inner.path += "/inner";
    api().other_volumes.push_back(inner);
    cause = "shares its folder";
  }
  SUBCASE("a pod that tolerates a cordon") {
    pod().needs.tolerations = {Toleration{}};
    cause = "tolerates a cordon";
  }
  SUBCASE("two replicas on one claim") {
    api().pods.at("db-1").claims = pod().claims;
    cause = "several replicas";
  }
  SUBCASE("a second claim that has no rule") {
    auto second = volume();
    second.name = "second";
    second.claim = "default/log";
    second.path = "/srv/log";
    second.claim_labels = StringMap();
    api().other_volumes.push_back(second);
    pod().claims.emplace_back("log");
    policy.local_volumes = {{.selector = {{.key = "app", .values = {"db"}}}}};
    cause = "default/log, which has no rule";
  }
  SUBCASE("Recreate with no gate that has settled") {
    policy = {.gates = {gate_on("db")}, .local_volumes = {{.action = VolumeAction::Recreate}}};
    CHECK(says("VolumeMove", "empty volume"));
    policy.gates.front().settled.reset();
    cause = "needs a gate with `settled`";
  }
  SUBCASE("Recreate of a claim that nothing would create again") {
    policy = {.gates = {gate_on("db")}, .local_volumes = {{.action = VolumeAction::Recreate}}};
    pod().claims = {"by-hand"};
    volume().claim = "default/by-hand";
    cause = "volumeClaimTemplates";
  }
  INFO(said("LocalDataLoss"));
  CHECK(says("LocalDataLoss", cause));
  CHECK(said("VolumeMove") == "");
}

TEST_CASE_FIXTURE(PlannedVolume, "no system folder is moved, nor a path that is not plain text") {
  for (const char* path :
       {"/", "/etc", "/etc/kubernetes/pki", "/var", "/var/lib", "/var/lib/kubelet/pods", "/opt",
        "/home/admin", "/home/admin/.ssh", "srv/db", "/srv/../etc", "/srv/a\n/etc"}) {
    volume().path = path;
    INFO(volume().path);
    CHECK(says("LocalDataLoss", "is a system folder"));
  }
  for (const char* path :
       {"/data", "/opt/local-path-provisioner/pvc-1_a_b", "/var/lib/postgresql", "/mnt/disks/a b"})
    CHECK(is_safe_volume_path(path));
}

TEST_CASE_FIXTURE(PlannedVolume, "a pod whose volume moves has to fit on another node") {
  CHECK(said("NowhereToGo") == "");
  pod().needs.node_selector = {{.key = keys::pool, .values = {"old"}}};
  CHECK(says("NowhereToGo", "StatefulSet default/db"));
}

TEST_CASE("S18: other files on a data disk keep the machine after its volume has moved") {
  World world(old_pool(1));
  world.api().volume_port.parent = std::string(data_disk_path) + "/";
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}, .claims = {"data"}});
  world.cloud.files("old/1") = {data_disk_path};
  world.cloud.host("old/1").found.data_disk = DataDisk::HasFiles;
  CHECK(world.apply(new_pool(1, {.local_volumes = {VolumeRule{}}}), 2min) == "Waiting");
  CHECK(world.did({"delete-files", "destroy"}) == Lines{"delete-files old/1"});
  CHECK(waits_of(world, wait_reasons::local_volume, "old/1").size() == 1);
  world.cloud.files("old/1").clear();
  world.cloud.host("old/1").found.data_disk = DataDisk::Empty;
  CHECK(world.rerun() == "Converged");
}

}  // namespace repool::test
