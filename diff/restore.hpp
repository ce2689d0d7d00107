// Where a cluster that has lost all its control hosts is restored, and what its status then says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

struct RestorePlan {
  std::optional<Step> step;  // The creation of one control node. Nothing if there are refusals.
  std::vector<std::string> refusals;
  ClusterRecord record;  // With that node, and still with the lost ones, so that a later run asks them again.
};

// The observation has machines and hosts, and no API. `begun_on` is the node of an earlier try, if any.
RestorePlan plan_restore(const ClusterInput& input, const std::string& begun_on);

// Clears the pinned key of each control host at these endpoints that shows another.
void forget_reinstalled(ClusterRecord& record, const HostSurvey& hosts,
                        const std::vector<std::string>& endpoints);

// Without the control nodes that have no machine, or a silent one. A host that is still wanted keeps its pin.
ClusterRecord without_lost_nodes(ClusterRecord record, const ClusterSpec& spec, const HostSurvey& hosts);

}  // namespace repool::diff
