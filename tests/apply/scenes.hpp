// The manifests and names that these tests share.
#pragma once

#include "tests/fakes/world.hpp"

namespace repool::test {

inline Desired old_pool(int count = 3, const Policy& policy = {}) {
  return prod({compute("old", count)}, policy);
}
inline Desired new_pool(int count = 3, const Policy& policy = {}) {
  return prod({compute("new", count, "ubuntu-24.04")}, policy);
}

// Everything that takes capacity or a pod away.
inline Lines disruptions(const Timeline& timeline) {
  return timeline.did({"cordon", "evict", "power-off", "destroy", "delete-node"});
}

}  // namespace repool::test
