// The Machines port on hosts that exist already. To make a machine is to claim one, and to destroy it is to
// reset it.
#pragma once

#include <memory>

#include "apply/ports/machines.hpp"
#include "hosts/connection/api_tunnel.hpp"

namespace repool::hosts {

std::unique_ptr<apply::Machines> open_static_machines(std::shared_ptr<HostSet> host_set,
                                                      std::shared_ptr<ApiTunnel> access);

}  // namespace repool::hosts
