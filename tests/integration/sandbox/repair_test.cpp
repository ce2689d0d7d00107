// The faults that a repair can end, and the data disk.
#include <nlohmann/json.hpp>

#include "model/identity.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/store/folder.hpp"
#include "tests/integration/sandbox/shared.hpp"

namespace repool::test {
namespace {

// A node of its own, which takes no other test case's pods.
struct OwnNode {
  explicit OwnNode(SandboxCluster& on = shared_cluster())
      : OwnNode(on, on.add_node({.taints = {{"reserved", "yes", "NoSchedule"}}})) {}
  OwnNode(SandboxCluster& on, Machine its) : cluster(on), machine(std::move(its)) {}

  HostState state() const { return hosts.inspect(machine.identity.cluster, {machine}).states.at(name); }
  bool answers() const { return state().contact == Contact::Answers; }
  void annotate(const char* key, const nlohmann::json& value = "true") const {
    cluster.patch(node_path(name), {{"metadata", {{"annotations", {{key, value}}}}}});
  }
  bool has(const char* key) const {
    return cluster.get(node_path(name)).at("metadata").value("annotations", nlohmann::json()).contains(key);
  }
  void cut_off(const char* key) const {
    annotate(key);
    REQUIRE(eventually([&] { return !answers(); }));
  }
  bool disk_becomes(DataDisk disk) const {
    return eventually([&] { return state().found.data_disk == disk; });
  }

