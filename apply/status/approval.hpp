// A person's word on a canary, written into the status for the next run to act on.
#pragma once

#include <string>
#include <variant>

#include "apply/ports/status_store.hpp"

namespace repool::apply {

struct Approval {
  std::string cluster;
  std::string by;
  bool retry = false;  // A halted rollout begins its canary again.
};

// Returns the new record, or who holds the lease. Throws Error unless the cluster's canary waits for this.
std::variant<ClusterRecord, LeaseHolder> approve(StatusStore& store, const Approval& approval, Time now);

}  // namespace repool::apply
