// The manifests and names that these tests share.
#pragma once

#include <algorithm>
#include <optional>

#include "model/text.hpp"
#include "tests/support/fakes/each_naming.hpp"
#include "tests/support/fakes/world.hpp"

namespace repool::test {

inline Desired old_pool(int count = 3, const Policy& policy = {}) {
  return prod({compute("old", count)}, policy);
}
inline Desired new_pool(int count = 3, const Policy& policy = {}) {
  return prod({compute("new", count, "ubuntu-24.04")}, policy);
}

// The compute pools "a" and "b", from this template revision.
inline Desired revision(const std::string& name, int count) {
  auto desired = prod({compute("a", count), compute("b", count)});
  desired.clusters[0].pools[1].template_revision = desired.clusters[0].pools[2].template_revision = name;
  return desired;
}

// Gets a rollout past its preflight, to the guards of the drain itself.
inline Policy forced(Policy policy = {}) {
  policy.force = true;
  return policy;
}

// Every effect but status commits.
inline Lines changes(const Timeline& timeline) {
  auto effects = timeline.effects;
  std::erase_if(effects, [](const std::string& effect) { return effect.starts_with("record "); });
  return effects;
}

// Everything that takes capacity or a pod away.
inline Lines disruptions(const Timeline& timeline) {
  return timeline.did({"cordon", "evict", "power-off", "destroy", "delete-node"});
}

// The recorded waits with this reason. `node` is an alias, or "" for the whole cluster; with none, any
// counts.
inline std::vector<Wait> waits_of(const World& world, std::string_view reason,
                                  const std::optional<std::string>& node = {}) {
  auto waits = world.status().waits;
  std::erase_if(
      waits, [&](const Wait& wait) { return wait.reason != reason || (node && alias(wait.node) != *node); });
  return waits;
}

// The only one; the test fails unless there is exactly one.
inline Wait wait_of(const World& world, std::string_view reason,
                    const std::optional<std::string>& node = {}) {
  const auto found = waits_of(world, reason, node);
  INFO("looking for ", std::string(reason), " of ", node.value_or("any node"), " in\n", world.waits());
  REQUIRE(found.size() == 1);
  return found.front();
}

inline bool has_wait(const World& world, std::string_view reason, const std::string& node) {
  return !waits_of(world, reason, node).empty();
}

// How many lines of the log have all of these names.
inline std::ptrdiff_t times_logged(const World& world, const Naming& names) {
  return std::ranges::count_if(split(world.log, '\n'),
                               [&](const std::string& line) { return line == names; });
}

}  // namespace repool::test
