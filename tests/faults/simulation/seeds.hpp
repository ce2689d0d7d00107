// The loop over the seeds of a variant of the random schedules.
#pragma once

#include <cstdlib>
#include <iostream>

#include "model/text.hpp"
#include "tests/faults/simulation/schedule.hpp"

namespace repool::test {

inline int seed_setting(const char* variable, int fallback) {
  const char* text = std::getenv(variable);
  const auto number = text == nullptr ? fallback : parse_count(text);
  REQUIRE_MESSAGE(number > 0, variable << std::string(" has to be a whole number from 1"));
  return *number;
}

// A `Variant` plays its `schedule` when it is made from a seed and whether to keep the story. `count` sees
// each. Returns whether there were enough of them to meet the variant's rare events.
template <typename Variant>
bool play_seeds(const auto& count) {
  constexpr int enough = 400;
#ifdef __SANITIZE_ADDRESS__
  constexpr int usual = 8;
#else
  constexpr int usual = enough;
#endif
  const int first = seed_setting("REPOOL_FIRST_SEED", 1);
  const int seeds = seed_setting("REPOOL_SEEDS", usual);
  const int most_failures = seed_setting("REPOOL_MOST_FAILURES", 20);
  int failures = 0;
  for (int seed = first; seed < first + seeds && failures < most_failures; ++seed) {
    const Variant variant(seed, false);
    count(variant);
    const auto& violations = variant.schedule.simulation.oracle.violations;
    if (violations.empty()) continue;
    if (failures++ == 0) std::cout << Variant(seed, true).schedule.simulation.story();
    FAIL_CHECK("seed " << seed << " breaks " << violations.front());
  }
  return seeds >= enough;
}

}  // namespace repool::test
