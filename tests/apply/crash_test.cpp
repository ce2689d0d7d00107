#include <algorithm>

#include "tests/apply/scenes.hpp"

namespace repool::test {
namespace {

struct Scenario {
  std::optional<Desired> first;
  Desired second;
  Lines machines_after;
  std::function<void(World&)> prepare = [](World&) {};
};

enum class Fault { KillBefore, KillAfter, LostReply };

// Returns false if the run makes fewer calls than that.
bool survive_fault(const Scenario& scenario, Fault fault, int call_number) {
  const auto owner = scenario.first ? std::make_unique<World>(*scenario.first) : std::make_unique<World>();
  World& world = *owner;
  world.cloud.boot_time = 1s;
  scenario.prepare(world);
  std::string struck;
  (fault == Fault::KillBefore ? world.before_call : world.after_call) = [&](const std::string& call) {
    if (--call_number != 0) return;
    struck = call;
    if (fault == Fault::LostReply) throw Unavailable("the reply is lost");
    world.killed = true;
  };
  try {
    world.apply(scenario.second);
  } catch (const Killed&) {
    world.killed = false;
  }
  if (struck.empty()) return false;

  INFO("fault ", static_cast<int>(fault), " at '", struck, "' gave ", world.effects);
  CHECK(world.rerun() == (scenario.machines_after.empty() ? "gone" : "Converged"));
  CHECK(world.cloud.aliases() == scenario.machines_after);
  auto made = world.did({"create", "initialise"});
  std::ranges::sort(made);
  CHECK(std::ranges::adjacent_find(made) == made.end());
  CHECK(world.violations == Lines{});
  if (scenario.machines_after.empty()) return true;
  CHECK(world.api().nodes().size() == scenario.machines_after.size());
  for (const auto& [app, lowest] : world.api().lowest_available) CHECK(lowest >= 2);
  return true;
}

void survive_every_fault(const Scenario& scenario) {
  for (const auto fault : {Fault::KillBefore, Fault::KillAfter, Fault::LostReply}) {
    int call_number = 1;
    while (survive_fault(scenario, fault, call_number)) ++call_number;
    CHECK(call_number > 20);
  }
}

}  // namespace

TEST_CASE(
    "S25: killed at any call, or with any reply lost, the next run converges with no duplicate and no "
    "orphan") {
  SUBCASE("creating") { survive_every_fault({std::nullopt, old_pool(2), {"cp/1", "old/1", "old/2"}}); }
  SUBCASE("replacing") {
    survive_every_fault(
        {old_pool(2), new_pool(1), {"cp/1", "new/1"}, [](World& world) {
           world.api().add_app(
               {.name = "db", .kind = "StatefulSet", .replicas = 3, .start_time = 1s, .stop_time = 1s});
         }});
  }
  SUBCASE("repairing") {
    survive_every_fault({old_pool(1), old_pool(1), {"cp/1", "old/1"}, [](World& world) {
                           world.api().set_readiness("old/1", Readiness::NotReady);
                           world.pass(10min);
                         }});
  }
  SUBCASE("destroying") {
    survive_every_fault({prod({control("cp", 3), compute("web", 1)}), no_clusters({"prod"}), {}});
  }
}

TEST_CASE("S25: a machine is on record before it is made") {
  World world(old_pool(1));
  world.before_call = [&](const std::string& call) { world.killed = call == "create new/1"; };
  CHECK_THROWS_AS(world.apply(new_pool(1)), Killed);
  CHECK(alias(world.status().nodes.at(1).identity.name) == "new/1");
  CHECK_FALSE(world.status().nodes.at(1).exists);
}

TEST_CASE("S25: a destruction that has cost the cluster its API is still finished") {
  World world(prod({control("cp", 3)}));
  world.before_call = [&](const std::string& call) { world.killed = call == "destroy cp/1"; };
  CHECK_THROWS_AS(world.apply(no_clusters({"prod"})), Killed);
  world.killed = false;
  world.before_call = [](const std::string& call) {
    if (call == "nodes") throw Unavailable("etcd has no quorum");
  };
  CHECK(world.rerun() == "gone");
  CHECK(world.cloud.aliases() == Lines{});
}

}  // namespace repool::test
