#include "apply/reconcile/kept_drains.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/state/risk_acceptance.hpp"

namespace repool::apply {
namespace {

class KeptDrains {
 public:
  KeptDrains(Pass& pass, const ActionContext& context, const Policy& policy, DrainMemory& memory)
      : pass_(pass),
        context_(context),
        policy_(policy),
        round_(pass, context.seen().nodes, policy.drain, memory, context.gates) {}

  void add(DrainTarget target, const std::string& reason) {
    const Node& node = target.node;
    if (!node.unschedulable || !diff::drain_started(node)) {
      tasks_.emplace_back([this, node, reason] { round_.cordon(node, diff::marked_draining, reason); });
    } else if (auto after = round_.with_baseline(node); after != node) {
      tasks_.emplace_back([this, node, after] { pass_.update(node, after); });
    }
    target.may_go_down = [this, node](const Pod& pod, const ReplicaGroup& group) {
      return diff::is_pinned(pod, node) ||
             diff::acceptance_of(policy_, risk_name("NowhereToGo"), {group.name, "Node " + node.name}) !=
                 Waiver::None;
    };
    targets_.push_back(std::move(target));
  }

  // Returns the nodes that are done. None evicts before all are cordoned.
  std::set<std::string> advance(bool ends_at_timeout) {
    std::set<std::string> done;
    if (!tasks_.empty()) {
      pass_.change(tasks_);
      return done;
    }
    const auto drains = round_.evict_from(targets_);
    for (const auto& target : targets_) {
      const Node& node = target.node;
      const auto wait = wait_of(target, drains.at(node.name));
      if (wait && !(ends_at_timeout && round_.has_timed_out(node))) {
        pass_.wait(*wait);
      } else {
        round_.pass_on_baseline(node);
        done.insert(node.name);
      }
    }
    return done;
  }

 private:
  // A job may run for days, and the machine stays anyway.
  std::optional<Wait> wait_of(const DrainTarget& target, const NodeDrain& drain) {
    const Node& node = target.node;
    auto recovery = round_.recovery_wait(node, {.later = round_.outgoing_nodes(),
                                                .timed_out = round_.has_timed_out(node),
                                                .may_stay_unscheduled = target.may_go_down,
                                                .is_revert = target.superseded});
    if (recovery && is_workload_failure(*recovery)) return recovery;
    if (!drain.empty() && !drain.has_only_jobs()) return round_.wait_of(node, drain);
    const auto gate = context_.gates.wait_after(node.name, [](const Pod&) { return false; });
    return gate ? gate : recovery;
  }

  Pass& pass_;
  const ActionContext& context_;
  const Policy& policy_;
  DrainRound round_;
  std::vector<DrainTarget> targets_;
  Tasks tasks_;
};

// The old nodes may have lost room since, and a pod is better off on a doubtful node than on none.
bool has_pod_without_room(const ActionContext& context, const Policy& policy) {
  const auto& seen = context.seen();
  const Time halted_at = context.plan.rollout.record->canary->since.value_or(Time{});
  return seen.contents && std::ranges::any_of(seen.contents->workloads.pods, [&](const Pod& pod) {
           return pod.unschedulable && is_replica(pod) && pod.ready_changed >= halted_at &&
                  seen.at >= pod.ready_changed + policy.drain.broken_after;
         });
}

}  // namespace

std::set<std::string> drain_canaries(Pass& pass, const ActionContext& context,
                                     const std::vector<NodeAction>& actions, const Policy& policy,
                                     DrainMemory& memory) {
  KeptDrains drains(pass, context, policy, memory);
  for (const auto& action : actions) {
    drains.add({.node = *action.node, .powered_off = !action.machine->running},
               "it is a canary; " + action.step->reason);
  }
  return drains.advance(false);
}

void add_halt_edits(const ClusterPlan& plan, const std::vector<Node>& nodes, std::vector<NodeEdit>& edits) {
  const auto& rollout = plan.rollout;
  if (rollout.reopened.empty()) return;
  for (const auto& node : nodes) {
    NodeEdit edit{&node, node};
    if (rollout.reopened.contains(node.name)) {
      edit = {&node, diff::without_marks(node), fmt::format("node {} takes pods again", node.name)};
    } else if (rollout.returning.contains(node.name)) {
      edit.after = diff::marked_outgoing(node);
    } else if (rollout.record->new_nodes.contains(node.name) && node.readiness == Readiness::Ready) {
      // With no cordon, since a pod may fit nowhere else.
      if (!diff::is_marked_outgoing(node) || diff::removal_has_begun(node))
        edit.after = diff::marked_outgoing(diff::without_marks(node));
    }
    if (edit.after == node) continue;
    std::erase_if(edits, [&](const NodeEdit& other) { return other.before == &node; });
    edits.push_back(std::move(edit));
  }
}

bool return_pods(Pass& pass, const ActionContext& context, const Policy& policy, DrainMemory& memory) {
  const auto& returning = context.plan.rollout.returning;
  if (returning.empty() || has_pod_without_room(context, policy)) return true;
  // As in a revert, what is broken holds nothing up.
  memory.is_revert = true;
  KeptDrains drains(pass, context, policy, memory);
  for (const auto& node : context.seen().nodes) {
    if (returning.contains(node.name))
      drains.add({.node = node, .superseded = true}, "the rollout has halted, so its pods go back");
  }
  return drains.advance(true).size() == returning.size();
}

}  // namespace repool::apply
