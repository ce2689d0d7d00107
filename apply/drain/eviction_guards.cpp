#include "apply/drain/eviction_guards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/scheduling/blocking_nodes.hpp"
#include "model/text.hpp"

namespace repool::apply {

EvictionGuards::EvictionGuards(const std::vector<DrainTarget>& targets, const DrainView& view,
                               EvictionChoice& choice)
    : view_(view), choice_(choice), related_(view.workloads, view.replicas, view.memory) {
  for (const auto& target : targets) {
    std::ranges::copy_if(view.replicas.groups_drained_from(target.node), std::back_inserter(unrecovered_),
                         [](const ReplicaGroup* group) { return !group->recovered(); });
  }
  for (const auto& [pod, backend] : view_.backends) {
    const auto* group = view.replicas.group_of(*pod);
    // One that fits nowhere may be waiting for these very drains.
    if (group != nullptr && group->has_lost_any() && group->unschedulable == 0) moving_backend_ = pod;
  }
}

Hold EvictionGuards::take_turn(const Pod& pod, const DrainTarget& target, const Budget* budget) {
  const auto* group = view_.replicas.group_of(pod);
  // Its budget counts a pod as soon as that is Ready.
  if (budget != nullptr && group != nullptr && group->settling > 0 &&
      spent_[budget] + group->settling >= budget->disruptions_allowed) {
    note_stranded(pod, *group);
    return "stays " + until_recovered(*group);
  }
  // A budget on some of the replicas, such as the primary, knows nothing of the others.
  const bool is_paced = budget == nullptr || (group != nullptr && budget->expected_pods > 0 &&
                                              budget->expected_pods < group->size);
  auto hold = is_paced ? pace(pod, target) : std::nullopt;
  if (!hold && budget != nullptr) {
    hold = spend(*budget);
    if (hold && is_worth_asking(*budget, pod)) hold.reset();
  }
  if (!hold) note_moving(pod);
  return hold;
}

Hold EvictionGuards::take_last_turn(const Pod& pod, const Budget* budget) {
  if (auto hold = replacement_refused(pod)) return hold;
  if (budget != nullptr) return spend(*budget);
  const auto* group = view_.replicas.group_of(pod);
  if (group == nullptr || group->size == 1 || group->nodes.size() > 1) return std::nullopt;
  return "stays, since no replica on another node is Ready";
}

void EvictionGuards::note_moving(const Pod& pod) {
  if (const auto* group = view_.replicas.group_of(pod)) ++moving_[group];
  if (is_webhook_backend(pod)) moving_backend_ = &pod;
}

bool EvictionGuards::is_at_full_health(const Budget& budget, const Pod& pod) const {
  const auto* group = view_.replicas.group_of(pod);
  if (budget.disruptions_allowed > 0 || (group != nullptr && group->down() > 0)) return false;
  int healthy = 0;
  for (const auto& other : view_.workloads.pods) {
    if (!covers(budget, other) || other.phase == PodPhase::Finished) continue;
    if (!other.ready || is_leaving(other, view_.memory)) return false;
    ++healthy;
  }
  return healthy >= budget.expected_pods;
}

Hold EvictionGuards::replacement_refused(const Pod& pod, bool stays_meanwhile) {
  if (auto hold = broken_below(pod)) return hold;
  std::string cause;
  const auto backend = view_.backends.find(&pod);
  const auto admission = view_.memory.admissions.find(pod.owner ? pod.owner->uid : "");
  if (backend != view_.backends.end() && backend->second.is_needed_for_itself && !stays_meanwhile) {
    cause = fmt::format("it is the last Ready backend of admission webhook {}, which fails closed",
                        printable(backend->second.webhook->name));
    // Another backend is on its way.
    if (!backend->second.is_alone) return "stays, since " + cause;
  } else if (admission != view_.memory.admissions.end() && view_.now < admission->second.until) {
    cause = admission->second.refusal;
    if (!cause.empty()) choice_.note_change_at(admission->second.until, view_.now);
  }
  if (cause.empty()) return std::nullopt;
  choice_.nodes[pod.node].has_refused_replacement = true;
  return "stays, since its replacement would be refused: " + cause;
}

Hold EvictionGuards::behind_others(const Pod& pod) {
  for (const auto* group : unrecovered_) {
    if (!group->refusal.empty() && group->has_lost_any())
      return fmt::format("stays until the pods of {} can be created", group->name);
  }
  if (auto hold = behind_webhook(pod)) return hold;
  return behind_related(pod);
}

// An ordered StatefulSet makes no pod above one that is down.
Hold EvictionGuards::broken_below(const Pod& pod) const {
  const auto* group = view_.replicas.group_of(pod);
  const auto ordinal = stateful_ordinal(pod);
  if (group == nullptr || !group->ordered || !ordinal || group->down() == 0) return std::nullopt;
  const auto* below = group->lowest_unready;
  if (below != nullptr && stateful_ordinal(*below) < ordinal)
    return fmt::format("stays, since {} would not make it again while {}", group->name, why_down(*below));
  // One that is terminating, or has no pod just now, may not get Ready again either.
  const auto& available = group->available_ordinals;
  const auto available_below = std::distance(available.lower_bound(group->first_ordinal),
                                             available.lower_bound(std::max(*ordinal, group->first_ordinal)));
  return available_below < *ordinal - group->first_ordinal ? Hold("stays " + until_recovered(*group))
                                                           : std::nullopt;
}

// A backend goes last, so that the others' replacements have been admitted, and have tried the new nodes.
Hold EvictionGuards::behind_webhook(const Pod& pod) const {
  if (moving_backend_ != nullptr) {
    return fmt::format("stays while the backend of admission webhook {} moves",
                       printable(view_.backends.at(moving_backend_).webhook->name));
  }
  if (!is_webhook_backend(pod)) return std::nullopt;
  const auto is_coming_back = [](const ReplicaGroup* group) {
    return group->unschedulable == 0 && (group->already_broken == 0 || group->pods < group->size);
  };
  const bool others_move =
      !choice_.gated.empty() || std::ranges::any_of(unrecovered_, is_coming_back) ||
      std::ranges::any_of(choice_.nodes, [](const auto& node) { return node.second.moving > 0; });
  if (!others_move) return std::nullopt;
  return fmt::format("serves admission webhook {}, so it moves alone, after the others",
                     printable(view_.backends.at(&pod).webhook->name));
}

Hold EvictionGuards::behind_related(const Pod& pod) {
  const auto* own = view_.replicas.group_of(pod);
  for (const auto* relation : related_.of(pod)) {
    for (const auto* other : relation->groups) {
      // A replica that fits nowhere may be waiting for this very drain.
      const bool is_awaited =
          other->has_lost_any() && (other->unschedulable == 0 || relation->available <= 1);
      if (other == own || !(is_awaited || is_moving(other))) continue;
      note_stranded(pod, *other);
      return fmt::format("shares {}, so it stays {}", relation->name, until_recovered(*other));
    }
  }
  return std::nullopt;
}

Hold EvictionGuards::spend(const Budget& budget) {
  if (spent_[&budget]++ < budget.disruptions_allowed) return std::nullopt;
  return fmt::format("is held by PodDisruptionBudget {}/{}{}", budget.ns, budget.name, why_spent(budget));
}

std::string EvictionGuards::why_spent(const Budget& budget) {
  // The server spends the budget first and deletes the pod second, and a kill can come between.
  for (const auto& [pod, granted] : budget.granted_evictions) {
    const Time overdue_at = granted + 10s;
    if (view_.now >= overdue_at)
      return fmt::format(", which still counts an eviction of {} and does so for up to 2m", pod);
    choice_.note_change_at(overdue_at, view_.now);
  }
  if (spent_[&budget] > budget.disruptions_allowed + 1) return "";
  const auto broken = std::ranges::find_if(view_.workloads.pods, [&](const Pod& pod) {
    return pod.phase != PodPhase::Finished && is_broken(pod, view_.policy.broken_after, view_.now) &&
           covers(budget, pod);
  });
  return broken == view_.workloads.pods.end() ? "" : ", while " + why_down(*broken);
}

// Some operators move a pod only on seeing an eviction request, which the server then refuses.
bool EvictionGuards::is_worth_asking(const Budget& budget, const Pod& pod) const {
  const bool may_be_seen =
      diff::eviction_webhook(view_.workloads, pod, &Webhook::sees_evictions) != nullptr ||
      (!view_.workloads.unread.empty() && view_.gates.gates_of(pod).empty());
  return may_be_seen && spent_.at(&budget) == 1 && is_at_full_health(budget, pod);
}

Hold EvictionGuards::pace(const Pod& pod, const DrainTarget& target) {
  const auto* group = view_.replicas.group_of(pod);
  if (group == nullptr) return std::nullopt;
  const int taken = moving(group);
  if (taken < group->allowance() || (taken == 0 && must_make_way(*group, target))) return std::nullopt;
  note_stranded(pod, *group);
  return "stays " + until_recovered(*group);
}

// Its Pending replicas wait for this Node to go, which it does only when it is empty, or for the replicas
// here, beside which they have to run.
bool EvictionGuards::must_make_way(const ReplicaGroup& group, const DrainTarget& target) const {
  if (target.may_keep_pods || group.unschedulable == 0 ||
      group.down() > group.already_broken + group.unschedulable)
    return false;
  const Pod& pending = *group.unschedulable_pod;
  return group.nodes.size() > 1 ? diff::skews_spread(target.node, pending, view_.nodes, view_.workloads)
                                : diff::is_pending_for_own_kind(pending);
}

void EvictionGuards::note_stranded(const Pod& pod, const ReplicaGroup& awaited) {
  if (awaited.changes_at) choice_.note_change_at(*awaited.changes_at, view_.now);
  if (awaited.unschedulable > 0 && awaited.just_down == 0)
    choice_.nodes[pod.node].stranded.push_back("pod " + full_name(pod));
}

}  // namespace repool::apply
