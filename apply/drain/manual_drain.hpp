// Drains named nodes of any cluster, with no manifest, status or lease.
#pragma once

#include <string>
#include <vector>

#include "apply/ports/clock.hpp"
#include "apply/ports/cluster.hpp"
#include "apply/ports/reporter.hpp"
#include "model/policy.hpp"

namespace repool::apply {

struct DrainOutcome {
  std::vector<std::string> drained;
  std::vector<Wait> waits;        // One for each node that is not.
  std::vector<GateRecord> gates;  // The gate states that are still open.
};

// Works until all are empty, `policy.timeout` is over or a stop is requested. The cordons are the operator's
// own: they stay, and no reconcile undoes them. Throws, with nothing changed, if one of the nodes does not
// exist. With no names, it only takes the gates' open gate states to their end.
DrainOutcome drain_nodes(Cluster& api, Clock& clock, Reporter& reporter,
                         const std::vector<std::string>& names, const DrainPolicy& policy,
                         const std::vector<Gate>& gates = {});

}  // namespace repool::apply
