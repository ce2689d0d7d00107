// Pods grouped by workload, with how many of each may be down at once where no budget says so.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "apply/drain/volume_holds.hpp"
#include "diff/index/budget_index.hpp"
#include "diff/index/controller_index.hpp"
#include "model/node.hpp"
#include "model/policy.hpp"
#include "model/wait.hpp"
#include "model/workload.hpp"

namespace repool::apply {

// What one run has seen of its drains. A new run starts without it, and is the more cautious for that.
struct DrainMemory {
  struct Refusal {
    std::string message;
    std::string budget_version;  // A change to the budget ends the refusal early.
    Time retry_at;
    bool passing = false;  // The server shed load or did not answer, which says nothing about the pod.
  };
  // An operator's workload states no size, and looks whole between a pod's end and its successor's creation.
  struct Size {
    int replicas = 0;
    Time until;
  };
  struct Recheck {
    Wait wait;
    Time at;
  };
  struct Admission {
    std::string refusal;  // Empty if there is none.
    Time until;
  };
  // A change to a pod that no view may show yet, or that is to be tried again.
  struct SurgeChange {
    Surge surge;
    bool is_undone = false;
    Time until;
    std::string refusal;
  };
  struct ImagePull {
    std::optional<Time> started;
    bool is_over = false;
  };
  struct ImagePulls {
    std::set<std::string> for_nodes;  // Whose drains have asked for them.
    std::map<std::string, ImagePull> by_node;
  };
  // The pods on a node when this run first saw its drain.
  struct FirstPods {
    std::optional<Time> drain_started;
    std::set<std::string> uids;
  };
  std::map<std::string, Admission> admissions;  // By owner UID: what the server says to a new pod.
  std::map<std::string, FirstPods> first_pods;  // By node.
  std::vector<Node> deleted_nodes;              // Those whose machines wait for the pods that moved.
  // By node and owner UID: when to have Pending replicas made anew.
  std::map<std::pair<std::string, std::string>, Time> requeue_at;
  Time reopened;  // When a node was last uncordoned, which may be all that a Pending pod needs.
  std::vector<std::string> moved;                    // As in the ClusterRecord.
  bool is_revert = false;                            // Its nodes go, whatever has become of `moved`.
  std::set<std::string> evicted;                     // Pod UIDs.
  std::map<std::string, Refusal> refused;            // By pod UID.
  std::map<std::string, Size> sizes;                 // By owner UID.
  std::map<std::string, Recheck> attached;           // By node: volumes that were just found attached.
  std::map<std::string, Time> stuck_since;           // By node: since when nothing has moved.
  std::map<std::string, SurgeChange> surge_changes;  // By pod UID.
  std::set<std::string> surge_refused;  // The UIDs of workloads whose pods the server does not let surge.
  std::map<std::string, ImagePulls> image_pulls;  // By owner UID.
  bool runs_containers = true;                    // The sandbox does not.
  bool is_manual = false;
  VolumeHolds volumes;
};

// How long after a pod has gone its operator is given to create the next.
inline constexpr Duration successor_delay = 1min;

struct ReplicaGroup {
  std::string uid;
  std::string name;  // "StatefulSet default/db"
  int size = 0;
  int available = 0;
  int limit = 1;           // How many may be down at once.
  int already_broken = 0;  // How many of those that are down were so before any drain took one.
  int just_down = 0;       // Those that have not been down for `brokenAfter`, so may be starting or stopping.
  std::optional<Time> changes_at;  // When that number falls.
  bool has_leaving_pod = false;
  std::set<std::string> leaving_from;  // The nodes of such pods.
  int pods = 0;                        // Those that exist, in whatever state.
  int unschedulable = 0;
  int settling = 0;  // Ready, but not yet for its `minReadySeconds`.
  const Pod* unschedulable_pod = nullptr;
  const Pod* unready_pod = nullptr;     // One with a fault, if there is any.
  const Pod* lowest_unready = nullptr;  // Of a StatefulSet's.
  std::string refusal;                  // As its controllers have it.
  bool ordered = false;
  std::optional<Owner> parent;        // The owner of its controller.
  std::set<std::string> nodes;        // Where its available pods are.
  std::set<std::string> returned_to;  // Those of them that a pod has come to since their drain began.
  // A StatefulSet's replicas keep their ordinals, so for one of those it is known which they are.
  int first_ordinal = 0;
  std::set<int> available_ordinals;
  std::set<int> broken_ordinals;

