#include "apply/reconcile/surge_cleanup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/drain/surge.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::apply {
namespace {

bool is_being_drained(const std::string& node, const ClusterPlan& plan) {
  if (plan.rollout.returning.contains(node) && !plan.schedule.suspended) return true;
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    const auto* remove = step.as<RemoveNode>();
    return step.node.name == node && !step.hold &&
           (remove != nullptr ? !remove->only_broken_pods : maintenance_of(step).any());
  });
}

// `repool drain` may be at work there.
bool is_in_manual_drain(const Pod& pod, const std::vector<Node>& nodes) {
  const auto node = std::ranges::find(nodes, pod.node, &Node::name);
  return pod.surge->manual && node != nodes.end() && node->unschedulable && !is_locked(*node);
}

}  // namespace

void SurgeCleanup::observe(Cluster* api, const std::vector<Node>& nodes, const ClusterPlan& plan,
                           bool is_applied) {
  due_.clear();
  failed_.clear();
  wait_.reset();
  // A pod surges only on a node that has a drain's marks, and goes back before those do. So an idle run reads
  // no pod.
  const bool may_be_any = std::ranges::any_of(nodes, diff::removal_has_begun) || !memory_.moved.empty() ||
                          !memory_.surge_changes.empty();
  if (api == nullptr || !may_be_any || (memory_.surge_changes.empty() && !api->has_surging_pod())) return;
  const auto workloads = api->workloads();
  const Time now = api->now();
  std::optional<Replicas> replicas;
  for (auto& pod : surging_pods(workloads, memory_, now)) {
    if (is_being_undone(pod, memory_, now)) {
      const auto& refusal = memory_.surge_changes.at(pod.uid).refusal;
      if (refusal.empty()) continue;
      wait_ = Wait{"", wait_reasons::replacement_refused,
                   fmt::format("pod {} cannot be put back into its ReplicaSet: {}", full_name(pod), refusal)};
    } else if (is_applied && is_being_drained(pod.node, plan)) {
      if (!replicas) replicas.emplace(workloads, nodes, memory_, policy_, now);
      if (has_failed(pod, *replicas, policy_, now)) failed_.push_back(std::move(pod));
    } else if (!is_in_manual_drain(pod, nodes)) {
      due_.push_back(std::move(pod));
    }
  }
}

void SurgeCleanup::include_failed() {
  std::ranges::move(failed_, std::back_inserter(due_));
  failed_.clear();
}

void SurgeCleanup::undo(Pass& pass) {
  std::mutex mutex;
  Tasks tasks;
  for (const auto& pod : due_) tasks.emplace_back([&] { undo_surge(pass, pod, memory_, mutex); });
  pass.change(tasks);
  due_.clear();
}

}  // namespace repool::apply
