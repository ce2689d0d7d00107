// What keeps a Ready pod from being evicted now, in one round of choosing. Each answer follows the pod's
// name.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "apply/drain/eviction_filter.hpp"
#include "apply/drain/related_workloads.hpp"

namespace repool::apply {

using Hold = std::optional<std::string>;

// It adds to the choice what it finds out about the nodes.
class EvictionGuards {
 public:
  EvictionGuards(const std::vector<DrainTarget>& targets, const DrainView& view, EvictionChoice& choice);

  bool is_webhook_backend(const Pod& pod) const { return view_.backends.contains(&pod); }
  // If nothing holds the pod, it has taken its turn from its workload and its budget.
  Hold take_turn(const Pod& pod, const DrainTarget& target, const Budget* budget);
  // The same for a pod that goes with its Node, along with any other replica there.
  Hold take_last_turn(const Pod& pod, const Budget* budget);
  // For a pod at its gates, whose `start` disrupts whatever its budget says.
  void note_moving(const Pod& pod);
  bool is_moving(const ReplicaGroup* group) const { return moving_.contains(group); }
  int moving(const ReplicaGroup* group) const { return is_moving(group) ? moving_.at(group) : 0; }
  // Whether it has no pod down, so that only a change to the budget could allow an eviction.
  bool is_at_full_health(const Budget& budget, const Pod& pod) const;
  // Whether it would come back at all.
  Hold replacement_refused(const Pod& pod, bool stays_meanwhile = false);
  // Whether its turn has come among other workloads.
  Hold behind_others(const Pod& pod);

 private:
  Hold broken_below(const Pod& pod) const;
  Hold behind_webhook(const Pod& pod) const;
  Hold behind_related(const Pod& pod);
  Hold spend(const Budget& budget);
  std::string why_spent(const Budget& budget);
  bool is_worth_asking(const Budget& budget, const Pod& pod) const;
  Hold pace(const Pod& pod, const DrainTarget& target);
  bool must_make_way(const ReplicaGroup& group, const DrainTarget& target) const;
  void note_stranded(const Pod& pod, const ReplicaGroup& awaited);

  const DrainView& view_;
  EvictionChoice& choice_;
  RelatedWorkloads related_;
  std::vector<const ReplicaGroup*> unrecovered_;  // Those that these drains have left down.
  std::map<const Budget*, int> spent_;
  std::map<const ReplicaGroup*, int> moving_;
  const Pod* moving_backend_ = nullptr;
};

}  // namespace repool::apply
