// The Cluster port on a real API server.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "apply/ports/cluster.hpp"
#include "kube/client/limits.hpp"
#include "kube/kubeconfig/kubeconfig.hpp"

namespace repool::kube {

// A view is listed and watched only from its first use. `on_change` is called, from any thread, after one
// changes. Once `stop` is requested, calls that wait on the server end at once with Unavailable.
std::shared_ptr<apply::Cluster> open_cluster(Connection connection, std::function<void()> on_change,
                                             const Limits& limits = {}, std::stop_token stop = {});

}  // namespace repool::kube
