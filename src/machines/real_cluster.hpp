// Real hosts, reached over SSH, behind apply's ports.
#pragma once

#include <memory>
#include <string>

#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "hosts/connection/options.hpp"

namespace repool::hosts {

// One cluster's. They share their connections.
struct Adapters {
  std::unique_ptr<apply::Machines> machines;
  std::unique_ptr<apply::Hosts> hosts;
};

// Asks nobody.
Adapters open_hosts(Options options);
class HostSet;
class ApiTunnel;
Adapters open_hosts(const std::shared_ptr<HostSet>& host_set, const std::shared_ptr<ApiTunnel>& access);

struct UserLogin {
  std::string name;
  std::vector<std::string> groups;
  Duration ttl;
};

// From a live control node, for an administrator unless there is a `user`. It needs no other file, and holds
// a credential.
std::string kubeconfig(Options options, const apply::ClusterContext& cluster_context,
                       const std::optional<UserLogin>& user = {});

// As Backups::back_up, on the first control node where that works. Returns where the backup is.
std::string take_backup(Options options, const apply::ClusterContext& cluster_context);

}  // namespace repool::hosts
