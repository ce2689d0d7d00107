// The random schedules again, while machines reach a `maxNodeAge` that is now and then taken out.
#include <iostream>

#include "model/identity.hpp"
#include "model/text.hpp"
#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

constexpr Duration max_age = 24h;

// It has dice of its own, and changes ages and the policy only for as long as the faults last.
class Aging {
 public:
  Aging(int seed, bool keeps_story)
      : schedule(seed, keeps_story), dice_(static_cast<std::uint64_t>(seed) << 32U) {
    auto& simulation = schedule.simulation;
    simulation.amend = [this](Desired desired) { return amended(std::move(desired)); };
    schedule.play();
    if (!is_set_ || !simulation.oracle.violations.empty()) return;
    for (const auto& [name, machine] : simulation.world.cloud.machines) {
      simulation.oracle.require(
          is_on_static_host(machine.identity) ||
              simulation.world.now() < simulation.world.api().node(name).created + max_age,
          "S25: an old machine is never replaced", name);
    }
  }

  Schedule schedule;
  int called_off = 0;  // How often the policy lost the field while a successor stood beside its old machine.

 private:
  Desired amended(Desired desired) {
    auto& simulation = schedule.simulation;
    if (simulation.disturb) {
      age_machines();
      if (dice_.one_in(is_set_ ? 5 : 2)) toggle(desired);
    }
    for (auto& cluster : desired.clusters)
      cluster.policy.max_node_age = is_set_ ? std::optional(max_age) : std::nullopt;
    return desired;
  }

  void toggle(const Desired& desired) {
    auto& simulation = schedule.simulation;
    is_set_ = !is_set_;
    simulation.tell(is_set_ ? "maxNodeAge is set" : "maxNodeAge is taken out");
    simulation.push(desired);
    const auto& machines = simulation.world.cloud.machines;
    for (const auto& entry : machines)
      called_off += !is_set_ && machines.contains(successor_of(entry.second.identity).name) ? 1 : 0;
  }

  // A day of runs would take too long, so their dates are set back.
  void age_machines() {
    auto& simulation = schedule.simulation;
    if (!simulation.has_api()) return;
    for (auto& [name, machine] : simulation.world.cloud.machines) {
      if (!simulation.world.api().has_node(name) || !dice_.one_in(3) || !aged_.insert(machine.id).second)
        continue;
      simulation.tell("comes of age: " + name);
      machine.created -= max_age;
      simulation.world.api().edit_node(name, [](Node& node) { node.created -= max_age; });
    }
  }

  Dice dice_;
  bool is_set_ = true;
  std::set<std::string> aged_;  // IDs.
};

}  // namespace

TEST_CASE(
    "S45: random schedules keep every promise while machines reach maxNodeAge, and leave none too old") {
  int successors = 0;
  int called_off = 0;
  const bool were_enough = play_seeds<Aging>([&](const Aging& aging) {
    successors += aging.schedule.simulation.oracle.successors;
    called_off += aging.called_off;
  });
  if (!were_enough) return;
  std::cout << successors << " machines got a successor, and " << called_off
            << " replacements were called off\n";
  CHECK(successors > 0);
  CHECK(called_off > 0);
}

}  // namespace repool::test
