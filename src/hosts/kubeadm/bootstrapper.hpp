// Makes machines into nodes and upgrades them, with kubeadm. The calls are those of ports/hosts.hpp.
#pragma once

#include <mutex>

#include "hosts/connection/api_tunnel.hpp"
#include "hosts/kubeadm/config.hpp"

namespace repool::hosts {

class Bootstrapper {
 public:
  Bootstrapper(HostSet& host_set, ApiTunnel& access) : host_set_(host_set), access_(access) {}

  void prepare(const Machine& machine, const Version& version);
  void initialise(const Machine& machine, const Version& version);
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata);
  void upgrade(const Machine& machine, const Version& version);

 private:
  // Once no task is at work on it.
  ClaimedHost settled(const Machine& machine);
  void finish_first_boot(const ClaimedHost& member);
  Script node_script(const std::string& name, const ClaimedHost& member, const Version& version,
                     StringMap values);
  void require_new_cluster();
  void enter_mesh(const Machine& machine);
  void publish_settings();
  void undo_failed_join(const ClaimedHost& member);
  void run_join(const ClaimedHost& member, const Version& version);
  void register_again(const ClaimedHost& member, const NodeMetadata& metadata);

  HostSet& host_set_;
  ApiTunnel& access_;
  std::mutex publishing_;
};

NodeSetup setup_of(const ClaimedHost& member, const HostContext& context, const Version& version);

}  // namespace repool::hosts
