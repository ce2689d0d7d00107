#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

Desired edited(const std::function<void(ClusterSpec&)>& edit) {
  auto desired = prod({compute("web", 2)});
  edit(desired.clusters[0]);
  return desired;
}

ClusterPlan plan_edit(const std::function<void(ClusterSpec&)>& edit, Target target = Target::Sandbox) {
  return plan_change(prod({compute("web", 2)}), edited(edit), target);
}

}  // namespace

TEST_CASE("an edit in place is refused, even under force, and the message names the field") {
  const std::map<std::string, std::function<void(MachineSpec&)>> edits{
      {"image ubuntu-22.04 -> debian-12", [](MachineSpec& spec) { spec.image = "debian-12"; }},
      {"serverType cpx22 -> cpx32", [](MachineSpec& spec) { spec.server_type = "cpx32"; }},
      {"providerSpec.zone none -> dc3", [](MachineSpec& spec) { spec.zone = "dc3"; }},
      {"storageDiskSize none -> 80", [](MachineSpec& spec) { spec.storage_disk_gb = 80; }},
      {"machineSpec.cpuCount none -> 4", [](MachineSpec& spec) { spec.cpu_count = 4; }},
      {"spot none -> true", [](MachineSpec& spec) { spec.spot = true; }}};
  for (const auto& edit : edits) {
    const auto plan = plan_edit([&](ClusterSpec& cluster) {
      edit.second(cluster.pools[1].machine);
      cluster.policy.force = true;
    });
    CHECK(first_risk_of(plan) == Naming{"blocker ImmutableField", "pool web", "(" + edit.first + ")"});
    CHECK(plan.steps.empty());
  }
}

TEST_CASE("the name that a refusal proposes is free, and short enough") {
  const auto proposal = [](const std::string& name, const std::string& taken) {
    auto after = prod({compute(name, 1, "debian-12")});
    after.pool_names.insert(taken);
    return risks_of(plan_change(prod({compute(name, 1)}), after));
  };
  CHECK(proposal("web", "web-2") == Naming{"web-3"});
  CHECK(proposal("web-9", "") == Naming{"web-10"});
  CHECK(proposal("web-2204", "") == Naming{"web-2204-2"});
  CHECK(proposal("htz-cmpt-nodes", "") == Naming{"htz-cmpt-nod-2"});
}

TEST_CASE("a downgrade, a skipped minor and another network are refused") {
  CHECK(risks_of(plan_edit([](ClusterSpec& cluster) {
          cluster.version = {1, 34, 2};
        })) == Naming{"blocker VersionDowngrade"});
  CHECK(risks_of(plan_edit([](ClusterSpec& cluster) {
          cluster.version = {1, 37, 1};
        })) == Naming{"blocker VersionSkip", "v1.34.3 -> v1.35.x -> v1.36.x -> v1.37.1"});
  CHECK(risks_of(plan_edit([](ClusterSpec& cluster) { cluster.network = "10.1.0.0/24"; })) ==
        Naming{"blocker NetworkChange"});
}

TEST_CASE("S2: a cluster that is gone from the manifest is a blocker unless allowDestroy names it") {
  const auto before = prod({compute("web", 1)});
  CHECK(risks_of(plan_change(before, no_clusters())) == Naming{"blocker DestroyNotAllowed"});
  const auto allowed = plan_change(before, no_clusters({"prod"}));
  CHECK_FALSE(is_refused(allowed));
  CHECK(steps_of(allowed) ==
        EachNaming{{"remove-node web/1", "cluster", "left"}, {"remove-node cp/1", "cluster", "left"}});
}

TEST_CASE("losing the last compute node blocks until the policy accepts it") {
  const auto before = prod({compute("web", 1)});
  CHECK(risks_of(plan_change(before, prod({}))) == Naming{"blocker LastComputeNode"});
  CHECK(risks_of(plan_change(before, prod({compute("web", 0)}))) == Naming{"blocker LastComputeNode"});
  CHECK(risks_of(plan_change(before, prod({}, {.accept_risks = {"LastComputeNode"}}))) ==
        Naming{"warning LastComputeNode"});
  CHECK(risks_of(plan_change(no_clusters(), prod({}))).empty());
}

