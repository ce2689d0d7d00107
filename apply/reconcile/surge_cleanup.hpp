// Puts pods back into their ReplicaSets when no drain is going to evict them.
#pragma once

#include <optional>
#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/pass/pass.hpp"
#include "model/plan.hpp"

namespace repool::apply {

class SurgeCleanup {
 public:
  SurgeCleanup(DrainMemory& memory, const DrainPolicy& policy) : memory_(memory), policy_(policy) {}

  // With no API, it finds none. `is_applied` says that the plan's drains go on.
  void observe(Cluster* api, const std::vector<Node>& nodes, const ClusterPlan& plan, bool is_applied);
  // Also the pods whose replacements have failed. For the end of a run, after which nobody may watch them.
  void include_failed();
  bool has_work() const { return !due_.empty(); }
  void undo(Pass& pass);
  // For a pod that the server has not let go back.
  const std::optional<Wait>& wait() const { return wait_; }

 private:
  DrainMemory& memory_;
  const DrainPolicy& policy_;
  std::vector<Pod> due_;
  std::vector<Pod> failed_;
  std::optional<Wait> wait_;
};

}  // namespace repool::apply
