// Which hosts are a cluster's machines, from what was last seen of each. It does no I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hosts/inventory/probe.hpp"
#include "model/desired.hpp"
#include "model/record.hpp"
#include "providers/server_cache.hpp"

namespace repool::hosts {

// A Cluster context's content, and the cloud servers.
struct HostContext {
  std::string cluster;
  std::optional<ClusterSpec> spec;
  ClusterRecord record;
  std::vector<providers::CloudServer> servers;  // As last listed.

  // It refers to this.
  apply::ClusterContext cluster_context() const { return {cluster, spec ? &*spec : nullptr, &record}; }
  // Those that the cluster was built with, whatever the manifest says by now.
  const std::string& network() const { return spec && !record.initialised ? spec->network : record.network; }
  const PodNetwork& pod_network() const {
    return spec && !record.initialised ? spec->settings.network : record.pod_network;
  }
  // The network, the pods' range and the Services', with blanks between.
  std::string ranges() const;
  bool is_in_network(const std::string& address) const;
  // The manifest's pool that has this host, or null.
  const Pool* pool_of(const std::string& endpoint) const;
  // Throws once the cluster has left the manifest.
  const ClusterSpec& wanted() const;
  // Throws if the status has none.
  std::string mesh_address_of(const MachineIdentity& identity) const;
  // Null unless the status has this very server.
  const NodeRecord* record_of(const providers::CloudServer& server) const;
  // The pinned one, else the one that it was made with.
  std::string host_key_of(const providers::CloudServer& server) const;
};

inline HostLogin cloud_login(const std::string& address) { return {.endpoint = address, .port = 22}; }
inline bool is_cloud_login(const HostLogin& login) { return login == cloud_login(login.endpoint); }

// What this process has done, or is doing, to a host, and the host cannot be asked.
struct PendingOps {
  bool left_off = false;  // It was to be powered off, and did not answer.
  bool let_go = false;    // It was to be reset, and did not answer.
  bool withdrawing = false;
  bool leaving = false;  // It is being rebooted, stopped or reset.
};

struct ProbeResult {
  Contact contact = Contact::Silent;
  std::string problem;
  HostLogin login;
  std::string host_key;
  std::optional<Probe> probe;  // The last answer, even if it is silent now.
  PendingOps pending_ops;
};

struct ClaimedHost {
  Machine machine;
  std::string endpoint;
  Probe probe;  // If it does not answer, what was last seen or recorded.
  bool leaving = false;
  std::optional<providers::Server> server;  // Unless it is on a static host.

  const std::string& name() const { return machine.identity.name; }
  const HostState& state() const { return probe.state; }
  const HostRecord& found() const { return probe.state.found; }
  bool answers() const { return state().contact == Contact::Answers; }
  bool is_control() const { return machine.identity.role == Role::Control; }
  bool is_live_control() const { return is_control() && answers() && machine.running && state().set_up; }
};

struct Classification {
  std::vector<ClaimedHost> members;             // By name.
  std::map<std::string, Candidate> candidates;  // By endpoint: the other hosts.
};

// The ID of a recorded machine whose claim this process has not seen.
inline std::string unreachable_id(const MachineIdentity& identity) { return "unreachable:" + identity.name; }

// `probe_results` are by endpoint.
Classification classify(const HostContext& context, std::map<std::string, ProbeResult> probe_results);

}  // namespace repool::hosts
