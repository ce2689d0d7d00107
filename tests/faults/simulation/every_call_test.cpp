#include <algorithm>
#include <iostream>

#include "tests/faults/simulation/volume_scenes.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

// Under the sanitizers a run is many times slower, and a sample reaches the same code.
#ifdef __SANITIZE_ADDRESS__
constexpr int fault_stride = 97;
#else
constexpr int fault_stride = 1;
#endif

struct Scenario {
  std::optional<Desired> first;
  Desired second;
  std::function<void(Simulation&)> prepare = [](Simulation&) {};
  bool real_servers = false;
  std::function<void(Simulation&)> check = [](Simulation&) {};
  // Leaves out the reads that are not about volumes, which the other scenarios cover.
  bool skips_routine_reads = false;
};

void set_up(Simulation& simulation, const Scenario& scenario) {
  simulation.real_servers = scenario.real_servers;
  if (scenario.real_servers) simulation.world.cloud.silent_for = 1s;
  if (scenario.first) {
    simulation.push(*scenario.first);
    simulation.run(5min);
  }
  scenario.prepare(simulation);
  simulation.push(scenario.second);
}

// A change has a moment on either side of its effect. A read has no effect, and so one moment.
// Returns how many moments the first run had.
int survive(Simulation& simulation, const Scenario& scenario, Fault fault, int moment) {
  set_up(simulation, scenario);
  const auto before = simulation.world.did({"create", "initialise"}).size();
  int moments = 0;
  simulation.disturb = [&](const PortCall& call, Side side) {
    if (scenario.skips_routine_reads && !call.is_change() &&
        !call.is({"read-volume", "read-pods", "read-moves", "read-volumes"}))
      return Fault::None;
    const bool is_moment = side == Side::After || call.is_change() || call.verb == "acquire";
    return is_moment && ++moments == moment ? fault : Fault::None;
  };
  auto phase = simulation.run(20min);
  simulation.disturb = nullptr;
  if (phase == "killed") simulation.world.pass(simulation.lease_ttl);
  if (phase == "killed" || phase == "threw" || phase == "Failed") phase = simulation.run(20min);
  simulation.check_ending(phase);
  scenario.check(simulation);

  auto made = simulation.world.did({"create", "initialise"});
  made.erase(made.begin(), made.begin() + static_cast<std::ptrdiff_t>(before));
  std::ranges::sort(made);
  simulation.oracle.require(std::ranges::adjacent_find(made) == made.end(), "S25: a machine is made again");
  simulation.oracle.require(moments >= moment, "the fault never came");
  return moments;
}

int require_survival(const Scenario& scenario, Fault fault, int moment) {
  Simulation simulation(false);
  const int moments = survive(simulation, scenario, fault, moment);
  if (!simulation.oracle.violations.empty()) {
    Simulation again(true);
    survive(again, scenario, fault, moment);
    std::cout << again.story();
  }
  REQUIRE(simulation.oracle.violations == Lines{});
  return moments;
}

void survive_every_fault(const Scenario& scenario) {
  const int moments = require_survival(scenario, Fault::None, 0);
  CHECK(moments > 20);
  int faults = 0;
  for (int moment = 1; moment <= moments; ++moment) {
    for (const auto fault : {Fault::Kill, Fault::Unavailable, Fault::Error}) {
      if (++faults % fault_stride == 0) require_survival(scenario, fault, moment);
    }
  }
  MESSAGE(moments, " moments, ", faults / fault_stride, " faults");
}

std::function<void(Simulation&)> with_database(int replicas, const Lines& nodes = {}, bool local = false) {
  return [=](Simulation& simulation) {
    simulation.world.api().add_app({.name = "db",
                                    .kind = "StatefulSet",
                                    .replicas = replicas,
                                    .start_time = 1s,
                                    .stop_time = 1s,
                                    .first_nodes = nodes,
                                    .local_data = local});
  };
}

}  // namespace

