// Making a server with its volume, or finishing one that an earlier try left.
#pragma once

#include "providers/hetzner/project.hpp"
#include "providers/hetzner/shared_resources.hpp"
#include "providers/provider.hpp"

namespace repool::hetzner {

// If Hetzner refuses the server, or fails to start it for the first time, neither it nor its volume is left.
Server create_server(Project& project, SharedResources& shared_resources,
                     const providers::CreateRequest& order);

}  // namespace repool::hetzner
