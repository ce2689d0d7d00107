// What the status keeps of each node's host: its login, its pinned key and its mesh address.
#pragma once

#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// What was recorded, brought up to date by what the host says, if it was asked and answers.
HostRecord known_host(const NodeRecord* record, const HostState* host);

// For a node that joins now.
HostRecord new_host(const ClusterSpec& cluster, const Pool& pool, const std::string& endpoint);

// Sets `host` on the records of the nodes and of the nodes that `plan` creates.
void record_hosts(const Inventory& inventory, const ClusterPlan& plan, std::vector<NodeRecord>& nodes);

}  // namespace repool::diff