TEST_CASE("S25: after a kill or a failure on either side of any call, the next run converges") {
  const Policy gated{.gates = {gate_on("db")}};
  SUBCASE("creating") { survive_every_fault({std::nullopt, old_pool(2)}); }
  SUBCASE("replacing") { survive_every_fault({old_pool(2), new_pool(1), with_database(2)}); }
  SUBCASE("surging, pulling images and leaving a load balancer") {
    survive_every_fault({old_pool(1), new_pool(1, {.drain = {.load_balancer_delay = 1s}}),
                         [](Simulation& simulation) {
                           with_database(1)(simulation);
                           auto& api = simulation.world.api();
                           api.add_app(
                               {.name = "web", .start_time = 1s, .stop_time = 1s, .max_surge = "25%"});
                           api.services = {{"default", "web", std::nullopt, true}};
                           api.pull_time = 1s;
                         },
                         true});
  }
  SUBCASE("through a gate") { survive_every_fault({old_pool(1), new_pool(1, gated), with_database(2)}); }
  SUBCASE("undoing a gate's start") {
    survive_every_fault({old_pool(1), old_pool(1), [&](Simulation& simulation) {
                           with_database(1)(simulation);
                           simulation.refusing_steps = {"until"};
                           simulation.push(new_pool(1, gated));
                           simulation.run(3s);
                         }});
  }
  SUBCASE("repairing") {
    survive_every_fault({old_pool(1), old_pool(1), [](Simulation& simulation) {
                           simulation.world.cloud.cut_power("old/1");
                           simulation.world.pass(11min);
                         }});
  }
  SUBCASE("restarting a kubelet") {
    survive_every_fault({old_pool(1), old_pool(1), [](Simulation& simulation) {
                           simulation.world.cloud.stop_kubelet("old/1");
                           simulation.world.pass(11min);
                         }});
  }
  SUBCASE("repairing two nodes, one after the other") {
    const auto desired = old_pool(5, {.min_ready = 0s, .dead_after = 1s});
    survive_every_fault({desired, desired, [](Simulation& simulation) {
                           for (const char* node : {"old/1", "old/2"}) simulation.world.cloud.cut_power(node);
                           simulation.world.pass(1min);
                         }});
  }
  SUBCASE("replacing the control plane") {
    survive_every_fault({prod({control("a", 1)}), prod({control("b", 1)})});
  }
  SUBCASE("upgrading in place") {
    const std::vector pools{hosts("cp", {"h1", "h2"}, Role::Control)};
    survive_every_fault({at(older, pools), at(newer, pools), with_database(2, {}, true)});
  }
  SUBCASE("upgrading a cloud's servers, which replaces the compute nodes") {
    const std::vector pools{compute("web", 1)};
    survive_every_fault({.first = at(older, pools), .second = at(newer, pools), .real_servers = true});
  }
  SUBCASE("destroying a cloud's servers") {
    survive_every_fault({.first = old_pool(1), .second = no_clusters({"prod"}), .real_servers = true});
  }
  SUBCASE("destroying") {
    survive_every_fault({prod({control("cp", 3), compute("web", 1)}), no_clusters({"prod"})});
  }
}

TEST_CASE("S40: after a kill or a failure at any call of a volume's move, one good volume is bound") {
  const auto with_volumes = [](int replicas) {
    return [=](Simulation& simulation) { add_database(simulation, replicas, {"data", "log"}); };
  };
  SUBCASE("moving") {
    survive_every_fault({.first = old_pool(1),
                         .second = new_pool(1, moving()),
                         .prepare = with_volumes(1),
                         .check = check_volumes,
                         .skips_routine_reads = true});
  }
  SUBCASE("recreating") {
    survive_every_fault({.first = old_pool(1),
                         .second = new_pool(1, recreating()),
                         .prepare = with_volumes(2),
                         .check = check_volumes,
                         .skips_routine_reads = true});
  }
  SUBCASE("undoing a last copy") {
    const auto prepare = [&](Simulation& simulation) {
      with_volumes(1)(simulation);
      simulation.push(new_pool(1, moving()));
      run_until_killed_after(simulation, "copy-last");
    };
    survive_every_fault({.first = old_pool(1),
                         .second = old_pool(1, moving()),
                         .prepare = prepare,
                         .check = check_volumes,
                         .skips_routine_reads = true});
  }
}

}  // namespace repool::test
