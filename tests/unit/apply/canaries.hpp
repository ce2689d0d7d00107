// What the tests of checks, canaries and notifications share.
#pragma once

#include "apply/status/approval.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

// With the check "errors".
inline Policy checked(Policy policy = {}) {
  policy.checks = {{.name = "errors"}};
  return policy;
}

inline Policy with_canary(const CanaryPolicy& canary = {}, Policy policy = checked()) {
  policy.canary = canary;
  return policy;
}

// The aliases of the nodes on which the app has a Ready pod, once for each.
inline Lines serving_nodes(World& world, const std::string& app = "web") {
  Lines nodes;
  for (const auto& [name, pod] : world.api().pods) {
    if (pod.labels.at("app") == app && pod.ready && !pod.terminates_at) nodes.push_back(alias(pod.node));
  }
  std::ranges::sort(nodes);
  return nodes;
}

inline bool serves_on(World& world, const std::string& pool) {
  return std::ranges::any_of(serving_nodes(world),
                             [&](const std::string& node) { return node.starts_with(pool + "/"); });
}

// The check "errors" fails while "web" serves on this pool.
inline void make_bad(World& world, const std::string& pool) {
  world.api().gated.answers["errors"] = [&world, pool](const Pod&) {
    return serves_on(world, pool) ? GateAnswer{GateAnswer::Verdict::No, "too many"}
                                  : GateAnswer{GateAnswer::Verdict::Yes};
  };
}

inline Lines cordoned_nodes(World& world) {
  Lines nodes;
  for (const auto& [name, node] : world.api().current_nodes()) {
    if (node.unschedulable) nodes.push_back(alias(name));
  }
  return nodes;
}

inline const CanaryRecord& canary_of(const World& world) {
  return world.status().rollout.value().canary.value();
}

inline void approve(World& world, bool retry = false) {
  REQUIRE(std::holds_alternative<ClusterRecord>(
      apply::approve(world.status_store, {"prod", "ada", retry}, world.now())));
}

}  // namespace repool::test
