// The Gates port on a real API server.
#pragma once

#include <memory>
#include <stop_token>

#include "apply/ports/gates.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

// `client` must outlive it. Once `stop` is requested, calls end at once.
std::unique_ptr<apply::Gates> open_gates(Client& client, std::stop_token stop = {});

}  // namespace repool::kube
