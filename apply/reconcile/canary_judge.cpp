#include "apply/reconcile/canary_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apply/reconcile/check_runner.hpp"

namespace repool::apply {
namespace {

struct MovedWorkloads {
  std::string failure;
  std::optional<Wait> wait;
};

// A pod that is only starting, as in a release or after scaling, is no failure.
bool has_failed(const Pod& pod, const DrainPolicy& policy, Time now) {
  if (pod.ready || pod.terminates_at || pod.phase == PodPhase::Finished) return false;
  if (pod.unschedulable) return now >= pod.ready_changed + policy.broken_after;
  return !pod.fault.empty() || (!pod.never_ready && !pod.node.empty());
}

MovedWorkloads look_at_moved(const CanaryEvidence& evidence, Cluster& api, DrainMemory& memory) {
  MovedWorkloads result;
  if (memory.moved.empty()) return result;
  const auto workloads = api.workloads();
  const Replicas replicas(workloads, evidence.seen.nodes, memory, evidence.policy.drain, api.now());
  const std::set<std::string_view> moved(memory.moved.begin(), memory.moved.end());
  std::set<std::string_view> old_nodes;
  for (const auto& step : evidence.plan.steps) {
    if (is_disruption(step) || drains_node(step)) old_nodes.insert(step.node.name);
  }
  for (const auto& pod : workloads.pods) {
    const auto* group = pod.ready ? nullptr : replicas.group_of(pod);
    if (group == nullptr || !moved.contains(group->uid) || group->down() == 0) continue;
    if (old_nodes.contains(pod.node)) continue;
    if (!result.wait)
      result.wait = Wait{"", wait_reasons::recovering, "the canary waits " + until_recovered(*group)};
    if (result.failure.empty() && has_failed(pod, evidence.policy.drain, api.now()))
      result.failure = fmt::format("{} is down: {}", group->name, why_down(pod));
  }
  return result;
}

std::string failed_check(const ClusterObservation& seen) {
  if (!seen.checks) return "";
  for (const auto& [name, answer] : *seen.checks) {
    if (answer.verdict == GateAnswer::Verdict::No)
      return fmt::format("check {} fails: {}", name, answer.text);
  }
  return "";
}

std::string failed_node(const CanaryEvidence& evidence, const CanaryRecord& canary) {
  const auto& rollout = evidence.plan.rollout;
  if (!rollout.dead_node.empty()) return fmt::format("node {} is dead", rollout.dead_node);
  for (const auto* waits : {&evidence.plan.waits, evidence.step_waits}) {
    if (waits == nullptr) continue;
    for (const auto& wait : *waits) {
      if (is_workload_failure(wait) && (rollout.record->new_nodes.contains(wait.node) ||
                                        std::ranges::count(canary.nodes, wait.node, &CanaryNode::name) > 0))
        return wait.message;
    }
  }
  return "";
}

// For a canary that shows no failure.
void take_next_stage(const CanaryEvidence& evidence, bool is_fine, Time now, CanaryRecord& canary) {
  const auto& rollout = evidence.plan.rollout;
  if (rollout.is_moving || !rollout.has_capacity) return;
  if (canary.stage == CanaryStage::Draining) {
    if (!rollout.has_more_nodes) canary.stage = CanaryStage::Soaking;
  } else if (!canary.since) {
    // The monitoring may have moved too, and a soak that it does not see shows nothing.
    if (is_fine) canary.since = now;
  } else if (is_fine && evidence.seen.at >= *canary.since + rollout.canary->soak) {
    const bool awaits_person = rollout.canary->needs_approval && canary.approved_by.empty() &&
                               std::ranges::any_of(evidence.plan.steps, is_disruption);
    canary.stage = awaits_person ? CanaryStage::AwaitingApproval : CanaryStage::Passed;
  }
}

}  // namespace

std::optional<Wait> judge_canary(const CanaryEvidence& evidence, Cluster& api, DrainMemory& memory,
                                 CanaryRecord& canary) {
  const auto& rollout = evidence.plan.rollout;
  // The status has whole seconds.
  const Time now = std::chrono::floor<std::chrono::seconds>(evidence.seen.at);
  // While pods move, a check or a workload may show no more than that they do.
  const auto moved = rollout.is_moving ? MovedWorkloads() : look_at_moved(evidence, api, memory);
  auto failure = failed_node(evidence, canary);
  if (failure.empty()) failure = moved.failure;
  if (failure.empty() && !rollout.is_moving) failure = failed_check(evidence.seen);

  if (!failure.empty()) {
    if (!canary.failing_since) canary.failing_since = now;
    if (now >= *canary.failing_since + rollout.canary->halt_after)
      canary = {.stage = CanaryStage::Returning, .nodes = canary.nodes, .since = now, .cause = failure};
    return moved.wait;
  }
  const auto& checks = evidence.seen.checks;
  const bool is_fine = !moved.wait && (checks ? all_pass(*checks) : !rollout.asks_checks);
  // A pod that keeps crashing, or a check that fails and gives errors by turns, has not recovered.
  if (canary.failing_since && (rollout.is_moving ? evidence.step_waits != nullptr : is_fine)) {
    canary.failing_since.reset();
    // Or a pool that fails on and off would pass.
    if (canary.stage == CanaryStage::Soaking) canary.since.reset();
  }
  take_next_stage(evidence, is_fine, now, canary);
  return moved.wait;
}

}  // namespace repool::apply
