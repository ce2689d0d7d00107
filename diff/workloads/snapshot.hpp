// What a preflight's checks look at: a cluster, and the drains that are planned for it.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "diff/index/nodes_by_label.hpp"
#include "model/observed.hpp"
#include "model/policy.hpp"

namespace repool::diff {

// A node's part in a snapshot.
struct NodeInfo {
  const Node* node = nullptr;  // Null if there is no such Node.
  bool leaving = false;
  bool in_place = false;
  bool locked = false;
  std::string architecture;

  bool is_drained() const { return leaving || in_place; }
};

// It refers to its parts, and is asked only about its own pods. Each lookup takes a time that does not grow
// with the whole cluster.
class ClusterSnapshot {
 public:
  // The observation has to have contents.
  ClusterSnapshot(const ClusterObservation& seen, const Policy& rules, std::set<std::string> removed,
                  std::set<std::string> serviced);
  ClusterSnapshot(const ClusterSnapshot&) = delete;
  ClusterSnapshot& operator=(const ClusterSnapshot&) = delete;

  const NodeInfo& node_info(std::string_view node) const;
  const NodeInfo& node_info_of(const Pod& pod) const { return *entry_of(pod).node_info; }
  bool drains(const std::string& node) const { return node_info(node).is_drained(); }
  const Node* node(const std::string& name) const { return node_info(name).node; }
  // Equivalent pods follow each other in the list of pods, and have the same namespace, owner, labels and
  // needs. Most replicas are equivalent.
  const Pod& representative_of(const Pod& pod) const { return *class_of(pod).first; }
  // A Deployment rather than its ReplicaSet. Null unless it is of a kind that Workloads holds.
  const Controller* controller_of(const Pod& pod) const { return class_of(pod).controller; }
  // "Deployment shop/web"; "Pod shop/debug" for one that has no controller.
  std::string workload_of(const Pod& pod) const;
  // In the order of the view.
  const std::vector<const Budget*>& budgets_of(const Pod& pod) const { return class_of(pod).budgets; }
  // The bound volume of the claim "namespace/name", or null.
  const PersistentVolume* volume_of(const std::string& claim) const;
  bool is_gated(const Pod& pod) const;

  const ClusterObservation& observation;
  const Workloads& workloads;
  const ClusterObjects& cluster_objects;
  const Policy& policy;
  NodesByLabel nodes_by_label;
  std::set<std::string> leaving;   // Nodes that are drained for good.
  std::set<std::string> in_place;  // Nodes that are drained one at a time, and come back.
  // The pods that those drains evict, but for any that terminate or surge. By namespace and name.
  std::vector<const Pod*> moving;

 private:
  struct EquivalenceClass {
    const Pod* first = nullptr;
    const Controller* controller = nullptr;
    std::vector<const Budget*> budgets;
  };
  struct PodEntry {
    const NodeInfo* node_info = nullptr;
    std::size_t class_index = 0;
  };

  void index_pods();
  const PodEntry& entry_of(const Pod& pod) const {
    return entries_.at(static_cast<std::size_t>(&pod - workloads.pods.data()));
  }
  const EquivalenceClass& class_of(const Pod& pod) const { return classes_[entry_of(pod).class_index]; }

  std::unordered_map<std::string_view, NodeInfo> node_infos_;
  std::unordered_map<std::string_view, const PersistentVolume*> volumes_;
  std::vector<EquivalenceClass> classes_;
  std::vector<PodEntry> entries_;  // One for each pod.
};

// A function of a pod that has the same answer for equivalent pods, and so is asked once for a row of them.
template <typename Function>
class OncePerClass {
 public:
  using Answer = std::invoke_result_t<Function, const Pod&>;

  OncePerClass(const ClusterSnapshot& snapshot, Function function)
      : snapshot_(snapshot), function_(std::move(function)) {}

  // The answer lasts until the next call.
  const Answer& operator()(const Pod& pod) {
    const Pod* first = &snapshot_.representative_of(pod);
    if (std::exchange(asked_, first) != first) answer_ = function_(*first);
    return answer_;
  }

 private:
  const ClusterSnapshot& snapshot_;
  Function function_;
  const Pod* asked_ = nullptr;
  Answer answer_{};
};

}  // namespace repool::diff
