#include "diff/workloads/snapshot.hpp"

#include <algorithm>

#include "diff/index/budget_index.hpp"
#include "diff/index/controller_index.hpp"
#include "diff/index/lookup.hpp"
#include "diff/workloads/node_affinity.hpp"

namespace repool::diff {
namespace {

// A pod with no owner is a workload by itself.
bool are_equivalent(const Pod& one, const Pod& other) {
  return one.owner && one.owner == other.owner && one.ns == other.ns && one.needs == other.needs &&
         one.labels == other.labels;
}

}  // namespace

ClusterSnapshot::ClusterSnapshot(const ClusterObservation& seen, const Policy& rules,
                                 std::set<std::string> removed, std::set<std::string> serviced)
    : observation(seen),
      workloads(seen.contents->workloads),
      cluster_objects(seen.contents->cluster_objects),
      policy(rules),
      nodes_by_label(seen.nodes),
      leaving(std::move(removed)),
      in_place(std::move(serviced)) {
  for (const auto& node : observation.nodes) {
    node_infos_[node.name] = {
        .node = &node, .locked = is_locked(node), .architecture = architecture_of(node.metadata.labels)};
  }
  for (const auto& name : leaving) node_infos_[name].leaving = true;
  for (const auto& name : in_place) node_infos_[name].in_place = true;
  volumes_.reserve(cluster_objects.volumes.size());
  for (const auto& volume : cluster_objects.volumes) {
    if (volume.state == PersistentVolume::State::Bound) volumes_[volume.claim] = &volume;
  }
  index_pods();
}

void ClusterSnapshot::index_pods() {
  const ControllerIndex controllers(workloads.controllers);
  const BudgetIndex budgets(workloads.budgets);
  entries_.reserve(workloads.pods.size());
  for (const auto& pod : workloads.pods) {
    if (classes_.empty() || !are_equivalent(*classes_.back().first, pod))
      classes_.push_back({&pod, controllers.controller_of(pod), budgets.budgets_of(pod)});
    const auto& own = node_info(pod.node);
    entries_.push_back({&own, classes_.size() - 1});
    // One that surges has its replacement already.
    if (own.is_drained() && !stays_on_node(pod) && !pod.terminates_at && !pod.surge) moving.push_back(&pod);
  }
}

const NodeInfo& ClusterSnapshot::node_info(std::string_view node) const {
  static const NodeInfo unknown;
  const auto entry = node_infos_.find(node);
  return entry == node_infos_.end() ? unknown : entry->second;
}

std::string ClusterSnapshot::workload_of(const Pod& pod) const {
  return workload_name(pod, controller_of(pod));
}

const PersistentVolume* ClusterSnapshot::volume_of(const std::string& claim) const {
  return entry_or_null(volumes_, claim);
}

bool ClusterSnapshot::is_gated(const Pod& pod) const {
  return std::ranges::any_of(policy.gates, [&](const Gate& gate) { return covers(gate, pod); });
}

}  // namespace repool::diff
