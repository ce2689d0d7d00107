// Real hosts, reached over SSH, behind apply's ports.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "providers/clouds.hpp"

namespace repool::hosts {

struct Options {
  // That of cloud machines if the secret has no name. Throws if there is none. May be called from several
  // threads.
  std::function<std::string(const SecretRef&)> private_key;
  std::filesystem::path ssh_config;  // Empty: the user's own.
  // For a plan, whose manifest anyone may have written: only the hosts in the record are asked, with the
  // logins and keys that are there, and nothing is changed.
  bool recorded_hosts_only = false;
  std::filesystem::path backup_dir;            // Empty: snapshots stay on their hosts.
  std::vector<std::string> backup_recipients;  // age's. None: the SSH key of the host that is backed up.
  providers::CloudOptions clouds;
  std::function<void()> on_change;  // Handed to kube::open_cluster.
  std::stop_token stop;             // Calls that wait then end with Unavailable.
};

// One cluster's. They share their connections.
struct Adapters {
  std::unique_ptr<apply::Machines> machines;
  std::unique_ptr<apply::Hosts> hosts;
};

// Asks nobody.
Adapters open_hosts(Options options);

// An administrator's kubeconfig from a live control node. It needs no other file, and holds a credential.
std::string kubeconfig(Options options, const apply::Briefing& briefing);

}  // namespace repool::hosts
