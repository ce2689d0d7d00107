#include "diff/rollout/check_holds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/queued.hpp"
#include "diff/rollout/rollout_record.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {

CheckHolds::CheckHolds(const Inventory& inventory, UrgentDrains& urgent_drains, ClusterPlan& plan)
    : inventory_(inventory), urgent_drains_(urgent_drains), plan_(plan) {
  const auto& results = inventory.input.observation.checks;
  if (!results) return;
  for (const auto& [name, answer] : *results) {
    if (answer.verdict == GateAnswer::Verdict::Yes) continue;
    waits_.push_back(
        {.reason = wait_reasons::check,
         .message = fmt::format("check {} {}: {}", name,
                                answer.verdict == GateAnswer::Verdict::No ? "fails" : "has no result",
                                answer.text)});
  }
  // A compute node is made only once every API server has its version.
  repair_awaits_upgrade_ =
      inventory.version < inventory.target_version && std::ranges::any_of(plan.steps, [&](const Step& step) {
        return step.action() == Action::CreateNode && step.node.role == Role::Compute &&
               inventory.is_vacant(step.node);
      });
}

// Certificates expire whatever the checks say, so their renewal has no phase and is left out.
bool CheckHolds::applies_to(const Step& step, const RolloutPhase& phase) const {
  const auto& rollout = plan_.rollout.record;
  return rollout && !inventory_.policy.checks.empty() && is_disruption(step) &&
         phase.kind != PhaseKind::Unordered && !is_revert(inventory_, *rollout, step);
}

// Whether a check may be failing for the lack of this very step.
bool CheckHolds::may_be_awaited(const Step& step, const NodeState& state, const RolloutPhase& phase) {
  if (removal_has_begun(*state.node) || is_in_maintenance(*state.node) || state.upgrading()) return true;
  if (repair_awaits_upgrade_ && leads_up_to_upgrade(phase.kind)) return true;
  const auto& to_fix = plan_.rollout.record->nodes_to_fix;
  if (to_fix.contains(step.node.name) || (!to_fix.empty() && state.is_control())) return true;
  return step.action() == Action::RemoveNode &&
         (state.wanted_by != nullptr || state.lost_etcd || urgent_drains_.has_broken_pod(state) ||
          urgent_drains_.skews_spread_of_pending_pod(state));
}

bool CheckHolds::hold(Step& step, const RolloutPhase& phase) {
  if (!applies_to(step, phase)) return false;
  auto& rollout = plan_.rollout;
  if (rollout.checks.empty()) {
    for (const auto& check : inventory_.policy.checks) rollout.checks.push_back(check.name);
  }
  if (step.hold || may_be_awaited(step, *inventory_.find(step.node.name), phase)) return false;
  rollout.asks_checks = true;
  if (waits_.empty()) return false;
  step.hold = queued(step, "the checks pass");
  return true;
}

void CheckHolds::conclude() {
  if (plan_.rollout.asks_checks) plan_.waits.insert(plan_.waits.end(), waits_.begin(), waits_.end());
}

}  // namespace repool::diff