  // Pods that are out of their ReplicaSet count in none of the above, as if they had been evicted.
  int surging = 0;
  int surging_ready = 0;
  Time newest_available;  // The latest creation of an available pod.
  const Controller* controller = nullptr;

  int down() const { return size > available ? size - available : 0; }
  // Whether Kubernetes says what keeps it down.
  bool has_fault() const {
    return !refusal.empty() || unschedulable_pod != nullptr ||
           (unready_pod != nullptr && !unready_pod->fault.empty());
  }
  bool recovered() const { return down() <= already_broken; }
  // Those that are down with no surging pod in their place.
  int lost() const { return down() - surging_ready; }
  bool has_lost_any() const { return lost() > already_broken; }
  // How many more may go now. Those that were broken anyway never make it zero.
  int allowance() const { return std::max(limit, std::min(already_broken, lost() - just_down) + 1) - lost(); }
};

class Replicas {
 public:
  // It refers to the workloads and the nodes. The baselines on those `nodes` that are cordoned or in
  // maintenance say what was broken before their drains.
  Replicas(const Workloads& workloads, const std::vector<Node>& nodes, DrainMemory& memory,
           const DrainPolicy& policy, Time now);

  // Null for a pod that is no replica of anything: a Job's, a DaemonSet's, or one with no controller.
  const ReplicaGroup* group_of(const Pod& pod) const;
  std::vector<const Budget*> budgets_of(const Pod& pod) const { return budgets_.budgets_of(pod); }
  const std::map<std::string, ReplicaGroup>& groups() const { return groups_; }
  // The groups in this node's baseline.
  std::vector<const ReplicaGroup*> groups_drained_from(const Node& node) const;
  // The Node with a baseline for its groups and for those of `pods`. Its counts only ever fall.
  // None of the workloads `moved` before counts as broken.
  Node with_baseline(Node node, const std::vector<const Pod*>& pods,
                     const std::vector<std::string>& moved = {}) const;

 private:
  ReplicaGroup& group_for(const Owner& top, const std::string& ns);
  void count(const Pod& pod, const DrainMemory& memory, const DrainPolicy& policy, Time now);
  void count_ready(const Pod& pod, const DrainMemory& memory, Time now, ReplicaGroup& group) const;

  std::unordered_set<std::string_view> node_names_;
  diff::ControllerIndex controllers_;
  diff::BudgetIndex budgets_;
  std::map<std::string, ReplicaGroup> groups_;
};

// "pod shop/web-1 keeps crashing"
std::string why_down(const ReplicaGroup& group);
// "Deployment shop/web down: pod shop/web-1 keeps crashing (2 of 3 are Ready)"
std::string describe_down(const ReplicaGroup& group);
// "until the other replicas of StatefulSet default/db are Ready"
std::string until_recovered(const ReplicaGroup& group);

// The UIDs of those in its baseline that had no replica down.
std::vector<std::string> whole_before_drain(const Node& node);
// It keeps only the latest, since a baseline has to stay small.
void note_moved(const std::string& uid, std::vector<std::string>& moved);

// Nothing unless it is a StatefulSet's.
std::optional<int> stateful_ordinal(const Pod& pod);

// Whether it is on its way out, by the views or by our own eviction.
bool is_leaving(const Pod& pod, const DrainMemory& memory);

}  // namespace repool::apply
