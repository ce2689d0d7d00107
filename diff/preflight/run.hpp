// Runs the checks of a preflight on what one of our clusters is about to go through.
#pragma once

#include <optional>
#include <vector>

#include "diff/preflight/checks/checks.hpp"
#include "diff/scheduling/placement.hpp"
#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// How far a preflight looks beyond the plan at hand.
struct PreflightOptions {
  std::optional<Version> goal;  // The last version, of which the manifest's is the first upgrade edge.
  bool first_upgrade_edge_is_open = false;  // Nobody has named its patch.
  bool thorough = false;  // Somebody asked for it, so it looks even where nothing is drained.
};

// The upgrades that lie ahead, the first of which these steps make.
std::vector<UpgradeEdge> upgrade_edges_of(const Inventory& inventory, const std::vector<Step>& steps,
                                          const PreflightOptions& preflight_options);

// Without the cluster's contents, these are only the known risks.
std::vector<Risk> findings_of(const Inventory& inventory, const std::vector<Step>& steps,
                              const PreflightOptions& preflight_options);

// LocalDataLoss, if these nodes of any cluster go.
std::vector<Risk> data_lost_with(const ClusterObservation& observation, const Policy& policy,
                                 const std::set<std::string>& nodes);

// Every check but those of versions, and of data that goes with a machine.
std::vector<Risk> drain_findings(const ClusterSnapshot& snapshot,
                                 const std::vector<CandidateNode>& candidates);
// Those of draining each node in turn, with a warning for the data that replacing them would lose.
std::vector<Risk> findings_of_any_drain(const ClusterObservation& observation, const Policy& policy);

// Each upgrade edge with its own risks and those that concern them all. With no upgrade edge, that is
// `staying` alone.
std::vector<ConditionalUpdate> conditional_updates(const std::vector<UpgradeEdge>& upgrade_edges,
                                                   const std::optional<Version>& staying,
                                                   const std::vector<Risk>& risks);

inline void append(std::vector<Risk>& risks, std::vector<Risk> more) {
  risks.insert(risks.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace repool::diff
