#include "apply/drain/eviction_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "apply/drain/eviction_guards.hpp"
#include "apply/drain/surge_guard.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

std::optional<Time> given_up_at(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy) {
  // With no Node, its kubelet may never report its end.
  if (!target.has_node) return pod.terminates_at;
  if (!pod.terminates_at || target.node.readiness != Readiness::Unreachable) return std::nullopt;
  return *pod.terminates_at + policy.unreachable_timeout;
}

// By rank. Then a StatefulSet's pods from the highest ordinal down, and all others by name.
auto eviction_order(const Pod* pod) {
  const auto ordinal = stateful_ordinal(*pod);
  return std::tuple(eviction_rank(*pod), std::string_view(pod->ns),
                    std::string_view(ordinal ? pod->owner->name : pod->name), -ordinal.value_or(0));
}

class EvictionFilter {
 public:
  EvictionFilter(const std::vector<DrainTarget>& targets, const DrainView& view)
      : view_(view), guards_(targets, view, choice_), surge_guard_(view, guards_, choice_) {
    for (const auto& target : targets) {
      targets_[target.node.name] = &target;
      choice_.nodes[target.node.name];
    }
  }

  EvictionChoice choose() && {
    std::vector<const Pod*> pods;
    for (const auto& pod : view_.workloads.pods) {
      const auto target = targets_.find(pod.node);
      if (target == targets_.end() || !blocks_drain(pod, *target->second, view_.policy, view_.now)) continue;
      if (!waits_for_end(pod, *target->second)) pods.push_back(&pod);
    }
    std::ranges::sort(pods, {}, eviction_order);
    std::ranges::stable_partition(pods, [&](const Pod* pod) { return !guards_.is_webhook_backend(*pod); });
    // One that is in a gate, or has had its replacement made, keeps its turn.
    std::ranges::stable_partition(
        pods, [&](const Pod* pod) { return pod->surge || view_.gates.is_under_way(*pod); });
    for (const auto* pod : pods) decide(*pod, *targets_.at(pod->node));
    return std::move(choice_);
  }

 private:
  bool waits_for_end(const Pod& pod, const DrainTarget& target) {
    const auto until = awaited_until(pod, target, view_.policy, view_.now);
    if (!until || is_leaving(pod, view_.memory)) return false;
    if (*until != Time::max()) choice_.note_change_at(*until, view_.now);
    auto& node = choice_.nodes[pod.node];
    node.must_not_be_abandoned = true;
    node.jobs.push_back(
        fmt::format("the drain waits for pod {} to finish, since it {}", full_name(pod), why_awaited(pod)));
    return true;
  }

  // Its replacement may need this node to be back, or to be gone, so it would be down as long as a job runs.
  bool stays_with_jobs(const Pod& pod, const DrainTarget& target) {
    const bool may_need_node = target.comes_back || !pod.needs.spread.empty();
    return !choice_.nodes[pod.node].jobs.empty() && !view_.gates.is_under_way(pod) && !pod.surge &&
           !is_stuck_on(pod, target, view_.policy, view_.now) &&
           (may_need_node || diff::waits_for_jobs(target.node));
  }

  void decide(const Pod& pod, const DrainTarget& target) {
    auto& node = choice_.nodes[pod.node];
    const auto hold_back = [&](const Hold& hold) {
      if (hold) node.obstacles.push_back(fmt::format("pod {} {}", full_name(pod), *hold));
      return hold.has_value();
    };
    const auto gates = view_.gates.gates_of(pod);
    const bool is_gated =
        !gates.empty() && !target.powered_off && !is_stuck_on(pod, target, view_.policy, view_.now);
    if (is_leaving(pod, view_.memory)) {
      node.moving += hold_back(overdue(pod, target)) ? 0 : 1;
    } else if (!pod.owner && !view_.policy.allow_unmanaged_pods) {
      node.must_not_be_abandoned = true;
      node.obstacles.push_back(unmanaged_obstacle(pod));
    } else if (target.only_broken_pods && !is_stuck_on(pod, target, view_.policy, view_.now)) {
      node.must_not_be_abandoned = true;
      hold_back("stays until the rollout's risks are fixed or accepted");
    } else if (has_returned(pod, target, view_.memory)) {
      node.must_not_be_abandoned |= is_gated;
      if (!hold_back(keeps_its_node(pod, is_gated)) && !diff::is_pinned(pod, target.node))
        node.returned.push_back("pod " + full_name(pod));
    } else if (const auto* for_volume = view_.memory.volumes.hold_of(pod)) {
      node.must_not_be_abandoned = true;
      hold_back(*for_volume);
    } else if (stays_with_jobs(pod, target)) {
      ++node.beside_jobs;
    } else if (is_gated) {
      node.must_not_be_abandoned = true;
      hold_back(offer_to_gates(pod, target, gates));
    } else if (!(pod.ready && hold_back(surge_guard_.hold(pod, target))) &&
               !hold_back(reason_to_stay(pod, target, reason_to_wait(pod)))) {
      ++node.moving;
      choice_.evict.push_back(&pod);
    }
  }

