// What is done to a node that runs, besides upgrading it. The calls are those of ports/hosts.hpp.
#pragma once

#include "hosts/connection/api_tunnel.hpp"

namespace repool::hosts {

void renew_certificates(HostSet& host_set, const Machine& machine);
void reboot(HostSet& host_set, ApiTunnel& access, const Machine& machine);
void restart_kubelet(HostSet& host_set, const Machine& machine);
void request_reboot(HostSet& host_set, ApiTunnel& access, const Machine& machine);
void withdraw(HostSet& host_set, const Machine& machine);
void reinstate(HostSet& host_set, const Machine& machine);

}  // namespace repool::hosts
