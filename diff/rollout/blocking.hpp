// Which of a plan's steps may be taken now, and what each of the others waits for.
#pragma once

#include "diff/preflight/admission.hpp"
#include "diff/steps/phases.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// Sets `hold` and `repel_pods` on steps that are in order, and adds the waits that have no step.
void set_holds(const Inventory& inventory, const RolloutPhases& phases, RiskHolds risks, ClusterPlan& plan);

}  // namespace repool::diff
