// The world begins on Tuesday, 1 January 2030, at 00:00 UTC.

#include "model/identity.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Policy aging(Policy policy = {}) {
  policy.max_node_age = 24h;
  return policy;
}

// Its control node is a static host, which never gets too old.
Desired web(int count, const Policy& policy = aging(), std::vector<Pool> more = {}) {
  more.insert(more.end(), {hosts("cp", {"h1"}, Role::Control), compute("web", count)});
  return prod(std::move(more), policy);
}

std::set<std::string> names(const World& world) {
  std::set<std::string> all;
  for (const auto& entry : world.cloud.machines) all.insert(entry.first);
  return all;
}

// The aliases of those that are still there.
Lines kept(const World& world, const std::set<std::string>& before) {
  Lines aliases;
  for (const auto& name : before) {
    if (world.cloud.machines.contains(name)) aliases.push_back(alias(name));
  }
  std::ranges::sort(aliases);
  return aliases;
}

// Ends the run once web/1 has a successor that is Ready, and is itself cordoned. Returns its name.
std::string stop_midway(World& world) {
  const auto name = world.api().node("web/1").name;
  world.pass(24h);
  world.api().add_job("backup", "web/1", 5h);
  REQUIRE(world.rerun(5min) == "Waiting");
  REQUIRE(world.cloud.machines.contains(successor_of(world.cloud.machines.at(name).identity).name));
  REQUIRE(world.api().node(name).unschedulable);
  return name;
}

}  // namespace

TEST_CASE("S45, S10: old machines are replaced in turn, each after its successor is Ready") {
  World world(web(3));
  world.api().add_app({.name = "shop", .replicas = 3});
  const auto before = names(world);
  world.pass(23h);
  CHECK(world.rerun() == "Converged");
  CHECK(changes(world) == Lines{});

  world.pass(1h);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"create web/1", "destroy web/1", "create web/2",
                                                  "destroy web/2", "create web/3", "destroy web/3"});
  CHECK(kept(world, before) == Lines{"cp/1"});
  CHECK(world.api().lowest_available.at("shop") >= 2);

  const auto second = names(world);
  world.pass(24h);
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, second) == Lines{"cp/1"});
  CHECK(world.cloud.aliases() == Lines{"cp/1", "web/1", "web/2", "web/3"});
}

TEST_CASE("S45, S19: maxUnavailable bounds the extra compute machines, and control nodes go one at a time") {
  World world(prod({control("cp", 3), compute("web", 5)}, aging({.max_unavailable = 2})));
  const auto before = names(world);
  std::map<Role, int> peak;
  world.after_call = [&](const std::string& /*call*/) {
    std::map<Role, int> now;
    for (const auto& entry : world.cloud.machines) ++now[entry.second.identity.role];
    for (const auto& [role, count] : now) peak[role] = std::max(peak[role], count);
  };
  world.pass(25h);
  CHECK(world.rerun(2h) == "Converged");
  CHECK(kept(world, before) == Lines{});
  CHECK(peak == std::map<Role, int>{{Role::Control, 4}, {Role::Compute, 7}});
  CHECK(world.cloud.etcd().size() == 3);
}

TEST_CASE("S31: an old machine gets no successor outside a window") {
  World world(web(1));
  const auto before = names(world);
  world.pass(24h);
  CHECK(world.apply(web(1, aging({.windows = {{1U << 5U, 2h, 4h}}}))) == "Waiting");
  CHECK(changes(world) == Lines{});
  CHECK(has_wait(world, wait_reasons::outside_window, ""));
  world.pass(*world.status().next_window - world.now());
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, before) == Lines{"cp/1"});
}

TEST_CASE("S6: a locked node grows old in peace, and is replaced once it is unlocked") {
  World world(web(2));
  const auto before = names(world);
  world.api().lock("web/1");
  world.pass(24h);
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, before) == Lines{"cp/1", "web/1"});
  CHECK(world.did({"create"}) == Lines{"create web/2"});
  world.api().unlock("web/1");
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, before) == Lines{"cp/1"});
}

