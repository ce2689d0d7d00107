#include <algorithm>

#include "tests/integration/contract/rigs.hpp"
#include "tests/integration/contract/status_store_contract.hpp"

namespace repool::test {
namespace {

using Outcome = apply::Eviction::Outcome;

Pod pod_named(apply::Cluster& api, const std::string& name) {
  const auto pods = api.read_pods_on("shared-node-1");
  const auto pod = std::ranges::find(pods, name, &Pod::name);
  return pod == pods.end() ? Pod() : *pod;
}

bool view_shows(apply::Cluster& api, const std::string& name,
                const std::function<bool(const Node&)>& condition) {
  return std::ranges::any_of(api.nodes(),
                             [&](const Node& node) { return node.name == name && condition(node); });
}

// Kubernetes' own controllers change a new Node a few times, so a write may have to be made again.
template <typename Rig>
Node edit_node(Rig& rig, apply::Cluster& api, const std::string& name,
               const std::function<void(Node&)>& edit) {
  std::optional<Node> updated;
  REQUIRE(rig.comes_true([&] {
    if (updated) return true;
    const auto before = *api.read_node(name);
    auto after = before;
    edit(after);
    return (updated = api.update_node(before, after)).has_value();
  }));
  return *updated;
}

}  // namespace

TEST_CASE("the in-memory journal keeps the contract") {
  Timeline timeline;
  StoredStatus store;
  check_status_store_contract(
      [&](const std::string& holder) { return std::make_shared<FakeStatusStore>(timeline, store, holder); },
      [&](const std::string& cluster) { store.leases.erase(cluster); });
}

TEST_CASE_TEMPLATE("S25: creating twice gives one machine, and deleting what is gone succeeds", Rig, InMemory,
                   InSandbox) {
  Rig rig;
  const auto identity = identity_of("twice", Role::Compute, 1);
  const auto machine = rig.machines().create(identity, {});
  CHECK(rig.machines().create(identity, {}).id == machine.id);
  REQUIRE(rig.machines().list("twice").size() == 1);
  CHECK(rig.machines().list("twice")[0].identity == identity);
  rig.machines().power_off(machine);
  CHECK_FALSE(rig.machines().list("twice")[0].running);
  rig.machines().destroy(machine);
  rig.machines().destroy(machine);
  rig.machines().power_off(machine);
  CHECK(rig.machines().list("twice").empty());
}

TEST_CASE_TEMPLATE("S26: machines go by ID and by ownership, never by name", Rig, InMemory, InSandbox) {
  Rig rig;
  auto identity = identity_of("owned", Role::Compute, 1);
  const auto first = rig.machines().create(identity, {});
  rig.machines().destroy(first);
  const auto second = rig.machines().create(identity, {});
  rig.machines().create(identity_of("owned-2", Role::Compute, 1), {});
  rig.machines().power_off(first);
  rig.machines().destroy(first);
  identity.cluster = "owned-2";
  CHECK_THROWS_AS(rig.machines().create(identity, {}), Error);
  REQUIRE(rig.machines().list("owned").size() == 1);
  CHECK(rig.machines().list("owned")[0].id == second.id);
  CHECK(rig.machines().list("owned")[0].running);
}

TEST_CASE_TEMPLATE("a cluster has an API from its initialisation until its last control machine goes", Rig,
                   InMemory, InSandbox) {
  Rig rig;
  const auto machine = rig.machines().create(identity_of("brief", Role::Control, 1), {});
  CHECK(rig.hosts().connect("brief") == nullptr);
  rig.hosts().initialise(machine, SandboxCluster::version);
  const auto api = rig.hosts().connect("brief");
  rig.hosts().initialise(machine, SandboxCluster::version);
  REQUIRE(api != nullptr);
  CHECK(rig.hosts().connect("brief") == api);
  rig.machines().destroy(machine);
  CHECK(rig.hosts().connect("brief") == nullptr);
}

TEST_CASE_TEMPLATE("S8: a Node is changed or deleted only as it was last read", Rig, InMemory, InSandbox) {
  Rig rig;
  const auto api = rig.hosts().connect("shared");
  const auto machine = rig.machines().create(identity_of("shared", Role::Compute, 2), {});
  const auto& name = machine.identity.name;
  rig.hosts().join(machine, {1, 33, 4}, {{{"tier", "web"}}, {}, {{"gpu", "", "NoSchedule"}}});
  CHECK(api->read_node(name)->metadata.labels.at("tier") == "web");
  REQUIRE(rig.comes_true([&] {
    return view_shows(*api, name, [](const Node& node) { return node.readiness == Readiness::Ready; });
  }));

  const auto stale = *api->read_node(name);
  CHECK(stale.kubelet_version == "v1.33.4");
  edit_node(rig, *api, name, [](Node& node) { node.metadata.labels[keys::lock] = ""; });
  CHECK(view_shows(*api, name, is_locked));
  auto cordoned = stale;
  cordoned.unschedulable = true;
  CHECK_FALSE(api->update_node(stale, cordoned));
  CHECK_FALSE(api->delete_node(stale));
  CHECK_FALSE(api->read_node(name)->unschedulable);

  edit_node(rig, *api, name, [](Node& node) { node.metadata.labels.erase(keys::lock); });
  CHECK(rig.comes_true([&] { return api->delete_node(api->read_node(name).value_or(stale)); }));
  CHECK_FALSE(view_shows(*api, name, [](const Node&) { return true; }));
  rig.hosts().join(machine, {1, 33, 4}, {});
  CHECK(api->read_node(name)->uid != stale.uid);
}

TEST_CASE_TEMPLATE("S13: an eviction is for one UID, and leaves the pod's successor alone", Rig, InMemory,
                   InSandbox) {
  Rig rig;
  const auto api = rig.hosts().connect("shared");
  rig.add_stateful_set("free");
  const auto first = pod_named(*api, "free-0");
  CHECK(first.owner->kind == "StatefulSet");
  CHECK(api->evict(first).outcome == Outcome::Accepted);
  REQUIRE(rig.comes_true([&] {
    const auto pods = api->workloads().pods;
    return std::ranges::any_of(
        pods, [&](const Pod& pod) { return pod.name == "free-0" && pod.uid != first.uid && pod.ready; });
  }));
  CHECK(api->evict(first).outcome == Outcome::Gone);
  const auto pods = api->workloads().pods;
  CHECK_FALSE(std::ranges::find(pods, "free-0", &Pod::name)->terminates_at);
}

TEST_CASE_TEMPLATE("S16: a spent budget and two budgets both refuse an eviction, and say which it is", Rig,
                   InMemory, InSandbox) {
  Rig rig;
  const auto api = rig.hosts().connect("shared");
  rig.add_stateful_set("held");
  rig.add_budget("held-1", "held", 0);
  const auto pod = pod_named(*api, "held-0");
  CHECK(rig.comes_true([&] {
    return std::ranges::any_of(api->workloads().budgets,
                               [&](const Budget& budget) { return covers(budget, pod); });
  }));
  const auto spent = api->evict(pod);
  CHECK(spent.outcome == Outcome::Refused);
  CHECK(spent.message == Containing{"disruption budget"});
  rig.add_budget("held-2", "held", 1);
  const auto twice = api->evict(pod);
  CHECK(twice.outcome == Outcome::Refused);
  CHECK(twice.message == Containing{"more than one PodDisruptionBudget"});
}

TEST_CASE_TEMPLATE("a gate has one passage, which is changed or deleted only as it was last read", Rig,
                   InMemory, InSandbox) {
  Rig rig;
  const auto api = rig.hosts().connect("shared");
  auto& gates = api->gates();
  const GateState begun{
      .gate = "db", .ns = "default", .pod = "db-0", .pod_uid = "one", .node = "shared-node-1"};
  const auto first = gates.write_gate_state(begun);
  REQUIRE(first);
  auto rival = begun;
  rival.pod_uid = "two";
  CHECK_FALSE(gates.write_gate_state(rival));
  CHECK(gates.read_gate_states() == std::vector{*first});

  auto started = *first;
  started.stage = GateStage::Until;
  const auto second = gates.write_gate_state(started);
  REQUIRE(second);
  CHECK_FALSE(gates.write_gate_state(*first));
  CHECK_FALSE(gates.delete_gate_state(*first));
  CHECK(gates.delete_gate_state(*second));
  CHECK(gates.delete_gate_state(*second));
  CHECK_FALSE(gates.write_gate_state(*second));
  CHECK(gates.read_gate_states().empty());
}

}  // namespace repool::test
