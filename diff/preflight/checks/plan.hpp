// What is refused, and what people should know before a plan is applied.
#pragma once

#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// Changes that have no safe plan at all. No policy accepts them.
std::vector<Risk> forbidden_changes(const Inventory& inventory);

// The wanted hosts that are not to be touched: another cluster's, or not the ones that were pinned.
std::vector<Risk> refused_hosts(const Inventory& inventory);

// The risks of taking these steps, and whatever the manifest asks for that they leave out.
std::vector<Risk> risks_of(const Inventory& inventory, const ClusterPlan& plan);

// Those of them that concern the providers of a cluster that is in the manifest.
std::vector<Risk> cloud_risks(const Inventory& inventory, const ClusterPlan& plan);
std::vector<Risk> version_risks(const Inventory& inventory, const ClusterPlan& plan);

// The blockers for static hosts that this plan takes while another cluster still has them.
std::vector<Risk> hosts_of_other_clusters(const ClusterPlan& plan, const Recorded& recorded);

}  // namespace repool::diff