TEST_CASE("S45, S18: a node that cannot be drained waits with no successor, and the others pass it") {
  World world(web(2));
  const auto before = names(world);
  const auto* reason = wait_reasons::local_volume;
  std::function<void()> fix;
  SUBCASE("a local volume") {
    world.api().volumes["web/1"] = {{"pv-1", "default/data", false, true}};
    fix = [&] { world.api().volumes.clear(); };
  }
  SUBCASE("files that only its host shows") {
    world.api().add_pod("writer", "web/1", "DaemonSet").host_paths = {{"/srv/data"}};
    world.cloud.files("web/1").insert("/srv/data");
    REQUIRE(world.rerun() == "Converged");
    world.api().remove_pod("writer");
    fix = [&] { world.cloud.files("web/1").clear(); };
  }
  SUBCASE("a pod that nothing makes again") {
    world.api().add_pod("bare", "web/1");
    reason = wait_reasons::risk;
    fix = [&] { world.api().remove_pod("bare"); };
  }
  world.pass(24h);
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(wait_of(world, reason, "web/1").message == Naming{"maxNodeAge"});
  CHECK(world.did({"create"}) == Lines{"create web/2"});
  CHECK(kept(world, before) == Lines{"cp/1", "web/1"});
  CHECK_FALSE(world.api().node("web/1").unschedulable);

  fix();
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, before) == Lines{"cp/1"});
}

TEST_CASE("S45, S18: data that comes after the successor holds the node, and refuses nothing") {
  World world(web(1));
  const auto name = world.api().node("web/1").name;
  world.once_after("create", [&] {
    world.api().volumes[name] = {{"pv-1", "default/data", false, true}};
    world.store.records.clear();
  });
  world.pass(24h);
  world.rerun(1min);
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(has_wait(world, wait_reasons::local_volume, "web/1"));
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S45: a pool whose machines cannot be had any more waits, and another pool passes it") {
  const auto desired = web(1, aging(), {compute("a", 1, "withdrawn")});
  World world;
  world.use_real_servers();
  world.begin_with(desired);
  const auto before = names(world);
  world.cloud.surveyed.offers[spec_hash(compute("a", 1, "withdrawn"))].problems = {"the image is gone."};
  world.pass(24h);
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::risk, "").message == Naming{"pool a", "InvalidMachine"});
  CHECK(kept(world, before) == Lines{"a/1", "cp/1"});
}

TEST_CASE("S34: no clock but the cluster's makes a node old") {
  World world(web(1));
  SUBCASE("the runner's is ahead") { world.runner_clock.skew = 24h * 365; }
  SUBCASE("a runner's was behind when it dated the machine") {
    world.cloud.machines.at(world.api().node("web/1").name).created -= 24h * 365;
  }
  CHECK(world.rerun() == "Converged");
  CHECK(changes(world) == Lines{});
}

TEST_CASE("S4: a commit that takes maxNodeAge out keeps the old node, and removes its successor") {
  World world(web(1));
  const auto before = names(world);
  const auto name = stop_midway(world);
  CHECK(world.apply(web(1, {})) == "Converged");
  CHECK(names(world) == before);
  CHECK_FALSE(world.api().node(name).unschedulable);
}

TEST_CASE("S25: a successor that is lost is made again, and the old node stays until then") {
  World world(web(1));
  const auto name = stop_midway(world);
  const auto successor = successor_of(world.cloud.machines.at(name).identity).name;
  world.cloud.lose(successor);
  world.api().remove_pod("backup");
  world.effects.clear();
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"create web/1", "destroy web/1"});
  CHECK(world.cloud.machines.contains(successor));
}

TEST_CASE("a commit's own work comes before the replacement of old machines") {
  World world(web(1));
  world.pass(24h);
  CHECK(world.apply(web(2)) == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"create web/2", "create web/1", "destroy web/1"});
}

TEST_CASE("a cordon on another node does not hold an old node's drain") {
  World world(web(1));
  world.pass(12h);
  const auto desired = web(1, aging(), {compute("spare", 1)});
  REQUIRE(world.apply(desired) == "Converged");
  const auto before = names(world);
  world.api().edit_node("spare/1", [](Node& node) { node.unschedulable = true; });
  world.pass(12h);
  CHECK(world.rerun() == "Converged");
  CHECK(kept(world, before) == Lines{"cp/1", "spare/1"});
}

}  // namespace repool::test
