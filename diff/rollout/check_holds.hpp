// Which steps wait for the policy's checks. None that takes a commit back, or that a repair needs.
#pragma once

#include <vector>

#include "diff/rollout/urgent_drains.hpp"
#include "diff/steps/phases.hpp"
#include "model/plan.hpp"

namespace repool::diff {

class CheckHolds {
 public:
  // It refers to its arguments. `plan` has its steps and its rollout's record.
  CheckHolds(const Inventory& inventory, UrgentDrains& urgent_drains, ClusterPlan& plan);

  // Returns whether it has held the step. It holds none if the checks were not asked.
  bool hold(Step& step, const RolloutPhase& phase);
  // After all steps, and after the canary has said whether it needs the checks.
  void conclude();

 private:
  bool applies_to(const Step& step, const RolloutPhase& phase) const;
  bool may_be_awaited(const Step& step, const NodeState& state, const RolloutPhase& phase);

  const Inventory& inventory_;
  UrgentDrains& urgent_drains_;
  ClusterPlan& plan_;
  std::vector<Wait> waits_;  // One for each check that has not said yes.
  bool repair_awaits_upgrade_ = false;
};

}  // namespace repool::diff
