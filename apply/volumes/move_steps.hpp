// Takes one move of local volumes as far as it can go now.
//
// A claim is never deleted for a Move. Its PersistentVolume is: while that is gone no kubelet can mount the
// claim, and a volume of the same name on the target then takes its place.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "apply/nodes/action_context.hpp"

namespace repool::apply {

// What one run has heard of a move.
struct MoveMemory {
  bool has_caught_up = false;  // So its pods may be evicted.
  Time ask_again_at;
  std::string size;
  std::string problem;  // Of the last call to its hosts.
  std::optional<Time> problem_since;
  std::optional<Time> partly_down_since;
};

// What a pass knows of the cluster.
struct MoveView {
  const ClusterObservation& seen;
  const Workloads& workloads;
  const std::set<std::string>& leaving;

  const Node* node(const std::string& name) const;
  // Null if it is gone, or another machine has its name.
  const Machine* machine(const MoveEnd& end) const;
  bool answers(const std::string& node) const;
  std::vector<const Pod*> pods_of(const VolumeMove& move) const;
  // Whether it is Ready, takes pods and stays.
  bool can_be_target(const std::string& name) const;
};

// Whether another volume has one of the move's folders on this node.
bool has_path_of(const std::vector<PersistentVolume>& volumes, const Node& node, const VolumeMove& move);
inline constexpr const char* path_taken =
    "another PersistentVolume now has its path on that node; the files that were copied there stay";
// "claim shop/data", or "claims shop/data, shop/log".
std::string claims_of(const VolumeMove& move);

inline bool is_stranded(const Pod* pod) {
  return pod->node.empty() && pod->unschedulable && !pod->terminates_at && is_replica(*pod);
}
// For a task. Puts the stranded ones of these pods on the cordoned node that has their volumes, as the
// scheduler would not.
void return_pods(Pass& pass, const std::vector<const Pod*>& pods, const Node* node);

// For a task.
class MoveSteps {
 public:
  MoveSteps(Pass& pass, const ActionContext& context, const MoveView& view, VolumeMove& move,
            MoveMemory& memory)
      : pass_(pass), context_(context), view_(view), move_(move), memory_(memory) {}

  void advance();
  // For a move that has not got past Preparing. An empty `failure` is none, and holds up no other attempt.
  void cancel(const std::string& failure);
  bool has_ended() const { return has_ended_; }

 private:
  // Each returns whether the next stage has begun.
  bool prepare();
  bool copy_last();
  bool switch_to_copy();
  bool await_pods();
  bool undo();
  bool await_retry();
  bool recreate_claims();

  bool begin_last_copy();
  bool watch_for_partial_stop();
  bool fail(const std::string& failure, Duration retry_after);
  bool fail_if_hosts_stay_silent();
  bool enter(MoveStage stage, const std::string& news);
  void end(const std::string& news);
  void release_source(MovedFiles files);
  // Returns whether all claims are bound.
  bool rebind_claims();
  void return_to_source() { return_pods(pass_, view_.pods_of(move_), view_.node(move_.source.node)); }
  bool are_pods_steady();
  bool are_old_files_in_use();
  bool has_pod_on_source();
  bool is_target_lost() const;
  bool is_target_path_taken();
  bool is_copy(const VolumeObject& object) const { return object.moved_by == move_.name; }
  std::vector<VolumeObject> read_volumes();
  // Returns false, and notes the problem, if a host fails.
  bool on_hosts(const std::function<void(VolumeCopier&)>& call);
  // The port, for a change. The task ends here if the lease is lost, or a stop is requested.
  Volumes& changing();

  Pass& pass_;
  const ActionContext& context_;
  const MoveView& view_;
  VolumeMove& move_;
  MoveMemory& memory_;
  bool has_ended_ = false;
};

}  // namespace repool::apply
