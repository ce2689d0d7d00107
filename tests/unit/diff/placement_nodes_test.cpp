#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/steps.hpp"
#include "model/architecture.hpp"
#include "model/identity.hpp"
#include "tests/unit/diff/crowded_cluster.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

// The control node and the one node of the pool "old" exist. The manifest has the pool "new" in its place.
struct PoolSwap : CrowdedCluster {
  PoolSwap() {
    const auto before = prod({compute("old", 1)});
    record = diff::converged_records(before).at("prod");
    seen.has_api = true;
    seen.nodes.clear();
    for (const auto& pool : before.clusters[0].pools) {
      const auto identity = identity_of("prod", pool, 1, newer);
      seen.machines.push_back({identity.name, identity});
      seen.nodes.push_back(
          {.name = identity.name,
           .metadata = diff::with_managed({}, diff::wanted_metadata(before.clusters[0], pool)),
           .readiness = Readiness::Ready,
           .kubelet_version = to_string(newer),
           .allocatable = Resources{2000, 4LL << 30, 110}});
      seen.nodes.back().metadata.labels[keys::architecture] = "amd64";
    }
    old = seen.nodes.back().name;
    leaving = {old};
  }

  std::vector<Risk> swap_risks() const {
    const auto desired = prod(pools);
    const std::string name = "prod";
    const diff::Inventory inventory({name, desired, &record, seen, target});
    const auto drains = snapshot();
    return diff::placement_risks(drains,
                                 diff::future_candidates(drains, inventory, diff::list_steps(inventory)));
  }
  std::string found() const { return findings_in(swap_risks()); }
  MachineSpec& machine() { return pools[0].machine; }

  std::vector<Pool> pools{compute("new", 1)};
  ClusterRecord record;
  Target target = Target::Real;
  std::string old;
};

}  // namespace

TEST_CASE_FIXTURE(PoolSwap, "a selector on the old pool's name is named, with what to select instead") {
  app("web", {old}, selecting(keys::pool, "old"));
  const auto risks = swap_risks();
  REQUIRE(risks.size() == 1);
  CHECK(found() == "blocker NowhereToGo: StatefulSet shop/web");
  CHECK(risks[0].message == Naming{"StatefulSet shop/web", "nodeSelector", "repool.dev/pool=old"});
  CHECK(risks[0].remedy == Naming{"nodeSelector", "repool.dev/pool", "cp, new"});
  pod("web-0").needs = selecting(keys::role, "compute");
  CHECK(found() == "");
}

TEST_CASE_FIXTURE(PoolSwap,
                  "a new node is as large as one of its server type, its offer, or its machineSpec") {
  app("web", {old}, asking_cpu(2000));
  auto& requests = pod("web-0").needs.requests;
  std::int64_t most_memory = 4LL << 30;
  SUBCASE("a node") {}
  SUBCASE("an offer, less what the system keeps") {
    machine().server_type = "cpx21";
    seen.cloud.offers[spec_hash(pools[0])] = {.cpu_count = 2, .memory_bytes = 20LL << 30};
    most_memory = (19LL << 30) - (100 << 20);
  }
  SUBCASE("a machineSpec, all of which a stand-in gives") {
    target = Target::Sandbox;
    machine().cpu_count = 2;
    machine().memory_gb = 1;
    most_memory = 1LL << 30;
  }
  requests.memory = most_memory;
  CHECK(found() == "");
  ++requests.memory;
  CHECK(obstacle_in(swap_risks()) == Naming{"memory"});
  requests = {.milli_cpu = 2001};
  CHECK(obstacle_in(swap_risks()) == Naming{"CPU"});
}

