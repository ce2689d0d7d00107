// Which steps a canary lets go first, whose machines it keeps, and what the rest waits for.
#pragma once

#include "diff/rollout/urgent_drains.hpp"
#include "model/plan.hpp"

namespace repool::diff {

class CanaryHolds {
 public:
  // It refers to its arguments. `plan` has its steps and its rollout's record.
  CanaryHolds(const Inventory& inventory, UrgentDrains& urgent_drains, ClusterPlan& plan);

  // Returns whether the canary holds the step, be it held for another cause too.
  bool hold(Step& step);
  // After all steps: says how the canary stands, and adds its wait.
  void conclude(bool has_capacity);

 private:
  bool must_wait(Step& step, const NodeState& state);
  bool admit(const Step& step);
  bool can_keep_machine(const NodeState& state, bool is_drained);
  const CanaryNode* member(const std::string& name) const;
  void name_first_nodes();
  void find_dead_node();
  Wait soak_wait() const;

  const Inventory& inventory_;
  UrgentDrains& urgent_drains_;
  ClusterPlan& plan_;
  const CanaryPolicy* policy_ = nullptr;  // Null if no canary is due.
  CanaryRecord canary_;
  int free_ = 0;  // How many more nodes may join it.
};

}  // namespace repool::diff
