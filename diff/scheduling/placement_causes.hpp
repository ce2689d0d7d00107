// Why a pod has nowhere to go, in words.
#pragma once

#include <string>

#include "diff/scheduling/simulator.hpp"

namespace repool::diff {

struct PlacementCause {
  std::string cause;   // A clause.
  std::string remedy;  // Sentences.
};

PlacementCause explain_obstacle(const ClusterSnapshot& snapshot, const Simulation& simulation,
                                const PodBatch& batch, const FitError& fit_error);

}  // namespace repool::diff