  // For a pod that has returned, and so can only go with its Node.
  Hold keeps_its_node(const Pod& pod, bool is_gated) {
    const auto budgets = view_.replicas.budgets_of(pod);
    Hold hold;
    if (is_gated || !pod.claims.empty()) {
      hold = is_gated ? "has a gate to pass" : "has a volume";
    } else if (pod.ready) {
      hold = guards_.take_last_turn(pod, budgets.empty() ? nullptr : budgets.front());
    }
    if (!hold) return std::nullopt;
    return fmt::format("came back after its eviction, since {}, and it {}",
                       diff::tolerates_cordon(pod)
                           ? "it has a toleration for node.kubernetes.io/unschedulable (take that out)"
                           : "its controller names this node",
                       *hold);
  }

  // A `start` disrupts too, so it runs only when the pod could go.
  Hold offer_to_gates(const Pod& pod, const DrainTarget& target, const std::vector<std::string>& gates) {
    if (auto reason = view_.gates.queue_obstacle(pod)) return reason;
    for (const auto& gate : gates) {
      if (const auto taker = gate_takers_.find(gate); taker != gate_takers_.end())
        return behind_in_gate(gate, full_name(*taker->second));
    }
    // Its budget may leave out the replica that its `start` would hand over to.
    const auto* group = view_.replicas.budgets_of(pod).empty() ? nullptr : view_.replicas.group_of(pod);
    if (group != nullptr && guards_.is_moving(group)) return "stays " + until_recovered(*group);
    auto reason = reason_to_wait(pod);
    const bool is_its_turn = !reason;
    if (is_its_turn) reason = reason_to_stay(pod, target, std::nullopt);
    if (reason && !(is_its_turn && has_budget_that_start_may_open(pod))) {
      // It must not pass for stranded, and be left on a host that restarts.
      std::erase(choice_.nodes[pod.node].stranded, "pod " + full_name(pod));
      return reason;
    }
    guards_.note_moving(pod);
    for (const auto& gate : gates) gate_takers_[gate] = &pod;
    choice_.gated.push_back({&pod, std::move(reason)});
    return std::nullopt;
  }

  // One that guards whichever pod is the primary, or that an operator may lift.
  bool has_budget_that_start_may_open(const Pod& pod) const {
    const auto budgets = view_.replicas.budgets_of(pod);
    if (budgets.size() != 1 || !guards_.is_at_full_health(*budgets.front(), pod)) return false;
    const auto* group = view_.replicas.group_of(pod);
    const auto covered = std::ranges::count_if(view_.workloads.pods, [&](const Pod& other) {
      return covers(*budgets.front(), other) && other.phase != PodPhase::Finished;
    });
    return group == nullptr || covered < group->size || budgets.front()->owner;
  }

  Hold overdue(const Pod& pod, const DrainTarget& target) {
    if (const auto moment = given_up_at(pod, target, view_.policy))
      choice_.note_change_at(*moment, view_.now);
    if (!pod.terminates_at) return std::nullopt;
    // The kubelet needs a moment, after the grace period, to kill the pod and say so.
    const Time late = *pod.terminates_at + 5s;
    choice_.note_change_at(late, view_.now);
    if (view_.now < late) return std::nullopt;
    const auto cause = !pod.finalizers.empty()
                           ? ", held by the finalizer " + printable(list_some(pod.finalizers))
                       : target.node.readiness == Readiness::Unreachable ? ", and its node is unreachable"
                                                                         : "";
    return "is still terminating after its grace period" + cause;
  }