  SandboxCluster& cluster;
  Machine machine;
  std::string name = machine.identity.name;
  apply::Hosts& hosts = cluster.hosts();
};

}  // namespace

TEST_CASE_FIXTURE(OwnNode, "a stopped kubelet starts no pod until a restart, a reboot or a power cycle") {
  std::function<void()> repair;
  bool boots = true;
  SUBCASE("restart") {
    repair = [&] { hosts.restart_kubelet(machine); };
    boots = false;
  }
  SUBCASE("reboot for a repair") {
    repair = [&] { hosts.request_reboot(machine); };
  }
  SUBCASE("reboot for a token") {
    repair = [&] { hosts.reboot(machine); };
  }
  SUBCASE("power cycle") {
    repair = [&] { CHECK(cluster.machines().power_cycle(machine)); };
  }

  const auto boot_id = state().boot_id;
  // Twice, since a fault that was ended must not swallow the next.
  for (const char* round : {"-first", "-second"}) {
    annotate(sandbox::kubelet_stopped_annotation);
    cluster.wait_node(name, "Unknown");
    CHECK(answers());
    cluster.create_pod({.name = name + round, .node = name});
    cluster.create_pod({.name = name + round + "-elsewhere", .node = cluster.node_name(1)});
    cluster.wait_ready(name + round + "-elsewhere", 1);
    CHECK(cluster.count_ready(name + round) == 0);

    repair();
    CHECK_FALSE(has(sandbox::kubelet_stopped_annotation));
    cluster.wait_node(name);
    cluster.wait_ready(name + round, 1);
  }
  CHECK((state().boot_id != boot_id) == boots);
  cluster.clear_workloads();
}

TEST_CASE_FIXTURE(OwnNode, "a reboot for a repair keeps the reboot token") {
  ClusterSpec spec{.name = "shared"};
  spec.policy.reboot_token = "first";
  const auto briefed = sandbox::open_hosts(shared_sandbox().dir(), [] {});
  briefed->set_context({"shared", &spec});
  briefed->reboot(machine);
  spec.policy.reboot_token = "second";
  briefed->set_context({"shared", &spec});
  briefed->request_reboot(machine);
  CHECK(state().found.reboot_token == "first");
}

TEST_CASE_FIXTURE(OwnNode, "a power cycle ends a hang, but does not make an unreachable machine answer") {
  cut_off(sandbox::hung_annotation);
  cluster.wait_node(name, "Unknown");
  CHECK_THROWS_AS(hosts.restart_kubelet(machine), Unavailable);
  CHECK_THROWS_AS(hosts.request_reboot(machine), Unavailable);
  CHECK(cluster.machines().power_cycle(machine));
  CHECK(answers());
  CHECK_FALSE(has(sandbox::hung_annotation));
  cluster.wait_node(name);

  cut_off(sandbox::hung_annotation);
  annotate(sandbox::hung_annotation, nullptr);
  cluster.wait_node(name);

  cut_off(sandbox::unreachable_annotation);
  CHECK(cluster.machines().power_cycle(machine));
  CHECK_FALSE(answers());
  CHECK(has(sandbox::unreachable_annotation));
  CHECK(condition_status(cluster.get(node_path(name)), "Ready") == "Unknown");
}

TEST_CASE_FIXTURE(OwnNode, "a power cycle starts a machine that is off, but none that is gone or static") {
  auto& machines = cluster.machines();
  machines.power_off(machine);
  cluster.create_pod({.name = "early", .node = name});
  CHECK(machines.power_cycle(machine));
  CHECK(answers());
  cluster.wait_ready("early", 1);
  cluster.clear_workloads();

  machines.destroy(machine);
  cluster.remove(node_path(name));
  CHECK_FALSE(machines.power_cycle(machine));

  auto identity = identity_of("metal", Role::Compute, 1);
  identity.spec_hash = host_hash("host");
  const auto on_static_host = machines.create(identity, {});
  CHECK_FALSE(machines.power_cycle(on_static_host));
  machines.destroy(on_static_host);
}

TEST_CASE("a power cycle brings back a hung control node whose etcd member was the quorum") {
  const Sandbox folder;
  SandboxCluster cluster(folder, "solo", 0);
  const OwnNode control(cluster, cluster.machines().list("solo").at(0));
  control.hosts.join(control.machine, SandboxCluster::version, {});
  control.cut_off(sandbox::hung_annotation);
  REQUIRE(eventually([&] { return !programs_in(folder.dir()).contains("etcd"); }));

  CHECK(cluster.machines().power_cycle(control.machine));
  CHECK(eventually([&] {
    bool ended = false;
    error_of([&] { ended = !control.has(sandbox::hung_annotation); });
    return ended;
  }));
  cluster.wait_node(control.name);
  CHECK(control.answers());
}

TEST_CASE_FIXTURE(OwnNode, "files on the data disk are reported, and outlast silence and the Node") {
  const Lines paths{data_disk_path, "/opt/claudie/", "/opt/cl", "/srv"};
  CHECK(state().found.data_disk == DataDisk::Unknown);
  CHECK(hosts.find_files(machine, paths).empty());

  annotate(sandbox::data_disk_annotation);
  REQUIRE(disk_becomes(DataDisk::HasFiles));
  CHECK(hosts.find_files(machine, paths) == Lines{data_disk_path, "/opt/claudie/"});

  cut_off(sandbox::hung_annotation);
  CHECK_THROWS_AS(hosts.find_files(machine, paths), Unavailable);
  cluster.remove(node_path(name));
  cluster.machines().power_cycle(machine);
  CHECK(state().found.data_disk == DataDisk::HasFiles);
  hosts.join(machine, SandboxCluster::version, {.taints = {{"reserved", "yes", "NoSchedule"}}});
  CHECK(has(sandbox::data_disk_annotation));

  annotate(sandbox::data_disk_annotation, nullptr);
  CHECK(disk_becomes(DataDisk::Empty));
  CHECK(hosts.find_files(machine, paths).empty());
}

TEST_CASE("a sandbox whose machines know nothing of hangs or data disks still opens") {
  const Sandbox folder;
  const auto machine = sandbox::open_machines(folder.dir())->create(identity_of("a", Role::Compute, 1), {});
  crash_supervisor(folder.dir());
  const auto file = sandbox::require_folder(folder.dir()).machines() / (machine.id + ".json");
  auto record = nlohmann::json::parse(read_file(file));
  for (const char* field : {"hung", "endedFaults", "dataDisk"})
    REQUIRE(record.at("installed").erase(field) == 1);
  write_file(file, record.dump());

  folder.up();
  const auto state = sandbox::open_hosts(folder.dir(), [] {})->inspect("a", {machine}).states.at("a-node-1");
  CHECK(state.contact == Contact::Answers);
  CHECK(state.found.data_disk == DataDisk::Unknown);
}

}  // namespace repool::test
