// Moves and recreates the local volumes of the nodes that are drained for good, for one run on one cluster.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "apply/drain/volume_holds.hpp"
#include "apply/nodes/actions.hpp"
#include "apply/volumes/move_steps.hpp"
#include "diff/scheduling/volume_target.hpp"

namespace repool::apply {

// It keeps only answers from pass to pass. All else is in the cluster's records of the moves.
class VolumeMover {
 public:
  // It refers to `policy`.
  explicit VolumeMover(const Policy& policy) : policy_(policy) {}

  // Begins a pass.
  void observe(Cluster& api, const ClusterPlan& plan, const ClusterObservation& seen);
  // Another run may have been at work.
  void forget() {
    must_read_ = true;
    volumes_expire_ = {};
  }
  // Whether the cluster's volumes have changed by its doing since the last call.
  bool take_changes() { return std::exchange(has_changed_, false); }

  bool has_moves() const { return !moves_.empty(); }
  bool has_work() const;
  // Whether a pod can start only once a move goes on. `evicted` are UIDs.
  bool has_pod_down(const std::set<std::string>& evicted) const;
  // Takes the moves on, and begins those of the nodes in `drains`. It has to come before those drains,
  // which get the result. That lasts as long as the pass.
  VolumeHolds advance(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& drains);
  // Adds one for each move, unless it is there.
  void add_waits(std::vector<Wait>& waits) const;

 private:
  using Groups = std::map<std::string, std::vector<diff::VolumeGroup>>;  // By node.

  Groups find_groups(Pass& pass, const diff::ClusterData& cluster, const std::vector<NodeAction>& drains);
  void take_on(Pass& pass, const ActionContext& context, const MoveView& view, const diff::TargetQuery& query,
               const Groups& groups);
  // Returns what the group waits for, if it has no move yet.
  std::string begin(Pass& pass, const MoveView& view, const diff::TargetQuery& query, const Node& node,
                    const diff::VolumeGroup& group);
  VolumeMove* store(Pass& pass, const MoveView& view, const Node& node, const diff::VolumeGroup& group,
                    VolumeMove move);
  bool note_eviction(Pass& pass, const MoveView& view, const Pod& pod);
  void hold_pods(const Node& node, const diff::VolumeGroup& group, VolumeHolds& holds);
  void hold_machine(const std::string& node, VolumeHolds& holds) const;
  const VolumeMove* move_of(const std::string& node, const diff::VolumeGroup& group) const;
  bool is_paused(const VolumeMove& move, const MoveView& view, const ClusterPlan& plan) const;
  Wait wait_of(const VolumeMove& move) const;

  const Policy& policy_;
  bool must_read_ = true;
  bool has_changed_ = false;
  std::vector<VolumeMove> moves_;
  std::map<std::string, MoveMemory> memories_;   // By move.
  std::set<std::string> paused_;                 // Likewise.
  std::set<std::string> avoided_;                // The nodes to which a copy has failed.
  std::map<std::string, Time> no_target_until_;  // By volume.
  std::vector<Wait> unbegun_;                    // Of the groups that have no move yet.
  // Of this pass:
  Workloads workloads_;
  std::set<std::string> leaving_;
  Groups groups_;
  // They are dear to read.
  std::vector<PersistentVolume> volumes_;
  Time volumes_expire_;
  std::mutex mutex_;
};

}  // namespace repool::apply
