// A small random cluster with one node that leaves, as API objects. Trials can share a control plane: each
// one's pods select its own nodes.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace repool::test {

struct Trial {
  std::string name;
  std::string leaving;  // The scheduler has no use for it, so it is not among the nodes.
  std::vector<nlohmann::json> nodes;
  std::vector<nlohmann::json> volumes;
  std::vector<nlohmann::json> claims;
  std::vector<nlohmann::json> running;  // Bound to nodes that stay.
  std::vector<nlohmann::json> pending;
  std::vector<nlohmann::json> moving;  // As they come back, with no node, in the order of their eviction.
  // What the pods that need a node ask, as a share of what the open nodes have left: of CPU, memory or
  // places, whichever is scarcest.
  double load = 0;
};

inline constexpr const char* other_namespace = "other";

Trial random_trial(unsigned seed);

}  // namespace repool::test
