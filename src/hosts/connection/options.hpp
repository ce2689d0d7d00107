// How a cluster's hosts and providers are reached.
#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "providers/server_cache.hpp"

namespace repool::hosts {

struct Options {
  // That of cloud machines if the secret has no name. Throws if there is none. May be called from several
  // threads.
  std::function<std::string(const SecretRef&)> private_key;
  std::filesystem::path ssh_config;  // Empty: the user's own.
  // For a plan, whose manifest anyone may have written: only the hosts in the record are asked, with the
  // logins and keys that are there, and nothing is changed.
  bool recorded_hosts_only = false;
  // The exceptions to that: whether a cluster's host that is only in the manifest may be asked too.
  std::function<bool(const std::string& cluster, const HostLogin&)> may_ask_new_host;
  std::filesystem::path backup_dir;            // Empty: snapshots stay on their hosts.
  std::vector<std::string> backup_recipients;  // age's. None: the SSH key of the host that is backed up.
  providers::CloudOptions clouds;
  std::function<void()> on_change;  // Handed to kube::open_cluster.
  std::stop_token stop;             // Calls that wait then end with Unavailable.
};

}  // namespace repool::hosts
