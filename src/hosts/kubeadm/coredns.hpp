// kubeadm starts both CoreDNS replicas on the first node, so that one failure would end all DNS.
#pragma once

#include <stop_token>
#include <string>

#include "hosts/connection/api_tunnel.hpp"

namespace repool::hosts {

// If all replicas are on one other node that is not locked, evicts one, once `joined` takes pods.
void spread_coredns(const Session& session, const std::string& joined, const std::stop_token& stop);

}  // namespace repool::hosts
