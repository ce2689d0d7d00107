#include <algorithm>

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

// "NAME SEVERITY" of each risk of this name.
Lines recorded_risks(const World& world, std::string_view name) {
  Lines lines;
  for (const auto& risk : world.status().risks) {
    if (risk.name == name) lines.push_back(risk.name + " " + to_string(risk.severity));
  }
  return lines;
}

void add_app_of_old_pool(World& world, const Lines& nodes) {
  world.api().add_app({.name = "picky",
                       .replicas = static_cast<int>(nodes.size()),
                       .first_nodes = nodes,
                       .needs = {.node_selector = {{.key = keys::pool, .values = {"old"}}}}});
}

void add_stubborn_budget(World& world, const std::string& node = "old/1") {
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {node}});
  world.api().add_budget("keep-db", "db", 0);
}

Policy knowing(const Version& broken_from) {
  return {.known_risks = {
              {.name = "LosesPackets", .to = {.lowest = broken_from}, .message = "It loses packets."}}};
}

}  // namespace

TEST_CASE("a blocker refuses the rollout before a machine is made, and fixing it is all that it takes") {
  World world(old_pool(1));
  add_stubborn_budget(world);
  CHECK(is_refused(world.plan(new_pool(1))));
  CHECK(world.apply(new_pool(1)) == "Refused");
  CHECK(world.rerun() == "Refused");
  CHECK(recorded_risks(world, "BudgetNeverAllows") == Lines{"BudgetNeverAllows blocker"});
  CHECK(changes(world) == Lines{});

  world.api().add_budget("keep-db", "db", 1);
  CHECK(world.rerun() == "Converged");
  CHECK(world.status().acceptances.empty());
}

TEST_CASE("a change that drains nothing is not refused, and does not read the workloads") {
  World world(old_pool(1));
  add_stubborn_budget(world);
  world.before_call = [](const std::string& call) {
    CHECK((call != "workloads" && call != "read-fixtures"));
  };
  CHECK(world.apply(old_pool(2)) == "Converged");
}

TEST_CASE("S8: no rollout begins while the workloads cannot be read") {
  World world(old_pool(1));
  world.before_call = [](const std::string& call) {
    if (call == "workloads") throw Unavailable("the list timed out");
  };
  CHECK(world.apply(new_pool(1)) == "Failed");
  CHECK(changes(world) == Lines{});
  world.before_call = nullptr;
  add_stubborn_budget(world);
  CHECK(world.rerun() == "Refused");
}

TEST_CASE(
    "an accepted risk is on record with its commit's author before anything is changed, and stays there") {
  World world(old_pool(1));
  add_app_of_old_pool(world, {"old/1"});
  CHECK(world.apply(new_pool(1, {.accept_risks = {"LocalDataLoss"}})) == "Refused");
  Policy policy;
  SUBCASE("by name") { policy.accept_risks = {"NowhereToGo"}; }
  SUBCASE("by force") { policy.force = true; }
  const std::vector<Acceptance> accepted{
      {"NowhereToGo", policy.force, "commit3", "A Tester <tester@example.com>"}};
  world.before_call = [&](const std::string& call) {
    if (call.starts_with("create")) CHECK(world.status().acceptances == accepted);
  };
  CHECK(world.apply(new_pool(1, policy)) == "Converged");
  world.before_call = nullptr;
  CHECK(world.apply(new_pool(2)) == "Converged");
  CHECK(world.status().acceptances == accepted);

  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.status().acceptances.empty());
}

