// The Addons port on a real API server.
#pragma once

#include <memory>
#include <stop_token>

#include "apply/ports/addons.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

// `connection` is the client's, for Helm.
std::unique_ptr<apply::Addons> open_addons(Client& client, Connection connection, std::stop_token stop);

}  // namespace repool::kube
