// Reconciles one cluster: observe, plan, take the steps that are ready, and observe again.
#pragma once

#include <optional>
#include <string>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

struct ClusterOutcome {
  std::optional<ClusterRecord> record;  // Nothing if the cluster is neither wanted nor there.
  bool superseded = false;              // It stopped because a newer commit has come.
  bool finished = false;                // It converged, or was refused, and that is on record.
  bool destroyed = false;
  Time changes_at = Time::max();  // When the same facts will give another plan, by the runner's clock.
};

// Works until the cluster has converged, the deadline has passed, a stop is requested, or the policy's
// schedule allows nothing more before the deadline. Then it records how it stands. The lease is taken only
// once there is something to change or to record. A failure is the phase Failed.
ClusterOutcome reconcile_cluster(const Ports& ports, const ReconcileRequest& request,
                                 const std::string& cluster, const ClusterRecord* stored);

}  // namespace repool::apply
