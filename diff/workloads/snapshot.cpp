#include "diff/workloads/snapshot.hpp"

#include <algorithm>

#include "diff/index/controller_index.hpp"
#include "diff/index/lookup.hpp"
#include "diff/index/selector_index.hpp"
#include "diff/workloads/node_affinity.hpp"

namespace repool::diff {
namespace {

// A pod with no owner is a workload by itself.
bool are_twins(const Pod& one, const Pod& other) {
  return one.owner && one.owner == other.owner && one.ns == other.ns && one.needs == other.needs &&
         one.labels == other.labels;
}

class BudgetIndex {
 public:
  explicit BudgetIndex(const std::vector<Budget>& budgets) : budgets_(budgets) {
    for (std::size_t number = 0; number < budgets_.size(); ++number) {
      const auto& budget = budgets_[number];
      if (budget.selector) selectors_.add(budget.ns, *budget.selector, number);
    }
  }

  std::vector<const Budget*> budgets_of(const Pod& pod) const {
    std::vector<std::size_t> candidates;
    selectors_.collect(pod.ns, pod.labels, candidates);
    sort_numbers(candidates);
    std::vector<const Budget*> found;
    for (const auto number : candidates) {
      if (covers(budgets_[number], pod)) found.push_back(&budgets_[number]);
    }
    return found;
  }

 private:
  const std::vector<Budget>& budgets_;
  SelectorIndex selectors_;
};

}  // namespace

Scene::Scene(const ClusterObservation& seen, const Policy& rules, std::set<std::string> removed,
             std::set<std::string> serviced)
    : observation(seen),
      workloads(seen.contents->workloads),
      fixtures(seen.contents->fixtures),
      policy(rules),
      nodes_by_label(seen.nodes),
      leaving(std::move(removed)),
      in_place(std::move(serviced)) {
  for (const auto& node : observation.nodes) {
    stations_[node.name] = {
        .node = &node, .locked = is_locked(node), .architecture = architecture_of(node.metadata.labels)};
  }
  for (const auto& name : leaving) stations_[name].leaving = true;
  for (const auto& name : in_place) stations_[name].in_place = true;
  volumes_.reserve(fixtures.volumes.size());
  for (const auto& volume : fixtures.volumes) {
    if (volume.state == PersistentVolume::State::Bound) volumes_[volume.claim] = &volume;
  }
  index_pods();
}

void Scene::index_pods() {
  const ControllerIndex controllers(workloads.controllers);
  const BudgetIndex budgets(workloads.budgets);
  entries_.reserve(workloads.pods.size());
  for (const auto& pod : workloads.pods) {
    if (twins_.empty() || !are_twins(*twins_.back().first, pod))
      twins_.push_back({&pod, controllers.controller_of(pod), budgets.budgets_of(pod)});
    const auto& own = station(pod.node);
    entries_.push_back({&own, twins_.size() - 1});
    if (own.is_drained() && !stays_on_node(pod) && !pod.terminates_at) moving.push_back(&pod);
  }
}

const Station& Scene::station(std::string_view node) const {
  static const Station unknown;
  const auto entry = stations_.find(node);
  return entry == stations_.end() ? unknown : entry->second;
}

std::string Scene::workload_of(const Pod& pod) const { return workload_name(pod, controller_of(pod)); }

const PersistentVolume* Scene::volume_of(const std::string& claim) const {
  return entry_or_null(volumes_, claim);
}

bool Scene::is_gated(const Pod& pod) const {
  return std::ranges::any_of(policy.gates, [&](const Gate& gate) { return covers(gate, pod); });
}

}  // namespace repool::diff
