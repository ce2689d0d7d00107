// When a cluster's providers are cleared of what no machine uses, and when they leave its record.
#pragma once

#include "apply/status/status_writer.hpp"

namespace repool::apply {

// Each call is about the plan that the current record was made from.
class ProviderGc {
 public:
  ProviderGc(const Ports& ports, StatusWriter& status, const ClusterSpec* spec)
      : ports_(ports), status_(status), spec_(spec) {}

  bool applies_to(const ClusterPlan& plan) const;
  // Whether the record has one that the manifest no longer uses.
  bool has_retired_provider(const ClusterPlan& plan) const;

  // Both need the lease. The first acts once, since a rollout may wait for days, and only warns if it fails.
  void after_earlier_runs(const ClusterPlan& plan);
  // Before the status says Converged, so that a run which is killed here leaves the next one a reason to go
  // on.
  void conclude(const ClusterPlan& plan);

 private:
  bool is_retired(const std::string& provider) const;
  void store_deletions();

  const Ports& ports_;
  StatusWriter& status_;
  const ClusterSpec* spec_;
  bool has_begun_ = false;
};

}  // namespace repool::apply
