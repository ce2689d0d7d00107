// What a draining node waits for: its pods to go, and then their replacements to serve.
#include <fmt/format.h>

#include <algorithm>

#include "apply/drain/drain.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {

bool DrainRound::has_left_any_down(const Node& node) const {
  return !std::ranges::all_of(replicas_.groups_drained_from(node), &ReplicaGroup::recovered);
}

bool DrainRound::is_in_the_way(const Node& node) const {
  const auto own = replicas_.groups_drained_from(node);
  return std::ranges::any_of(replicas_.groups(), [&](const auto& entry) {
    const ReplicaGroup& group = entry.second;
    return group.unschedulable > 0 && (!group.recovered() || std::ranges::count(own, &group) > 0) &&
           diff::skews_spread(node, *group.unschedulable_pod, nodes_, workloads_);
  });
}

std::optional<Wait> DrainRound::recovery_wait(const Node& node, const RecoveryTerms& terms) const {
  const ReplicaGroup* awaited = nullptr;
  std::vector<std::string> down;
  bool has_lost_any = false;
  for (const auto* group : replicas_.groups_drained_from(node)) {
    const bool is_only_ending = group->has_leaving_pod && group->unready_pod == nullptr;
    // A pod on an unreachable node ends, and gets its successor, only when the Node goes.
    const bool ends_with_node =
        is_only_ending && node.readiness == Readiness::Unreachable && group->leaving_from.contains(node.name);
    if (!must_recover(*group, terms) || (ends_with_node && !has_more_to_lose(*group, terms))) continue;
    if (group->changes_at) pass_.observe_again_by(*group->changes_at);
    if (awaited == nullptr) awaited = group;
    const auto* stuck = group->unschedulable_pod;
    // A pod fits nowhere for a moment while its predecessor ends, or its volume is let go.
    const bool may_find_room = stuck != nullptr && (group->just_down > 0 || terms.is_back);
    // The fault may be that of a replica which was broken before.
    const bool may_be_starting =
        may_find_room || (group->already_broken > 0 && group->just_down > 0) || may_find_quota(*group);
    if (group->recovered() ||
        ((!group->has_fault() || may_be_starting) && (!terms.timed_out || is_only_ending)))
      continue;
    down.push_back(describe_down(*group));
    has_lost_any |= group->has_lost_any();
    if (stuck != nullptr && terms.needs_lost_data(*stuck))
      down.back() += " (its data is on this node, so delete its claim and the pod for it to start empty)";
  }
  if (awaited == nullptr) return std::nullopt;
  if (down.empty()) {
    return Wait{node.name, wait_reasons::recovering,
                fmt::format("node {} is {}, and waits {}", node.name, terms.is_back ? "back" : "empty",
                            until_recovered(*awaited))};
  }
  std::ranges::sort(down);
  return Wait{node.name, has_lost_any ? wait_reasons::workload_down : wait_reasons::replacement_not_ready,
              fmt::format("the drain of node {} has left {}", node.name, list_some(down, 10))};
}

// An evicted pod counts against its quota until it has ended, and a moment longer.
bool DrainRound::may_find_quota(const ReplicaGroup& group) const {
  const auto size = memory_.sizes.find(group.uid);
  if (!group.refusal.starts_with("exceeded quota") || size == memory_.sizes.end()) return false;
  const Time until = size->second.until - successor_delay + policy_.broken_after;
  if (pass_.now() < until) pass_.observe_again_by(until);
  return pass_.now() < until;
}

bool DrainRound::must_recover(const ReplicaGroup& group, const RecoveryTerms& terms) const {
  const auto* stuck = group.unschedulable_pod;
  if (terms.makes_room && stuck != nullptr) return false;
  // It tolerates a cordon, and may have landed on a node whose machine is being deleted at this moment.
  const auto is_going = [&](const std::string& name) {
    const auto node = std::ranges::find(nodes_, name, &Node::name);
    return node != nodes_.end() && terms.is_deleted(name) && !diff::waits_for_jobs(*node);
  };
  if (std::ranges::any_of(group.returned_to, is_going)) return true;
  if (group.recovered())
    return terms.is_revert && group.down() > 0 && group.just_down > 0 && !terms.timed_out;
  // What broke its other replicas may keep any new one from starting, so it is waited for only to serve at
  // all.
  const bool was_broken = group.already_broken > 0 && group.available > 0 && group.just_down == 0;
  const bool may_never_recover = (terms.timed_out && terms.gives_up) || was_broken ||
                                 (stuck != nullptr && terms.may_stay_unscheduled(*stuck, group));
  return !may_never_recover || has_more_to_lose(group, terms);
}

// Once this node's baseline is gone, only a budget would still count the replica that it took down.
bool DrainRound::has_more_to_lose(const ReplicaGroup& group, const RecoveryTerms& terms) const {
  return (group.unready_pod == nullptr || replicas_.budgets_of(*group.unready_pod).empty()) &&
         std::ranges::any_of(group.nodes,
                             [&](const std::string& name) { return terms.later.contains(name); });
}

Wait drain_wait(const std::string& node, const NodeDrain& drain, std::optional<Duration> timed_out_after) {
  constexpr std::size_t most_named = 5;
  auto parts = drain.obstacles;
  parts.insert(parts.end(), drain.jobs.begin(), drain.jobs.end());
  // Causes come before the pods that only stay for them.
  std::ranges::sort(parts, {}, [](const std::string& part) {
    return std::pair(
        part.find(" stays until ") != std::string::npos || part.find(" stays while ") != std::string::npos,
        std::string_view(part));
  });
  if (const auto all = parts.size(); all > most_named) {
    parts.resize(most_named);
    parts.push_back(fmt::format("{} more", all - most_named));
  }
  if (drain.moving > 0)
    parts.push_back(counted(static_cast<std::size_t>(drain.moving), "pod") + " terminating");
  if (!timed_out_after || drain.has_only_jobs() || drain.has_refused_replacement) {
    const auto* reason = drain.has_refused_replacement ? wait_reasons::replacement_refused
                         : drain.has_only_jobs()       ? wait_reasons::job_running
                                                       : wait_reasons::draining;
    return {node, reason, fmt::format("node {} is draining: {}", node, join(parts, "; "))};
  }
  return {node, wait_reasons::drain_timed_out,
          fmt::format("node {} is not drained after {}: {}", node, format_duration(*timed_out_after),
                      join(parts, "; "))};
}

}  // namespace repool::apply
