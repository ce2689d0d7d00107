// The rules that keep a plan's steps from all being taken at once. Each is asked about the steps in their
// order, and is told of every step that has taken its turn. The steps outlive the rules.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "diff/state/inventory.hpp"
#include "diff/steps/phases.hpp"
#include "model/step.hpp"

namespace repool::diff {

// Its drain has begun. It keeps its place of `maxUnavailable` to its end, even if an earlier phase opens
// again.
bool is_draining(const NodeState& state);
// It only waits for a job, which may run for days, so it holds no other node. Never a control node.
bool only_waits_for_jobs(const NodeState& state);

// A phase begins when those before it have ended.
class PhasesInOrder {
 public:
  bool is_too_early(const RolloutPhase& phase) const { return open_ && *open_ < phase; }
  void note(const RolloutPhase& phase);
  // The first that has not ended.
  const std::optional<RolloutPhase>& open() const { return open_; }

 private:
  std::optional<RolloutPhase> open_;
};

// No more nodes are drained at once than the policy allows. Work in place takes one of the places.
class MaxUnavailable {
 public:
  explicit MaxUnavailable(const Inventory& inventory);
  bool allows_another() const { return free_ > 0; }
  bool is_exceeded() const { return free_ < 0; }
  void note_drain(const NodeState& state);

 private:
  int free_;
};

// Neither work in place nor a host that changes its pool adds a node first. So with all nodes cordoned, as
// after a lock in mid-drain, no drain would ever end.
class OneNodeStaysOpen {
 public:
  explicit OneNodeStaysOpen(const Inventory& inventory);
  std::optional<Wait> hold(const Step& step, const NodeState& state) const;
  void note_drain(const NodeState& state);

 private:
  const Inventory& inventory_;
  std::ptrdiff_t open_;  // The compute nodes that take pods, and whose drain is not about to begin.
};

class OneControlNodeAtATime {
 public:
  explicit OneControlNodeAtATime(const Inventory& inventory) : inventory_(inventory) {}
  std::optional<Wait> hold(const Step& step, bool takes_one_down) const;
  void note(const Step& step);

 private:
  const Inventory& inventory_;
  bool is_changing_ = false;
};

// Work in place begins on one node at a time. An urgent step waits only for earlier steps.
class OneUpgradeAtATime {
 public:
  explicit OneUpgradeAtATime(const Inventory& inventory);
  bool allows_another(bool is_urgent) const { return !is_taken_ && (is_urgent || !has_begun_); }
  // `state` is null for a node that is yet to be made.
  void note(const Step& step, const NodeState* state);

 private:
  bool has_begun_;
  bool is_taken_ = false;
};

// No control node gets a newer Kubernetes, and with it a newer etcd, until every member has its patch.
class EtcdPatchesFirst {
 public:
  explicit EtcdPatchesFirst(const Inventory& inventory) : inventory_(inventory) {}
  std::optional<Wait> hold(const Step& step) const;

 private:
  const Inventory& inventory_;
};

// Wanted nodes are replaced one at a time, and each goes before its successor is made.
class OneRepairAtATime {
 public:
  bool allows_another() const { return !is_taken_; }
  // The broken node whose place the step fills. Since an upgrade in place, it may have another name.
  const NodeState* predecessor(const Step& step) const;
  void note_removal(const Step& step, const NodeState& state);

 private:
  bool is_taken_ = false;
  std::map<std::pair<PoolKey, int>, const NodeState*> broken_;  // By pool and ordinal.
};

// While nodes are replaced: if one new pool never works, the next is not even begun.
class OneNewPoolAtATime {
 public:
  explicit OneNewPoolAtATime(const Inventory& inventory);
  std::optional<Wait> hold(const Step& step) const;
  void note_creation(const Step& step) { starting_.insert(pool_key(step.node)); }

 private:
  bool is_replacing_ = false;
  std::set<PoolKey> begun_;  // Those that have a wanted node.
  std::set<PoolKey> starting_;
};

}  // namespace repool::diff
