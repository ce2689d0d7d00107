// What a policy's windows and `suspend` keep from being done now.
#pragma once

#include <optional>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

Schedule schedule_of(const Inventory& inventory);

class ScheduleLimits {
 public:
  explicit ScheduleLimits(const Inventory& inventory);

  // Whether the schedule forbids the step now. If so it is held, unless something else holds it already.
  bool defer(Step& step);
  void defer(ClusterStep& step);
  // After all steps: gives the plan its schedule and the waits for it, and stops what is left under way.
  void conclude(ClusterPlan& plan) const;

 private:
  const char* awaited() const;
  bool needs_window(const Step& step) const;
  bool is_surplus(const MachineIdentity& node) const;
  bool may_go_on(const NodeState& state) const;
  bool cannot_wait(const Step& step, const NodeState& state) const;
  void pause(Step& step, std::vector<Wait>& waits) const;

  const Inventory& inventory_;
  Schedule schedule_;
  bool in_force_;
};

}  // namespace repool::diff
