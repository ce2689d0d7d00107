#include <iostream>

#include "model/text.hpp"
#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int usual_seeds = 25;
#else
constexpr int usual_seeds = 2000;
#endif
// So many schedules meet even the rarest kind of event.
constexpr int seeds_for_all_kinds = 2000;

std::string story_of(int seed) {
  Schedule again(seed, true);
  again.play();
  return again.simulation.story();
}

}  // namespace

TEST_CASE("random schedules keep every promise after every call, and converge once the faults stop") {
  const int first = seed_setting("REPOOL_FIRST_SEED", 1);
  const int seeds = seed_setting("REPOOL_SEEDS", usual_seeds);
  const int most_failures = seed_setting("REPOOL_MOST_FAILURES", 1);
  std::map<std::string, int> counts;
  int failures = 0;
  for (int seed = first; seed < first + seeds; ++seed) {
    Schedule schedule(seed, false);
    schedule.play();
    for (const auto& kind : schedule.happened) ++counts[kind];
    const auto& violations = schedule.simulation.oracle.violations;
    if (seeds == 1 || (!violations.empty() && failures == 0)) std::cout << story_of(seed);
    if (violations.empty()) continue;
    FAIL_CHECK("seed " << seed << " breaks " << violations.front() << "\nmake simulate FIRST=" << seed
                       << " SEEDS=1");
    if (++failures == most_failures) return;
  }
  if (seeds < seeds_for_all_kinds) return;
  std::cout << "Of the schedules " << first << " to " << first + seeds - 1 << ", so many had:\n";
  for (const auto& kind : Schedule::kinds()) {
    std::cout << counts[kind] << "\t" << kind << "\n";
    CHECK_MESSAGE(counts[kind] > 0, kind);
  }
}

TEST_CASE("rare schedules beyond the usual seeds keep every promise") {
  // Each with a line of its story, so that a change to the generator cannot leave it testing nothing.
  const std::map<int, std::string> rare{
      {6139, "person: reverts a bad pool"},  // A gate waits for a pod that needs its old host back.
      {7673, "upgraded the etcd member"},    // A surplus member lacks the patch, and a reboot has begun.
      {8905,
       "nodes fail together"},  // A moved pod ends on another node than the unreachable one that it left.
      {17844, "counts in the topology spread"}};  // A later pool's old node keeps a replica Pending.
  for (const auto& entry : rare) {
    CAPTURE(entry.first);
    Schedule schedule(entry.first, true);
    schedule.play();
    CHECK(schedule.simulation.oracle.violations.empty());
    CHECK(schedule.simulation.story().find(entry.second) != std::string::npos);
  }
}

TEST_CASE("a seed tells the same story each time, also with a second reconciler in it") {
  int seed = 1;
  while (story_of(seed).find("second reconciler") == std::string::npos) ++seed;
  const auto story = story_of(seed);
  CHECK(story == story_of(seed));
  CHECK(story != story_of(seed + 1));
}

}  // namespace repool::test
