// What is done to a node that runs, besides upgrading it. The calls are those of the Hosts port.
#pragma once

#include "hosts/connection/api_tunnel.hpp"

namespace repool::hosts {

void renew_certificates(Fleet& fleet, const Machine& machine);
void reboot(Fleet& fleet, ApiAccess& access, const Machine& machine);
void restart_kubelet(Fleet& fleet, const Machine& machine);
void request_reboot(Fleet& fleet, ApiAccess& access, const Machine& machine);
void withdraw(Fleet& fleet, const Machine& machine);
void reinstate(Fleet& fleet, const Machine& machine);

}  // namespace repool::hosts
