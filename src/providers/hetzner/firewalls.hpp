// The cluster's two firewalls, one for each role, and the servers that they have to cover.
#pragma once

#include <vector>

#include "model/firewall.hpp"
#include "providers/hetzner/shared_resources.hpp"

namespace repool::hetzner {

// `servers` may be anybody's. A firewall that is missing is listed if a server of ours needs it.
std::vector<FirewallState> read_firewalls(Project& project, const std::vector<Server>& servers);
void update_firewalls(Project& project, SharedResources& shared_resources, const FirewallSources& sources,
                      const Recheck& recheck);

}  // namespace repool::hetzner
