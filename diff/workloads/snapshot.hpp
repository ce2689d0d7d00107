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

// A node's part in a scene.
struct Station {
  const Node* node = nullptr;  // Null if there is no such Node.
  bool leaving = false;
  bool in_place = false;
  bool locked = false;
  std::string architecture;

  bool is_drained() const { return leaving || in_place; }
};

// It refers to its parts, and is asked only about its own pods. Each lookup takes a time that does not grow
// with the whole cluster.
class Scene {
 public:
  // The observation has to have contents.
  Scene(const ClusterObservation& seen, const Policy& rules, std::set<std::string> removed,
        std::set<std::string> serviced);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  const Station& station(std::string_view node) const;
  const Station& station_of(const Pod& pod) const { return *entry_of(pod).station; }
  bool drains(const std::string& node) const { return station(node).is_drained(); }
  const Node* node(const std::string& name) const { return station(name).node; }
  // Twins follow each other in the list of pods, and have the same namespace, owner, labels and needs. Most
  // replicas are twins.
  const Pod& first_twin_of(const Pod& pod) const { return *twins_of(pod).first; }
  // A Deployment rather than its ReplicaSet. Null unless it is of a kind that Workloads holds.
  const Controller* controller_of(const Pod& pod) const { return twins_of(pod).controller; }
  // "Deployment shop/web"; "Pod shop/debug" for one that has no controller.
  std::string workload_of(const Pod& pod) const;
  // In the order of the view.
  const std::vector<const Budget*>& budgets_of(const Pod& pod) const { return twins_of(pod).budgets; }
  // The bound volume of the claim "namespace/name", or null.
  const PersistentVolume* volume_of(const std::string& claim) const;
  bool is_gated(const Pod& pod) const;

  const ClusterObservation& observation;
  const Workloads& workloads;
  const Fixtures& fixtures;
  const Policy& policy;
  NodesByLabel nodes_by_label;
  std::set<std::string> leaving;   // Nodes that are drained for good.
  std::set<std::string> in_place;  // Nodes that are drained one at a time, and come back.
  // The pods that those drains evict, but for any that are terminating. By namespace and name.
  std::vector<const Pod*> moving;

 private:
  struct Twins {
    const Pod* first = nullptr;
    const Controller* controller = nullptr;
    std::vector<const Budget*> budgets;
  };
  struct PodEntry {
    const Station* station = nullptr;
    std::size_t twins = 0;
  };

  void index_pods();
  const PodEntry& entry_of(const Pod& pod) const {
    return entries_.at(static_cast<std::size_t>(&pod - workloads.pods.data()));
  }
  const Twins& twins_of(const Pod& pod) const { return twins_[entry_of(pod).twins]; }

  std::unordered_map<std::string_view, Station> stations_;
  std::unordered_map<std::string_view, const PersistentVolume*> volumes_;
  std::vector<Twins> twins_;
  std::vector<PodEntry> entries_;  // One for each pod.
};

// A function of a pod that has the same answer for twins, and so is asked once for a row of them.
template <typename Function>
class OnceForTwins {
 public:
  using Answer = std::invoke_result_t<Function, const Pod&>;

  OnceForTwins(const Scene& scene, Function function) : scene_(scene), function_(std::move(function)) {}

  // The answer lasts until the next call.
  const Answer& operator()(const Pod& pod) {
    const Pod* first = &scene_.first_twin_of(pod);
    if (std::exchange(asked_, first) != first) answer_ = function_(*first);
    return answer_;
  }

 private:
  const Scene& scene_;
  Function function_;
  const Pod* asked_ = nullptr;
  Answer answer_{};
};

}  // namespace repool::diff
