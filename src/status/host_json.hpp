// What a status file says of hosts and their providers. Whoever can push to the status branch can write it,
// and it goes on to ssh, to OpenTofu and to the hosts, so every value has to have its shape. For this folder
// only.
#pragma once

#include "status/shared_json.hpp"

namespace repool::report {

// Fields that are empty are left out.
Json host_json(const HostRecord& host);
HostRecord read_host(const Json& json);

Json pod_network_json(const PodNetwork& network);
PodNetwork read_pod_network(const Json& json);

Json provider_json(const CloudProvider& provider);
CloudProvider read_provider(const Json& json);

// Throws, naming the field but not its value.
void check_host_values(const ClusterRecord& record);

}  // namespace repool::report