  // One that is not Ready costs its workload nothing; whether its budget agrees is for the server to say.
  // Nor does one whose replacement serves.
  Hold reason_to_wait(const Pod& pod) {
    if (!pod.ready || (pod.surge && !choice_.surge_given_up.contains(&pod))) return std::nullopt;
    const auto hold = guards_.replacement_refused(pod);
    return hold ? hold : guards_.behind_others(pod);
  }

  // `hold` is its reason to wait.
  Hold reason_to_stay(const Pod& pod, const DrainTarget& target, Hold hold) {
    const auto budgets = view_.replicas.budgets_of(pod);
    if (budgets.size() > 1 && pod.phase != PodPhase::Pending) {
      std::vector<std::string> names;
      names.reserve(budgets.size());
      for (const auto* budget : budgets) names.push_back(budget->name);
      return fmt::format("has more than one PodDisruptionBudget ({}), so Kubernetes will never evict it",
                         join(names, ", "));
    }
    const Budget* budget = budgets.empty() ? nullptr : budgets.front();
    if (!hold && pod.ready) hold = guards_.take_turn(pod, target, budget);
    return hold ? hold : standing_refusal(pod, budget);
  }

  Hold standing_refusal(const Pod& pod, const Budget* budget) {
    const auto entry = view_.memory.refused.find(pod.uid);
    if (entry == view_.memory.refused.end()) return std::nullopt;
    const auto& refusal = entry->second;
    const bool budget_changed = !refusal.budget_version.empty() &&
                                (budget == nullptr || budget->resource_version != refusal.budget_version);
    if (budget_changed || view_.now >= refusal.retry_at) return std::nullopt;
    choice_.note_change_at(refusal.retry_at, view_.now);
    choice_.nodes[pod.node].must_not_be_abandoned |= refusal.passing;
    return refusal_obstacle(budget, refusal.message);
  }

  const DrainView& view_;
  EvictionChoice choice_;
  EvictionGuards guards_;
  SurgeGuard surge_guard_;
  std::map<std::string, const DrainTarget*> targets_;
  std::map<std::string, const Pod*> gate_takers_;
};

}  // namespace

std::pair<bool, std::int64_t> eviction_rank(const Pod& pod) {
  // A StatefulSet's pods keep their order though their requests differ.
  return stateful_ordinal(pod) ? std::pair<bool, std::int64_t>(true, 0) : placing_rank(pod.needs);
}

EvictionChoice choose_evictions(const std::vector<DrainTarget>& targets, const DrainView& view) {
  return EvictionFilter(targets, view).choose();
}

std::optional<Time> awaited_until(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy,
                                  Time now) {
  if (!is_awaited(pod, policy) || target.powered_off || !target.has_node) return std::nullopt;
  if (!policy.job_timeout) return Time::max();
  const Time until =
      target.started.value_or(diff::drain_started(target.node).value_or(now)) + *policy.job_timeout;
  return now < until ? std::optional(until) : std::nullopt;
}

bool has_returned(const Pod& pod, const DrainTarget& target, const DrainMemory& memory) {
  if (pod.terminates_at || pod.ends_by_itself) return false;
  if (!target.has_node) return diff::is_pinned(pod, target.node);
  const auto first = memory.first_pods.find(target.node.name);
  return first != memory.first_pods.end() && !first->second.uids.contains(pod.uid) &&
         (diff::tolerates_cordon(pod) || diff::is_pinned(pod, target.node));
}

bool blocks_drain(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy, Time now) {
  if (stays_on_node(pod) || (pod.terminates_at && target.powered_off)) return false;
  const auto moment = given_up_at(pod, target, policy);
  return !moment || now < *moment;
}

bool is_stuck_on(const Pod& pod, const DrainTarget& target, const DrainPolicy& policy, Time now) {
  return target.superseded && is_replica(pod) && is_broken(pod, policy.broken_after, now);
}

std::string refusal_obstacle(const Budget* budget, const std::string& message) {
  const auto under =
      budget == nullptr ? "" : fmt::format(" under PodDisruptionBudget {}/{}", budget->ns, budget->name);
  return fmt::format("was not evicted{}: {}", under, message);
}

std::string unmanaged_obstacle(const Pod& pod) {
  return fmt::format(
      "pod {} has no controller, so nothing would bring it back (delete it, or set drain.allowUnmanagedPods "
      "or --allow-unmanaged-pods)",
      full_name(pod));
}

}  // namespace repool::apply
