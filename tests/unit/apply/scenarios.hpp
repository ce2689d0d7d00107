// The manifests and names that these tests share.
#pragma once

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

}  // namespace repool::test
