// Makes machines into nodes and upgrades them, with kubeadm. The calls are those of the Hosts port.
#pragma once

#include <mutex>

#include "hosts/connection/api_tunnel.hpp"
#include "hosts/kubeadm/config.hpp"

namespace repool::hosts {

class Builder {
 public:
  Builder(Fleet& fleet, ApiAccess& access) : fleet_(fleet), access_(access) {}

  void prepare(const Machine& machine, const Version& version);
  void initialise(const Machine& machine, const Version& version);
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata);
  void upgrade(const Machine& machine, const Version& version);

 private:
  // Once no task is at work on it.
  Member settled(const Machine& machine);
  void finish_first_boot(const Member& member);
  Script node_script(const std::string& name, const Member& member, const Version& version, StringMap values);
  void require_new_cluster();
  void enter_mesh(const Machine& machine);
  void publish_settings();
  void undo_failed_join(const Member& member);
  void run_join(const Member& member, const Version& version);
  void register_again(const Member& member, const NodeMetadata& metadata);

  Fleet& fleet_;
  ApiAccess& access_;
  std::mutex publishing_;
};

NodeSetup setup_of(const Member& member, const Brief& brief, const Version& version);

}  // namespace repool::hosts
