// The parts of `workload_risks`, and what they share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diff/preflight/checks/checks.hpp"
#include "diff/scheduling/surge_rules.hpp"

namespace repool::diff {

using PodGroup = std::vector<const Pod*>;

// BudgetNeverAllows and BudgetsOverlap.
std::vector<Risk> budget_risks(const ClusterSnapshot& snapshot);

// Each sorted, and with no repeats.
std::vector<std::string> workloads_of(const ClusterSnapshot& snapshot, const PodGroup& pods);
std::vector<std::string> nodes_of(const PodGroup& pods);

// What all of a workload's pods share. Empty for one that has no controller.
std::string_view workload_uid(const ClusterSnapshot& snapshot, const Pod& pod);

// As SurgeRules::obstacle.
std::string surge_obstacle(const ClusterSnapshot& snapshot, const SurgeRules& rules, const Pod& pod);

}  // namespace repool::diff
