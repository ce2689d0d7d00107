// The random schedules again, under a policy that is now and then suspended, or whose windows close.
#include <iostream>
#include <utility>

#include "model/text.hpp"
#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

// It has dice of its own, and amends the policy only for as long as the faults last.
class Calendar {
 public:
  Calendar(int seed, bool keeps_story)
      : schedule(seed, keeps_story), dice_(~static_cast<std::uint64_t>(seed)) {
    schedule.simulation.amend = [this](Desired desired) { return amended(std::move(desired)); };
    schedule.play();
  }

  Schedule schedule;

 private:
  Desired amended(Desired desired) {
    auto& simulation = schedule.simulation;
    const auto rules = !simulation.disturb ? DestroyRules() : dice_.one_in(2) ? rules_ : new_rules();
    if (rules != std::exchange(rules_, rules)) simulation.push(desired);
    for (auto& cluster : desired.clusters) {
      cluster.policy.suspended = rules.suspended;
      cluster.policy.windows = rules.windows;
    }
    desired.destroy_rules["infra"] = rules;
    return desired;
  }

  DestroyRules new_rules() {
    auto& simulation = schedule.simulation;
    if (dice_.one_in(4)) {
      simulation.tell("suspend");
      return {.suspended = true};
    }
    const Duration today = simulation.world.now().time_since_epoch() % 24h;
    const auto minute = std::chrono::floor<std::chrono::minutes>(today);
    const Duration left = dice_.up_to(8s) - 1s;
    simulation.tell("a window closes in " + std::to_string(left.count()) + " ms");
    return {.windows = {{.start = minute, .length = std::max(today - minute + left, 1ms)},
                        {.start = minute + 1min * dice_.between(1, 2), .length = 10s}}};
  }

  Dice dice_;
  DestroyRules rules_;
};

}  // namespace

TEST_CASE("S31, S32: random schedules keep every promise while windows close and the policy is suspended") {
  int overruns = 0;
  int pauses = 0;
  const bool were_enough = play_seeds<Calendar>([&](const Calendar& calendar) {
    overruns += calendar.schedule.simulation.oracle.overruns;
    pauses += calendar.schedule.simulation.oracle.pauses;
  });
  if (!were_enough) return;
  std::cout << overruns << " steps ended a node's turn after its window, and " << pauses
            << " drains were paused\n";
  CHECK(overruns > 0);
  CHECK(pauses > 0);
}

}  // namespace repool::test
