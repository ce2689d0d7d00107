// One call to the Eviction API, and what its answer means.
#pragma once

#include <stop_token>

#include "apply/ports/cluster.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

// As Cluster::evict; `only_at_version` may be empty. It is never retried: the drain decides when to try
// again.
apply::Eviction evict_pod(Client& client, const Pod& pod, const std::string& only_at_version,
                          const std::stop_token& stop);

// As Cluster::delete_if_unready.
bool delete_unready_pod(Client& client, const Pod& pod, const std::stop_token& stop);

}  // namespace repool::kube