TEST_CASE("a rollout whose peak does not fit the network is refused") {
  const auto on_six_addresses = [](Desired desired) {
    desired.clusters[0].network = "10.0.0.0/29";
    return desired;
  };
  const auto before = on_six_addresses(prod({compute("a", 3)}));
  CHECK(risks_of(plan_change(before, on_six_addresses(prod({compute("b", 2)})))).empty());
  CHECK(risks_of(plan_change(before, on_six_addresses(prod({compute("b", 3)})))) ==
        Naming{"blocker NetworkTooSmall", "7 machines", "10.0.0.0/29"});
}

TEST_CASE("what cannot be applied is a blocker for real machines, and a warning elsewhere") {
  const auto add_balancer = [](ClusterSpec& cluster) {
    cluster.load_balancers["edge"].dns = {"names", "example.com", "a"};
  };
  CHECK(risks_of(plan_edit(add_balancer, Target::Real)).starts_with("blocker Unsupported"));
  CHECK(risks_of(plan_edit(add_balancer, Target::Sandbox)).starts_with("warning Unsupported"));
  CHECK(risks_of(plan_edit(add_balancer, Target::Unknown)).starts_with("warning Unsupported"));
}

TEST_CASE("static hosts are real machines, for the versions that repool can install") {
  const auto risks_at = [](const Version& version, Target target) {
    return first_risk_of(
        plan_change(no_clusters(), at(version, {hosts("cp", {"h1"}, Role::Control)}), target));
  };
  CHECK(risks_at({1, 31, 0}, Target::Real).empty());
  CHECK(risks_at({1, 30, 9}, Target::Real) == Naming{"blocker Unsupported", "Kubernetes 1.31"});
  CHECK(risks_at({1, 30, 9}, Target::Sandbox).empty());
}

TEST_CASE("a plan of files alone shows reboots and changed settings") {
  CHECK(steps_of(plan_edit([](ClusterSpec& cluster) { cluster.policy.reboot_token = "kernel"; })).at(0) ==
        Naming{"upgrade-node cp/1", "reboot", "rebootToken"});
  CHECK(steps_of(plan_edit([](ClusterSpec& cluster) {
          cluster.settings.api_endpoint = "api.example.com:6443";
        })) == EachNaming{{"upgrade-node cp/1", "settings"}});
  CHECK(plan_edit([](ClusterSpec& cluster) {
          cluster.settings.packages.url = "https://example.com";
        }).steps.empty());
}

TEST_CASE("a NoExecute taint on existing nodes is a warning") {
  CHECK(first_risk_of(plan_edit([](ClusterSpec& cluster) {
          cluster.pools[1].metadata.taints = {{"x", "", "NoExecute"}};
        })) == Naming{"warning NoExecuteTaint", "web"});
}

TEST_CASE("S3: machines that a newer repool has hashed are not taken for changed") {
  const auto desired = prod({compute("web", 1)});
  auto recorded = diff::converged_records(desired);
  recorded.at("prod").nodes[1].identity.spec_hash = "v2-0123";
  const auto plan = diff::plan(desired, recorded, {Target::Sandbox}).clusters.at(0);
  CHECK(risks_of(plan).starts_with("blocker NewerFormat"));
  CHECK(plan.steps.empty());
}

TEST_CASE("S26: a foreign Node that holds a name which we need is a blocker") {
  const auto recorded = diff::converged_records(prod({compute("web", 1)}));
  const auto desired = prod({compute("web", 2)});
  auto seen = diff::assumed_observation(&recorded.at("prod"));
  seen.nodes.push_back({.name = diff::converged_records(desired).at("prod").nodes[2].identity.name});
  CHECK(risks_of(diff::plan(desired, recorded, {Target::Sandbox, {{"prod", seen}}}).clusters.at(0))
            .starts_with("blocker NameTaken"));
}

}  // namespace repool::test
