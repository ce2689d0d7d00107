// Reads what a preflight needs. It changes nothing.
#pragma once

#include "apply/ports/cluster.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"

namespace repool::apply {

// Any cluster's Nodes and contents.
ClusterObservation inspect(Cluster& api, bool with_api_uses);

// For the preflight in a plan. No watch shows the cluster objects, so they are kept for a while.
class PreflightReader {
 public:
  // Adds the contents if the plan drains a node or deletes a machine. Returns whether it did, so that `plan`
  // is out of date.
  bool extend(Cluster& api, const ClusterPlan& plan, ClusterObservation& observation);

 private:
  ClusterObjects cluster_objects_;
  bool has_api_uses_ = false;
  Time expires_;
};

}  // namespace repool::apply
