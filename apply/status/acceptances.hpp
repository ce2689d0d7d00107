// Who accepted which risks, for the status.
#pragma once

#include <vector>

#include "apply/pass/reconcile_request.hpp"
#include "model/record.hpp"

namespace repool::apply {

// The acceptances for `record`, whose risks are those of this commit's plan. `before` is null if there was no
// record. They outlast their rollout, and give way to those of the next.
std::vector<Acceptance> acceptances_for(const ClusterRecord& record, const ClusterRecord* before,
                                        const SourceRevision& source_revision);

}  // namespace repool::apply