TEST_CASE_FIXTURE(PoolSwap, "an unknown size is a warning if pods have to move, and other rules still hold") {
  machine().server_type = "huge";
  CHECK(found() == "");
  app("web", {old}, asking_cpu(900'000));
  CHECK(found() == "warning PlacementUnknown: StatefulSet shop/web");
  CHECK(swap_risks().at(0).message == Naming{"size", "pool new"});
  pools[0].metadata.taints = {{"gpu", "", "NoSchedule"}};
  CHECK(found() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(PoolSwap, "a new node needs room for the DaemonSets that will run on it") {
  app("web", {old}, asking_cpu(1500));
  run("DaemonSet", "agent", {old});
  pod("agent-0").needs = asking_cpu(501);
  CHECK(obstacle_in(swap_risks()) == Naming{"CPU"});
  SUBCASE("not one that selects other nodes") {
    pod("agent-0").needs.node_selector = selecting(keys::pool, "old").node_selector;
  }
  SUBCASE("nor one that is seen to skip nodes") { pod("agent-0").needs.tolerations = {{}}; }
  CHECK(found() == "");
}

TEST_CASE_FIXTURE(PoolSwap, "what a program may yet give a new node is a warning, and a bare label is not") {
  label("csi.example.com/zone", {{old, "east"}});
  label("disktype", {{old, "ssd"}});
  app("db", {old}, selecting("disktype", "ssd"));
  CHECK(found() == Naming{"blocker NowhereToGo"});
  pools[0].metadata.labels["disktype"] = "ssd";
  CHECK(found() == "");

  pod("db-0").claims = {"data"};
  pin("data", "csi.example.com/zone", {"east"});
  const std::string doubt = "warning PlacementUnknown: StatefulSet shop/db";
  CHECK(found() == doubt);
  CHECK(swap_risks().at(0).message == Naming{"label", "csi.example.com/zone"});
  pod("db-0").claims = {};
  pod("db-0").needs.requests.other["nvidia.com/gpu"] = 1;
  CHECK(found() == doubt);
  CHECK(swap_risks().at(0).message == Naming{"resource", "nvidia.com/gpu"});

  node(old).metadata.annotations[keys::managed_labels] += ",csi.example.com/zone";
  pod("db-0").needs = selecting("csi.example.com/zone", "east");
  CHECK(found() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(PoolSwap,
                  "a node that stays counts as it will be tainted, and without repool's own cordon") {
  app("web", {old});
  auto& control_node = seen.nodes.front();
  pools[0].min_count = pools[0].max_count = 0;
  CHECK(obstacle_in(swap_risks()) == Naming{"taint", "node-role.kubernetes.io/control-plane:NoSchedule"});
  pools = {};
  control_node = diff::marked_draining(control_node, seen.at);
  CHECK(found() == "");
  control_node.metadata.annotations.erase(keys::cordoned);
  CHECK(obstacle_in(swap_risks()) == Naming{"open"});
}

TEST_CASE_FIXTURE(PoolSwap, "a new pool of another architecture is a blocker, though old nodes have room") {
  seen.nodes.push_back({.name = "spare",
                        .metadata = {.labels = {{keys::architecture, "amd64"}}},
                        .readiness = Readiness::Ready});
  app("web", {old});
  machine().server_type = "45";
  CHECK_FALSE(found() == Naming{"blocker"});
  SUBCASE("by its name") { machine().server_type = "cax11"; }
  SUBCASE("by its offer") { seen.cloud.offers[spec_hash(pools[0])].architecture = "arm64"; }
  CHECK(found() == Naming{"blocker ArchitectureChange: StatefulSet shop/web"});
  CHECK(swap_risks().at(0).message == Naming{"amd64 to arm64"});
  pools[0].metadata.taints = {{"arm", "", "NoSchedule"}};
  CHECK(found() == "");
}

TEST_CASE("well-known server types give their architecture away") {
  const std::map<std::string, Lines> types{
      {"arm64",
       {"cax21", "t4g.small", "c7gn.16xlarge", "im4gn.large", "g5g.xlarge", "a1.metal", "t2a-standard-4",
        "c4a-highmem-8", "Standard_D4ps_v5", "Standard_B2pts_v2", "VM.Standard.A1.Flex"}},
      {"amd64",
       {"cx22", "ccx13", "t3a.medium", "g4dn.xlarge", "m7i-flex.large", "e2-medium", "a2-highgpu-1g",
        "n2d-standard-2", "Standard_B2s", "Standard_NP10s", "VM.Standard.E4.Flex", "VM.GPU.A10.1"}},
      {"", {"", "45", "broken-type", "standard.medium", "b2-7"}}};
  for (const auto& entry : types) {
    for (const auto& type : entry.second)
      CHECK_MESSAGE(architecture_of_server_type(type) == entry.first, type);
  }
}

}  // namespace repool::test
