// The way to a cluster's API and etcd: SSH forwards to its control hosts, and credentials that are read
// there and stay in memory. May be used from several threads.
#pragma once

#include <memory>
#include <mutex>

#include "hosts/connection/host_set.hpp"
#include "kube/client/client.hpp"

namespace repool::hosts {

// Lasts for as long as the control plane is the same, and its credentials are good.
struct Session {
  std::string authority;
  http::Options api_login;
  std::shared_ptr<apply::Cluster> cluster;
  std::shared_ptr<kube::Client> client;
  std::shared_ptr<apply::Etcd> etcd;
};

class ApiTunnel {
 public:
  explicit ApiTunnel(std::shared_ptr<HostSet> host_set) : host_set_(std::move(host_set)) {}

  // As Hosts::connect. The API is reached through one control host's proxy, so that an API server's restart
  // is hidden as it is from the nodes; each call moves on to another host if that one is unfit.
  std::shared_ptr<const Session> connect();
  // Likewise, for a cluster that must have an API.
  std::shared_ptr<const Session> require();
  // For when a host is about to go or is back, and the API may be used before the next `connect`. It does not
  // mind if there is none.
  void reconsider();
  // The control node that the API is reached through.
  ClaimedHost gateway();

 private:
  void choose_gateway(const std::vector<ClaimedHost>& controls);
  // Empty if a ready API server answers at that port of the host.
  std::string problem_at(const ClaimedHost& control, int port);
  void open_session(const ClaimedHost& control);
  bool needs_new_session(const ClaimedHost& control) const;
  void lead_through(const ClaimedHost& control, int port);

  const std::shared_ptr<HostSet> host_set_;
  std::mutex mutex_;
  std::shared_ptr<Session> session_;
  std::optional<Time> login_expires_;
  std::string socket_;  // A link to `forward_`, so that the session's clients follow a move.
  std::string forward_;
  std::optional<ClaimedHost> gateway_;
  std::chrono::steady_clock::time_point checked_at_;
  std::map<std::string, std::unique_ptr<http::Client>> checkers_;  // By forward.
};

}  // namespace repool::hosts
