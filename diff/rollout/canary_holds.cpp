#include "diff/rollout/canary_holds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/queued.hpp"
#include "diff/rollout/halt.hpp"
#include "diff/rollout/rollout_record.hpp"
#include "diff/rollout/rules.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {

CanaryHolds::CanaryHolds(const Inventory& inventory, UrgentDrains& urgent_drains, ClusterPlan& plan)
    : inventory_(inventory), urgent_drains_(urgent_drains), plan_(plan) {
  const auto& rollout = plan.rollout.record;
  if (!rollout || !inventory.policy.canary || rollout->finished || rollout->is_revert) return;
  canary_ = rollout->canary.value_or(CanaryRecord());
  if (canary_.stage == CanaryStage::Passed) return;
  policy_ = &*inventory.policy.canary;
  free_ = policy_->nodes - static_cast<int>(std::ranges::count(canary_.nodes, true, &CanaryNode::counts));
}

const CanaryNode* CanaryHolds::member(const std::string& name) const {
  const auto node = std::ranges::find(canary_.nodes, name, &CanaryNode::name);
  return node == canary_.nodes.end() ? nullptr : &*node;
}

bool CanaryHolds::hold(Step& step) {
  if (policy_ == nullptr || !can_be_canary(inventory_, step) ||
      is_revert(inventory_, *plan_.rollout.record, step))
    return false;
  plan_.rollout.canary = *policy_;
  const NodeState* state = inventory_.find(step.node.name);
  // A host is not left half done.
  if (state == nullptr || state->node == nullptr || is_in_maintenance(*state->node) || state->upgrading() ||
      urgent_drains_.has_broken_pod(*state))
    return false;
  if (canary_.is_halted()) {
    if (step.action() == Action::RemoveNode) plan_.rollout.reopened.insert(step.node.name);
  } else if (step.hold) {
    return canary_.stage != CanaryStage::Draining;
  } else if (!must_wait(step, *state)) {
    return false;
  }
  if (!step.hold) step.hold = queued(step, "the canary has passed");
  return true;
}

bool CanaryHolds::must_wait(Step& step, const NodeState& state) {
  auto* remove = step.as<RemoveNode>();
  const auto* known = member(step.node.name);
  if (known == nullptr && !admit(step))
    return remove == nullptr || !(is_draining(state) || urgent_drains_.skews_spread_of_pending_pod(state));
  if (remove == nullptr) return false;
  const bool is_drained = known != nullptr && known->drained;
  remove->keeps_machine = can_keep_machine(state, is_drained);
  return remove->keeps_machine && is_drained;
}

bool CanaryHolds::admit(const Step& step) {
  const auto& to_fix = plan_.rollout.record->nodes_to_fix;
  const bool fixes_in_place = std::ranges::any_of(
      to_fix, [&](const std::string& name) { return inventory_.find(name)->wanted_by != nullptr; });
  if (canary_.stage != CanaryStage::Draining ||
      (fixes_in_place ? !to_fix.contains(step.node.name) : free_ <= 0))
    return false;
  if (counts_as_canary(inventory_, step)) --free_;
  plan_.rollout.has_more_nodes = true;
  return true;
}

// Not if the rollout needs the host, or a pod needs the Node gone; nor if its pods could not come back.
bool CanaryHolds::can_keep_machine(const NodeState& state, bool is_drained) {
  if (is_on_static_host(state.identity) && !inventory_.has_left_manifest(state)) return false;
  const auto& drain = inventory_.policy.drain;
  const auto started = drain_started(*state.node);
  if (!is_drained && started && drain.on_timeout == OnDrainTimeout::DeleteNode &&
      inventory_.input.observation.at >= *started + drain.timeout)
    return false;
  return !urgent_drains_.skews_spread_of_pending_pod(state) && !has_local_volume(inventory_, *state.node);
}

void CanaryHolds::name_first_nodes() {
  auto& names = plan_.rollout.first_nodes;
  for (const auto& node : canary_.nodes) names.push_back(node.name);
  if (!names.empty()) return;
  int left = policy_->nodes;
  for (const auto& step : plan_.steps) {
    if (left == 0) return;
    if (!can_be_canary(inventory_, step) || is_revert(inventory_, *plan_.rollout.record, step) ||
        is_held_by_lock(step))
      continue;
    names.push_back(step.node.name);
    if (counts_as_canary(inventory_, step)) --left;
  }
}

void CanaryHolds::find_dead_node() {
  for (const auto& state : inventory_.node_states) {
    const auto& name = state.identity.name;
    if (state.health == Health::Dead && state.wanted_by != nullptr &&
        (member(name) != nullptr || plan_.rollout.record->new_nodes.contains(name)))
      plan_.rollout.dead_node = name;
  }
}

Wait CanaryHolds::soak_wait() const {
  const auto subject = "the canary (" + list_some(plan_.rollout.first_nodes) + ")";
  if (canary_.stage == CanaryStage::AwaitingApproval && canary_.approved_by.empty()) {
    return {.reason = wait_reasons::approval,
            .message = fmt::format("{} of commit {:.7} has soaked, and the rest needs an approval", subject,
                                   plan_.rollout.record->commit),
            .command = "repool approve " + shell_word(inventory_.input.name)};
  }
  if (!canary_.since) {
    return {.reason = wait_reasons::soaking,
            .message = subject + " begins its soak once the checks, nodes and workloads are fine"};
  }
  const Time end = *canary_.since + policy_->soak;
  const auto& seen = inventory_.input.observation;
  return {.reason = wait_reasons::soaking,
          .message = seen.assumed || seen.at < end
                         ? fmt::format("{} soaks until {}", subject, format_time(end))
                         : subject + " has soaked, and waits until the checks, nodes and workloads are fine"};
}

void CanaryHolds::conclude(bool has_capacity) {
  auto& rollout = plan_.rollout;
  if (policy_ == nullptr || (!rollout.canary && canary_.nodes.empty())) return;
  rollout.canary = *policy_;
  name_first_nodes();
  if (canary_.is_halted()) return plan_halt(inventory_, plan_);
  find_dead_node();
  rollout.has_capacity = has_capacity;
  rollout.is_moving = std::ranges::any_of(plan_.steps, [&](const Step& step) {
    const auto* node = member(step.node.name);
    if (node == nullptr || step.action() == Action::UpdateNode) return false;
    // Until its drain is paused, it has the place of `maxUnavailable` that the next canary node needs.
    return !node->drained || !step.hold ||
           (canary_.stage == CanaryStage::Draining && is_draining(*inventory_.find(node->name)));
  });
  if (canary_.stage == CanaryStage::Draining) return;
  rollout.asks_checks = !inventory_.policy.checks.empty() && !inventory_.policy.suspended;
  plan_.waits.push_back(soak_wait());
  const Time end = canary_.since.value_or(Time{}) + policy_->soak;
  if (end > inventory_.input.observation.at) plan_.changes_at = std::min(plan_.changes_at.value_or(end), end);
}

}  // namespace repool::diff
