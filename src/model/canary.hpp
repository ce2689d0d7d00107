// A canary: the first compute nodes of a rollout, on which the rest waits.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace repool {

struct CanaryPolicy {
  int nodes = 1;
  Duration soak = 10min;
  Duration halt_after = 30s;  // How long a check or a workload has to have failed.
  bool needs_approval = false;
  bool operator==(const CanaryPolicy&) const = default;
};

// In their order. From any stage before Passed, a failure leads to Returning and then to Halted.
enum class CanaryStage { Draining, Soaking, AwaitingApproval, Passed, Returning, Halted };

struct CanaryNode {
  std::string name;
  bool counts = true;    // False for a node that had no pod to move, and so proves nothing.
  bool drained = false;  // Its pods serve elsewhere, and its machine is kept.
  bool operator==(const CanaryNode&) const = default;
};

struct CanaryRecord {
  CanaryStage stage = CanaryStage::Draining;
  std::vector<CanaryNode> nodes;
  // When the soak began, or the rollout halted. Like all of these times, by the cluster's clock.
  std::optional<Time> since;
  std::optional<Time> failing_since;
  std::string cause;  // Of the halt.
  std::string approved_by;
  bool operator==(const CanaryRecord&) const = default;

  bool is_halted() const { return stage >= CanaryStage::Returning; }
  bool is_under_way() const { return stage < CanaryStage::Passed; }
};

// What is being rolled out, or was last. Only a policy with checks or a canary has it recorded.
struct RolloutRecord {
  std::string target;     // A digest of what the machines are to be. Counts and labels are no part of it.
  std::string commit;     // The first that asked for this target.
  std::string base;       // The target to which a revert goes back.
  std::string abandoned;  // The target that the last revert left. Going there again is no revert.
  bool is_revert = false;
  bool finished = false;
  std::set<std::string> new_nodes;  // The compute nodes that were made for it.
  // An earlier target has halted with these changed in place, so the checks may fail until they are fixed.
  std::set<std::string> nodes_to_fix;
  std::optional<CanaryRecord> canary;  // Nothing until its first node has begun.
  bool operator==(const RolloutRecord&) const = default;
};

// What a plan says about the policy's checks and canary.
struct RolloutPlan {
  std::optional<RolloutRecord> record;  // Brought up to date with the plan's steps.
  // For people. They are empty unless a step of the plan has to pass them.
  std::vector<std::string> checks;
  std::optional<CanaryPolicy> canary;
  std::vector<std::string> first_nodes;

  bool asks_checks = false;     // A step is about to begin, and may only if the checks pass.
  bool is_moving = false;       // The step of a canary node is not done.
  bool has_more_nodes = false;  // Another node is about to join the canary.
  bool has_capacity = false;    // All wanted nodes are Ready and can run pods.
  std::string dead_node;        // A new node, or a canary node that was changed in place.
  // While the rollout is halted: the old nodes that take pods again, and the new ones that can give theirs
  // up.
  std::set<std::string> reopened;
  std::set<std::string> returning;
};

}  // namespace repool
