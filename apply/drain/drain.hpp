// One round of draining: observe, evict what may go, and return. The caller owns the waiting.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/drain/eviction_filter.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// When a node does not wait for a workload that it has moved. Even then it does if more of that workload is
// to move, with no budget to pace it.
struct RecoveryTerms {
  std::set<std::string> later;  // The nodes that are yet to be drained.
  // Whether it is another node that is being drained for good.
  std::function<bool(const std::string&)> is_deleted = [](const std::string&) { return false; };
  bool timed_out = false;
  bool gives_up = false;    // At the timeout.
  bool makes_room = false;  // Its successor may be the only place for a replica that fits nowhere.
  std::function<bool(const Pod&, const ReplicaGroup&)> may_stay_unscheduled =
      [](const Pod&, const ReplicaGroup&) { return true; };
  std::function<bool(const Pod&)> needs_lost_data = [](const Pod&) { return false; };
  bool is_revert = false;  // Its broken replicas are given `brokenAfter` to start elsewhere.
  bool is_back = false;    // It is open again after work in place, so its pods may only now find a node.
};

class DrainRound {
 public:
  // `nodes` are all of the cluster's. `memory` is kept from round to round.
  DrainRound(Pass& pass, const std::vector<Node>& nodes, const DrainPolicy& policy, DrainMemory& memory,
             GateRunner& gates);
  DrainRound(const DrainRound&) = delete;
  DrainRound& operator=(const DrainRound&) = delete;

  // The Node with what was broken before its drain, and what its pods show of its data, written on it. That
  // has to be stored before any eviction.
  Node with_baseline(const Node& node) const;
  bool has_left_any_down(const Node& node) const;
  // Whether a replica that its drain has moved is Pending because this Node is still there.
  bool is_in_the_way(const Node& node) const;

  // For a node that is open again, whose new pods are no part of its drain.
  Node with_lowered_baseline(const Node& node) const { return replicas_.with_baseline(node, {}); }

  // For a node that is done with. The nodes after it wait for its workloads too, which may yet fail.
  void pass_on_baseline(const Node& node);

  // Reads its lock, and then cordons it with `mark`, which is given the Node with its baseline.
  void cordon(const Node& node, Node (*mark)(Node, Time), const std::string& reason);
  // Whether this node's drain has run out of time. If not, the pass looks again when it does.
  bool has_timed_out(const Node& node);
  // What it waits for while it is not empty.
  Wait wait_of(const Node& node, const NodeDrain& drain);

  // Evicts from these cordoned nodes, reading a node's lock before each of its pods.
  std::map<std::string, NodeDrain> evict_from(const std::vector<DrainTarget>& targets);
  bool evicted_from(const std::string& node) const { return evicted_from_.contains(node); }

  using LastCheck = std::function<std::optional<Wait>(const std::vector<Pod>& pods_on_node)>;
  // Asks the server, not the views: what, if anything, keeps a node that looks empty from being done with.
  // With `abandon_pods`, pods that are still there are given up on, and only the others' volumes count.
  // `last_check` is for a node whose machine is to go.
  std::optional<Wait> last_obstacle(const DrainTarget& target, bool abandon_pods,
                                    const LastCheck& last_check = {});
  // A drained node waits until what it moved serves again. Its baseline ends with its cordon, after which a
  // replica that it took down would pass for already broken.
  std::optional<Wait> recovery_wait(const Node& node, const RecoveryTerms& terms) const;

  const Workloads& workloads() const { return workloads_; }
  const Replicas& replicas() const { return replicas_; }
  std::set<std::string> outgoing_nodes() const;
  std::vector<Pod> pods_on(const std::string& node) const;

 private:
  bool is_still_draining(const DrainTarget& target);
  void requeue_pending(const DrainTarget& target);
  void note_first_pods(const DrainTarget& target);
  EvictionChoice choose_admitted(const std::vector<DrainTarget>& targets);
  bool may_find_quota(const ReplicaGroup& group) const;
  bool must_recover(const ReplicaGroup& group, const RecoveryTerms& terms) const;
  bool has_more_to_lose(const ReplicaGroup& group, const RecoveryTerms& terms) const;
  void evict(const Pod& pod, const DrainTarget& target, NodeDrain& drain);
  void pass_gates(const GatedPod& gated, const DrainTarget& target, const std::vector<DrainTarget>& targets,
                  NodeDrain& drain);
  bool note_passed_gates(const Pod& pod, const Node& node);
  bool could_still_go(const Pod& pod, const Workloads& workloads, const std::vector<DrainTarget>& targets);

  Pass& pass_;
  const std::vector<Node>& nodes_;
  const DrainPolicy& policy_;
  DrainMemory& memory_;
  GateRunner& gates_;
  Workloads workloads_;
  Replicas replicas_;
  const std::map<const Pod*, diff::WebhookBackend> backends_;
  std::mutex mutex_;
  std::set<std::string> evicted_from_;
};

// What a node that is not yet empty waits for.
Wait drain_wait(const std::string& node, const NodeDrain& drain, std::optional<Duration> timed_out_after);

}  // namespace repool::apply
