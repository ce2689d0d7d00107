// The Machines port for all of a real cluster: the servers of its providers, and its static hosts.
#pragma once

#include <memory>

#include "apply/ports/machines.hpp"
#include "hosts/connection/api_tunnel.hpp"

namespace repool::hosts {

std::unique_ptr<apply::Machines> open_machines(const std::shared_ptr<HostSet>& host_set,
                                               const std::shared_ptr<ApiTunnel>& access);

}  // namespace repool::hosts
