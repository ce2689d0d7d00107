#include "apply/drain/surge_guard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::apply {
namespace {

constexpr const char* awaits_replacement = "serves until its replacement is Ready";
// The scheduler tries again at once when another workload's pod has arrived or a victim has gone.
constexpr Duration scheduling_time = 3s;

// Whether the old pod, or its node, may itself keep the replacement from being scheduled.
bool may_block_replacement(const PodNeeds& needs) {
  return !needs.affinity.empty() || !needs.spread.empty() || diff::excludes_beyond_node(needs);
}

}  // namespace

Hold SurgeGuard::hold(const Pod& pod, const DrainTarget& target) {
  const auto* group = view_.replicas.group_of(pod);
  if (group == nullptr || group->controller == nullptr || group->controller->kind != "Deployment" ||
      !target.has_node)
    return std::nullopt;
  if (auto hold = unsettled_change(pod)) return hold;
  const auto budgets = view_.replicas.budgets_of(pod);
  auto obstacle = rules_.obstacle({pod, group->controller, budgets, &target.node, false});
  if (obstacle.empty() && !budgets.empty() && !may_open(*budgets.front(), pod, *group))
    obstacle = "its PodDisruptionBudget asks for more pods than there are";
  if (!obstacle.empty()) {
    if (!pod.surge) return std::nullopt;
    choice_.undo_surge.push_back(&pod);
    return "goes back into its ReplicaSet, since " + obstacle;
  }
  if (!pod.surge && view_.memory.surge_refused.contains(group->uid)) return std::nullopt;

  const auto update = diff::rolling_update_of(*group->controller);
  const bool opens_budget = !budgets.empty() && diff::has_none_to_spare(*budgets.front()) &&
                            group->surging + starting_[group] == 0 &&
                            guards_.is_at_full_health(*budgets.front(), pod);
  if (!opens_budget && can_spare(pod, *group, update.min_available)) return std::nullopt;
  if (auto cause = why_hopeless(pod, *group, target); !cause.empty()) {
    // A new kubelet leaves it running, which is better than having it down.
    if (target.may_keep_pods && group->unschedulable > 0 && !may_block_replacement(pod.needs)) {
      choice_.nodes[pod.node].stranded.push_back("pod " + full_name(pod));
      return "stays, since " + cause;
    }
    choice_.surge_given_up[&pod] = std::move(cause);
    return std::nullopt;
  }
  if (group->changes_at) choice_.note_change_at(*group->changes_at, view_.now);
  if (!pod.surge) return start(pod, *group, update.max_surge);
  return group->has_fault() ? fmt::format("{} ({})", awaits_replacement, why_down(*group))
                            : awaits_replacement;
}

// Whether the budget allows an eviction once the pod has a replacement. After a scale down it may not.
bool SurgeGuard::may_open(const Budget& budget, const Pod& pod, const ReplicaGroup& group) const {
  if (budget.disruptions_allowed > 0 || !group.recovered()) return true;
  if (group.size == 0) return false;
  const auto covered = std::ranges::count_if(view_.workloads.pods, [&](const Pod& other) {
    return other.phase != PodPhase::Finished && !is_leaving(other, view_.memory) && covers(budget, other);
  });
  return covered + (pod.surge ? 0 : 1) > parse_count(budget.min_available).value_or(0);
}

// The views do not show what this run has just done to the pod.
Hold SurgeGuard::unsettled_change(const Pod& pod) {
  const auto entry = view_.memory.surge_changes.find(pod.uid);
  if (entry == view_.memory.surge_changes.end()) return std::nullopt;
  const auto& change = entry->second;
  if (view_.now >= change.until || pod.surge.has_value() != change.is_undone) return std::nullopt;
  choice_.note_change_at(change.until, view_.now);
  if (!change.is_undone) ++starting_[view_.replicas.group_of(pod)];
  return change.refusal.empty() ? awaits_replacement : "stays, since it cannot be changed: " + change.refusal;
}

// Replicas that were broken before the drain may never come back, and so lower the minimum.
bool SurgeGuard::can_spare(const Pod& pod, const ReplicaGroup& group, int min_available) const {
  // Its controller is about to delete any pods above its size.
  const int left = std::min(group.available, group.size) + group.surging_ready - guards_.moving(&group) - 1;
  if (left >= min_available) return true;
  // One of those that has recovered after all is not this pod's replacement.
  return pod.surge && group.already_broken > 0 && left >= group.size - group.already_broken &&
         group.newest_available >= pod.surge->since - 1s;
}

// Why no replacement can start while the pod is there. Empty if waiting may help.
std::string SurgeGuard::why_hopeless(const Pod& pod, const ReplicaGroup& group, const DrainTarget& target) {
  if (group.refusal.starts_with("exceeded quota")) return "a ResourceQuota has no room for one more pod";
  const auto* pending = group.unschedulable_pod;
  const bool cannot_wait = pending != nullptr && (target.comes_back || may_block_replacement(pod.needs) ||
                                                  target.may_go_down(*pending, group));
  return cannot_wait && has_long_been_pending(group) ? "a replacement fits on no node" : "";
}

bool SurgeGuard::has_long_been_pending(const ReplicaGroup& group) {
  const Time moment =
      group.unschedulable_pod->ready_changed + std::min(scheduling_time, view_.policy.broken_after);
  choice_.note_change_at(moment, view_.now);
  return view_.now >= moment;
}

Hold SurgeGuard::start(const Pod& pod, const ReplicaGroup& group, int max_surge) {
  // A replica that was starting at the cordon is not broken yet.
  const bool may_recover = group.already_broken > 0 && group.just_down > 0;
  if (group.surging + starting_[&group] >= max_surge || may_recover ||
      (!group.recovered() && group.has_fault()))
    return "stays " + until_recovered(group);
  if (auto hold = guards_.replacement_refused(pod, true)) return hold;
  if (auto hold = guards_.behind_others(pod)) return hold;
  ++starting_[&group];
  choice_.surge.push_back(&pod);
  return awaits_replacement;
}

}  // namespace repool::apply
