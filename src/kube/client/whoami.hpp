// Who a login is to the API server.
#pragma once

#include <string>

#include "kube/kubeconfig/kubeconfig.hpp"

namespace repool::kube {

// As `kubectl auth whoami`. Empty if the server does not say, as one before Kubernetes 1.28, or cannot be
// asked.
std::string whoami(const Connection& connection);

}  // namespace repool::kube
