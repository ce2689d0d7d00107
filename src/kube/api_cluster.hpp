// The Cluster port on a real API server.
#pragma once

#include <functional>
#include <memory>

#include "apply/ports/cluster.hpp"
#include "kube/kubeconfig.hpp"

namespace repool::kube {

// A view is listed and watched only from its first use. `on_change` is called, from any thread, after one
// changes.
std::shared_ptr<apply::Cluster> open_cluster(Connection connection, std::function<void()> on_change);

}  // namespace repool::kube
