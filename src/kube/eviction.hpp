// One call to the Eviction API, and what its answer means.
#pragma once

#include <stop_token>

#include "apply/ports/cluster.hpp"
#include "kube/client.hpp"

namespace repool::kube {

// As Cluster::evict. It is never retried: the drain decides when to try again.
apply::Eviction evict_pod(Client& client, const Pod& pod, const std::stop_token& stop);

}  // namespace repool::kube
