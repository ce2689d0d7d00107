// Whether the pods that a rollout evicts will have somewhere to go.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diff/inventory.hpp"
#include "diff/scene.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// A node that takes pods once the rollout is over.
struct Site {
  std::string name;
  std::string pool;  // Empty if it is not ours.
  StringMap labels;
  std::vector<Taint> taints;
  std::optional<Resources> allocatable;  // Nothing if that is not known.
  bool planned = false;                  // It has no Node yet, so none of its DaemonSets' pods either.
  std::set<std::string> unknown_labels;  // The keys that it may or may not get.
  std::vector<Taint> soft_taints;        // Those with PreferNoSchedule.
};

// Of any cluster: its nodes that are open to pods and are not leaving.
std::vector<Site> present_sites(const Scene& scene);
// Of ours: those, as they will be labelled and tainted, and the nodes that the steps create.
std::vector<Site> future_sites(const Scene& scene, const Inventory& inventory,
                               const std::vector<Step>& steps);

// NowhereToGo, PlacementUnknown and ArchitectureChange. The pods of locked nodes are placed last.
std::vector<Risk> placement_risks(const Scene& scene, const std::vector<Site>& sites);

}  // namespace repool::diff