TEST_CASE("force starts a rollout past a budget that never allows, and does not get past the budget") {
  World world(old_pool(1));
  add_stubborn_budget(world);
  CHECK(world.apply(new_pool(1, {.force = true}), 1h) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1"});
}

TEST_CASE("S24: force does not get past the skew of a node that is not ours") {
  World world(at(older, {compute("old", 1)}));
  world.api().register_node("guest", {}, "v1.30.9");
  const Policy policy{.force = true, .accept_risks = {"VersionSkew"}};
  CHECK(world.apply(at(newer, {compute("old", 1)}, policy)) == "Refused");
  CHECK(recorded_risks(world, "VersionSkew") == Lines{"VersionSkew blocker"});
  world.api().edit_node("guest", [](Node& node) { node.kubelet_version = "v1.31.0"; });
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("a budget that appears in mid-rollout is waited for: its node is not cordoned, and the others go") {
  World world(old_pool(2));
  world.once_after("create new/1", [&] { add_stubborn_budget(world); });
  CHECK(world.apply(new_pool(2)) == "Waiting");
  CHECK(world.rerun() == "Waiting");
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/2", "destroy old/2"});
  CHECK(wait_of(world, wait_reasons::risk, "old/1").message == Naming{"BudgetNeverAllows"});
  world.api().add_budget("keep-db", "db", 1);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE(
    "new nodes of unknown size are checked once they exist, and if they are too small nothing is drained") {
  auto larger = new_pool(1);
  larger.clusters[0].pools[1].machine.server_type = "unheard-of";
  World world(old_pool(2));
  world.api().add_app({.name = "big", .first_nodes = {"old/1"}, .needs = {.requests = {.milli_cpu = 3000}}});
  const auto resize = [&](std::int64_t milli_cpu) {
    world.api().edit_node("new/1",
                          [&](Node& node) { node.allocatable = {.milli_cpu = milli_cpu, .pods = 110}; });
  };
  CHECK(std::ranges::count(world.plan(larger).risks, "PlacementUnknown", &Risk::name) == 1);
  world.after_call = [&](const std::string& /*call*/) {
    if (world.api().has_node("new/1") && !world.api().node("new/1").allocatable) resize(2000);
  };
  CHECK(world.apply(larger) == "Waiting");
  CHECK(disruptions(world).empty());
  CHECK(wait_of(world, wait_reasons::risk, "").message == Naming{"NowhereToGo"});
  resize(4000);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S7: a blocker on a locked node refuses nothing, and holds that node once it is unlocked") {
  World world(old_pool(2));
  add_app_of_old_pool(world, {"old/1"});
  world.api().lock("old/1");
  CHECK(world.apply(new_pool(2)) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2"});
  CHECK(recorded_risks(world, "NodeLocked").size() == 1);
  world.api().unlock("old/1");
  CHECK(world.rerun() == "Waiting");
  CHECK(world.did({"evict"}).empty());
}

TEST_CASE("a rollout that waits for a lock does not excuse the blockers of a later commit") {
  const auto with = [](const char* first, const char* second) {
    return prod({compute(first, 1), compute(second, 1)});
  };
  World world(with("a", "old"));
  world.api().lock("a/1");
  CHECK(world.apply(with("b", "old")) == "Waiting");
  add_app_of_old_pool(world, {"old/1"});
  CHECK(world.apply(with("b", "new")) == "Refused");
}

TEST_CASE("S4: a revert is not refused for a blocker on the nodes that it takes away again") {
  World world(old_pool(1));
  add_stubborn_budget(world);
  CHECK(world.apply(new_pool(1, {.force = true}), 5min) == "Waiting");
  world.api().add_pod("debug", "new/1");
  CHECK(world.apply(old_pool(1), 5min) == "Waiting");
  CHECK_FALSE(world.api().node("old/1").unschedulable);
  CHECK(world.rerun(5min) == "Waiting");
  world.api().remove_pod("debug");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S4: nor is the revert of a change of settings, which has to drain the finished nodes again") {
  World world(old_pool(2));
  auto changed = old_pool(2);
  changed.clusters[0].settings.image_repository = "mirror.example";
  world.once_after("update-node old/1", [&] {
    world.api().add_pod("stuck", "old/1");
    world.api().add_pod("debug", "old/2");
  });
  CHECK(world.apply(changed, 10min) == "Waiting");
  CHECK(world.api().node("old/1").unschedulable);
  CHECK(world.apply(old_pool(2), 10min) == "Waiting");
  CHECK_FALSE(world.api().node("old/1").unschedulable);
}

TEST_CASE("a repair that is stuck is no revert, and excuses no blocker") {
  World world(prod({compute("a", 1), compute("old", 1)}));
  world.api().add_pod("stuck", "a/1");
  add_stubborn_budget(world);
  world.api().set_readiness("a/1", Readiness::NotReady);
  CHECK(world.rerun(15min) == "Waiting");
  CHECK(world.apply(prod({compute("a", 1), compute("new", 1)})) == "Refused");
}

TEST_CASE("S18: the loss of a dead node's local data is waited for, and once it is accepted, is on record") {
  World world(old_pool(2));
  world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
  world.api().set_readiness("old/1", Readiness::NotReady);
  CHECK(world.rerun(15min) == "Waiting");
  world.once_after("destroy old/1", [&] { world.api().volumes.clear(); });
  CHECK(world.apply(old_pool(2, {.accept_risks = {"LocalDataLoss"}})) == "Converged");
  CHECK(world.status().acceptances.at(0).risk == "LocalDataLoss");
}

TEST_CASE("S27: pods that come and go on a locked node make no status commit") {
  World world(old_pool(1));
  world.api().lock("old/1");
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  world.store.commits.clear();
  world.after(1min, [&] { world.api().add_pod("runner", "old/1").empty_dirs = {"builds"}; });
  world.after(2min, [&] { world.api().remove_pod("runner"); });
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(world.store.commits.empty());
}

TEST_CASE("a cluster that has begun goes on when another, which was out of reach then, refuses the commit") {
  const auto both = [](Desired desired) {
    desired.clusters.push_back(desired.clusters[0]);
    desired.clusters[1].name = "stage";
    return desired;
  };
  World world(both(old_pool(1)));
  world.cloud.cluster("stage").add_pod("debug", "old/1");
  world.before_call = [](const std::string& call) {
    if (call == "list stage") throw Unavailable("no answer");
  };
  CHECK(world.apply(both(new_pool(1)), 10s) == "Waiting");
  world.before_call = nullptr;
  CHECK(world.rerun() == "Converged");
  CHECK(world.store.records.at("stage").phase == Phase::Refused);
}

TEST_CASE(
    "a known risk that is learnt once the new nodes are there keeps pods off them, and holds no repair at a "
    "lock") {
  World world(at(older, {compute("old", 2)}));
  world.api().lock("old/2");
  world.after_call = [&](const std::string& /*call*/) {
    world.stop = std::ranges::count(world.effects, "join old/2") > 0;
  };
  world.apply(at(newer, {compute("old", 2)}));
  world.after_call = nullptr;
  world.stop = false;
  CHECK(world.apply(at(newer, {compute("old", 2)}, knowing(newer))) == "Waiting");
  CHECK(world.did({"destroy"}).empty());

  CHECK(world.apply(at(newer, {compute("old", 2)}, forced(knowing(newer)))) == "Waiting");
  CHECK(world.apply(at(newer, {compute("old", 3)}, knowing(newer))) == "Waiting");
  CHECK(world.did({"create"}).back() == "create old/3");
}

TEST_CASE("taking a silent host out of the manifest is not refused for the pods that it had") {
  World world(prod({hosts("old", {"h1", "h2"})}));
  world.api().add_app({.name = "big",
                       .first_nodes = {"old/2"},
                       .needs = {.node_selector = {{.key = "disk", .values = {"ssd"}}}}});
  world.cloud.cut_power("old/2");
  CHECK(world.apply(prod({hosts("old", {"h1"})})) == "Converged");
}

TEST_CASE("a dead node is repaired whatever a preflight would find") {
  World world(old_pool(2));
  add_stubborn_budget(world, "old/2");
  world.api().set_readiness("old/1", Readiness::NotReady);
  world.pass(10min);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("an API in use refuses the version that removes it, and no other") {
  World world(at(older, {compute("old", 1)}));
  world.api().api_uses = {{"example.k8s.io/v1beta1", "things", 34, true}};
  CHECK(world.apply(at(newer, {compute("old", 1)})) == "Refused");
  CHECK(recorded_risks(world, "RemovedApi") == Lines{"RemovedApi blocker"});
  CHECK(world.apply(at({1, 33, 5}, {compute("old", 1)})) == "Converged");
}

TEST_CASE(
    "a known risk refuses its version; learnt in mid-rollout, it keeps further nodes from getting that") {
  World world(at(older, {compute("old", 1)}));
  CHECK(world.apply(at(newer, {compute("old", 1)}, knowing(newer))) == "Refused");
  world.once_after("upgrade cp/1", [&] { world.stop = true; });
  world.apply(at(newer, {compute("old", 1)}));
  world.stop = false;
  CHECK(world.apply(at(newer, {compute("old", 1)}, knowing(newer))) == "Waiting");
  CHECK(wait_of(world, wait_reasons::risk, "").message == Naming{"LosesPackets"});
  CHECK(world.did({"create"}).empty());
  CHECK_FALSE(world.api().node("cp/1").unschedulable);
  auto policy = knowing(newer);
  policy.accept_risks = {"LosesPackets"};
  CHECK(world.apply(at(newer, {compute("old", 1)}, policy)) == "Converged");
}

TEST_CASE(
    "the mode Preflight records each hop's risks and changes nothing; without it the same rules apply") {
  World world(at({1, 32, 3}, {compute("old", 1)}));
  add_stubborn_budget(world);
  auto policy = knowing(newer);
  policy.checks_only = true;
  world.push(at(newer, {compute("old", 1)}, policy));
  CHECK(world.run().unfinished);
  CHECK(world.status().phase == Phase::Waiting);
  const auto& updates = world.status().updates;
  REQUIRE(updates.size() == 2);
  const auto has = [&](std::size_t upgrade_edge, const char* name) {
    return std::ranges::count(updates[upgrade_edge].risk_names, name) == 1;
  };
  CHECK(updates[0].version == "v1.33");
  CHECK(updates[1].version == "v1.34.3");
  CHECK((has(0, "BudgetNeverAllows") && has(1, "BudgetNeverAllows")));
  CHECK((!has(0, "LosesPackets") && has(1, "LosesPackets")));
  CHECK((!has(0, "VersionSkip") && has(1, "VersionSkip")));
  world.store.commits.clear();
  world.rerun();
  CHECK(world.store.commits.empty());

  CHECK(world.apply(at(older, {compute("old", 1)}, policy)) == "Waiting");
  CHECK(world.apply(at(older, {compute("old", 1)})) == "Refused");
  CHECK(world.status().updates.empty());
  CHECK(changes(world) == Lines{});
  world.api().add_budget("keep-db", "db", 1);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S2: in the mode Preflight no cluster is made, repaired or destroyed") {
  World world;
  const Policy checking{.checks_only = true};
  CHECK(world.apply(old_pool(2, checking)) == "Waiting");
  CHECK(changes(world) == Lines{});
  world.begin_with(old_pool(2));
  CHECK(world.apply(old_pool(2, checking)) == "Converged");
  world.api().set_readiness("old/1", Readiness::NotReady);
  world.pass(10min);
  CHECK(world.rerun() == "Waiting");
  auto gone = no_clusters({"prod"});
  gone.any_checks_only = true;
  CHECK(world.apply(gone) == "Waiting");
  CHECK(changes(world) == Lines{});
}

TEST_CASE("many risks of one kind are folded for the status") {
  World world(old_pool(1));
  for (int number = 0; number < 50; ++number) world.api().add_pod("stray-" + std::to_string(number), "old/1");
  CHECK(world.apply(new_pool(1)) == "Refused");
  CHECK(recorded_risks(world, "UnmanagedPod").size() == 21);
  CHECK(world.status().risks.at(20).message == Naming{"30 more"});
}

}  // namespace repool::test
