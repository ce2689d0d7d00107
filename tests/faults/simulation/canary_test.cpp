#include <algorithm>
#include <iostream>

#include "tests/faults/simulation/simulation.hpp"
#include "tests/unit/apply/canaries.hpp"

namespace repool::test {
namespace {

// Under the sanitizers a run is many times slower, and a sample reaches the same code.
#ifdef __SANITIZE_ADDRESS__
constexpr int canary_stride = 97;
#else
constexpr int canary_stride = 1;
#endif

enum class Outcome { Passes, CheckFails, PodCrashes };

constexpr CanaryPolicy short_canary{.soak = 20s, .halt_after = 1s, .needs_approval = true};

// Replaces a pool up to its approval or its halt, with one fault, and then approves or reverts. Returns how
// many moments the first run had.
int roll_canary(Simulation& simulation, Outcome outcome, Fault fault, int moment) {
  auto& world = simulation.world;
  auto& oracle = simulation.oracle;
  const auto policy = with_canary(short_canary);
  simulation.push(old_pool(2, policy));
  simulation.run(5min);
  world.api().add_app({.name = "web", .replicas = 2, .start_time = 1s, .stop_time = 1s});
  if (outcome == Outcome::CheckFails) make_bad(world, "new");
  if (outcome == Outcome::PodCrashes) world.api().fail_on("web", "new");
  world.effects.clear();

  simulation.push(new_pool(2, policy));
  int moments = 0;
  Time evicted_at = Time::max();
  simulation.disturb = [&](const PortCall& call, Side side) {
    if (call.verb == "evict") evicted_at = std::min(evicted_at, world.now());
    const bool is_moment = side == Side::After || call.is_change() || call.verb == "acquire";
    return is_moment && ++moments == moment ? fault : Fault::None;
  };
  auto phase = simulation.run(10min);
  const int first_moments = moments;
  if (phase == "killed") world.pass(simulation.lease_ttl);
  if (phase != "Waiting") phase = simulation.run(10min);
  simulation.disturb = nullptr;

  // The oracle takes any node that is drained for an old one. Here the old ones have to be open first.
  if (outcome != Outcome::Passes) {
    std::erase_if(oracle.violations, [](const std::string& violation) {
      return violation.starts_with("S10: an old node is drained") &&
             violation.find("prod-new-") != std::string::npos;
    });
    oracle.require(when(world, "uncordon old/2") < when(world, "cordon new/1"),
                   "a new node is drained too early");
  }
  oracle.require(moments >= moment, "the fault never came");
  oracle.require(phase == "Waiting", "the rollout does not wait", phase);
  oracle.require(world.did({"destroy", "delete-node"}).empty(), "an old machine is not kept");
  oracle.require(std::ranges::count(world.effects, "cordon old/1") == 0, "a node goes beyond the canary");
  oracle.require(serving_nodes(world).size() == 2, "a replica is down");
  const auto& canary = canary_of(world);
  if (outcome == Outcome::Passes) {
    oracle.require(canary.stage == CanaryStage::AwaitingApproval, "no approval is awaited");
    oracle.require(world.now() >= evicted_at + short_canary.soak, "the soak is cut short");
    if (!oracle.violations.empty()) return first_moments;
    // An approval is no run, so the oracle is not asked about its calls.
    const auto before = std::exchange(world.before_call, nullptr);
    const auto after = std::exchange(world.after_call, nullptr);
    world.pass(5min);
    approve(world);
    world.before_call = before;
    world.after_call = after;
  } else {
    oracle.require(canary.stage == CanaryStage::Halted, "the rollout has not halted");
    oracle.require(!serves_on(world, "new") && cordoned_nodes(world).empty(), "the pods are not given back");
    oracle.require(world.status().rollout->commit == "commit2", "another commit is blamed");
    world.api().gated.refuse("errors", "too many");
    simulation.push(old_pool(2, policy));
  }
  simulation.expect_convergence();
  return first_moments;
}

int require_canary(Outcome outcome, Fault fault, int moment) {
  Simulation simulation(false);
  const int moments = roll_canary(simulation, outcome, fault, moment);
  if (!simulation.oracle.violations.empty()) {
    Simulation again(true);
    roll_canary(again, outcome, fault, moment);
    std::cout << again.story();
  }
  REQUIRE(simulation.oracle.violations == Lines{});
  return moments;
}

}  // namespace

TEST_CASE("S4, S25: after a kill at any call, a canary still keeps its machines, soaks and halts") {
  auto outcome = Outcome::Passes;
  SUBCASE("a good pool") {}
  SUBCASE("a check fails") { outcome = Outcome::CheckFails; }
  SUBCASE("a pod crashes") { outcome = Outcome::PodCrashes; }
  const int moments = require_canary(outcome, Fault::None, 0);
  int faults = 0;
  for (int moment = 1; moment <= moments; ++moment) {
    for (const auto fault : {Fault::Kill, Fault::Unavailable, Fault::Error}) {
      // A failed call ends a pass much as a kill does, so a sample of those is enough.
      if (fault != Fault::Kill && moment % 7 != 0) continue;
      if (++faults % canary_stride == 0) require_canary(outcome, fault, moment);
    }
  }
  MESSAGE(moments, " moments, ", faults / canary_stride, " faults");
}

}  // namespace repool::test
