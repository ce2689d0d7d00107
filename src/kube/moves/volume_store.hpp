// The Volumes port, on a Kubernetes API server.
#pragma once

#include <memory>
#include <stop_token>

#include "apply/ports/volumes.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

// It refers to the client.
std::unique_ptr<apply::Volumes> open_volumes(Client& client, std::stop_token stop);

}  // namespace repool::kube
