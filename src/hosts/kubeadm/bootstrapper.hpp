// Makes machines into nodes and upgrades them, with kubeadm. The calls are those of ports/hosts.hpp.
#pragma once

#include <mutex>

#include "hosts/connection/api_tunnel.hpp"
#include "hosts/kubeadm/archive.hpp"
#include "hosts/kubeadm/config.hpp"
#include "hosts/kubeadm/serving_certificates.hpp"

namespace repool::hosts {

class Bootstrapper {
 public:
  Bootstrapper(HostSet& host_set, ApiTunnel& access) : host_set_(host_set), access_(access) {}

  void prepare(const Machine& machine, const Version& version);
  void initialise(const Machine& machine, const Version& version);
  // As `initialise`, for a cluster whose other control hosts the caller knows to be lost.
  void restore(const Machine& machine, const Version& version, const Archive& archive,
               const Recheck& recheck);
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata);
  bool prepare_upgrade(const Machine& machine, const Version& version);
  void upgrade(const Machine& machine, const Version& version);
  void upgrade_etcd(const Machine& machine, const Version& version);
  void approve_certificate(const Machine& machine);

 private:
  // Once no task is at work on it.
  ClaimedHost settled(const Machine& machine);
  void finish_first_boot(const ClaimedHost& member);
  Script node_script(const std::string& name, const ClaimedHost& member, const Version& version,
                     StringMap values);
  void require_new_cluster();
  void enter_mesh(const Machine& machine);
  // `archive` is null for a new cluster.
  void run_init(const Machine& machine, const Version& version, const Archive* archive);
  void publish_settings();
  void undo_failed_join(const ClaimedHost& member);
  void run_join(const ClaimedHost& member, const Version& version);
  void register_again(const ClaimedHost& member, const NodeMetadata& metadata);
  void describe_instance(const ClaimedHost& member);
  void await_serving_certificate(const Machine& machine);

  HostSet& host_set_;
  ApiTunnel& access_;
  std::mutex publishing_;
  std::mutex spreading_;
};

NodeSetup setup_of(const ClaimedHost& member, const HostContext& context, const Version& version);
KubeletNames kubelet_names_of(const ClaimedHost& member);

}  // namespace repool::hosts
