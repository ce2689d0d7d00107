// Keeps a Deployment at its own rolling update's minimum, in one round of choosing evictions.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "apply/drain/eviction_guards.hpp"
#include "diff/scheduling/surge_rules.hpp"

namespace repool::apply {

// It adds to the choice the surges that are to start and to be undone.
class SurgeGuard {
 public:
  SurgeGuard(const DrainView& view, EvictionGuards& guards, EvictionChoice& choice)
      : view_(view), guards_(guards), choice_(choice), rules_(view.workloads, view.policy) {}

  // For a Ready pod with no gate. Without a hold, the other guards decide.
  Hold hold(const Pod& pod, const DrainTarget& target);

 private:
  bool can_spare(const Pod& pod, const ReplicaGroup& group, int min_available) const;
  bool may_open(const Budget& budget, const Pod& pod, const ReplicaGroup& group) const;
  Hold unsettled_change(const Pod& pod);
  std::string why_hopeless(const Pod& pod, const ReplicaGroup& group, const DrainTarget& target);
  bool has_long_been_pending(const ReplicaGroup& group);
  Hold start(const Pod& pod, const ReplicaGroup& group, int max_surge);

  const DrainView& view_;
  EvictionGuards& guards_;
  EvictionChoice& choice_;
  diff::SurgeRules rules_;
  std::map<const ReplicaGroup*, int> starting_;
};

}  // namespace repool::apply
