// All that a supervisor runs: the machines, and the control planes that live on them. May be used from
// several threads. Each change is whole, whenever the supervisor or its caller is killed.
#pragma once

#include "sandbox/control_plane/control_plane.hpp"
#include "sandbox/store/folder.hpp"

namespace repool::sandbox {

class SupervisorState {
 public:
  // Resumes what the folder holds.
  SupervisorState(Folder folder, Runtime runtime);

  std::vector<MachineRecord> list();
  std::vector<MachineRecord> list(const std::string& cluster);
  MachineRecord create(const MachineRecord& wanted);
  // Both end its etcd member's process, and leave it a member.
  void power_off(const std::string& id);
  // With the last machine that has a member, the cluster's control plane and data go.
  void destroy(const std::string& id);

  void update_mesh(const std::string& cluster);
  // The cluster's machines or API servers have changed, unknown to those that do not answer.
  void note_change_of_peers(const std::string& cluster);
  std::vector<etcd::Peer> peers(const std::string& cluster);

  // These wait for the control plane to be ready.
  std::optional<Access> access(const std::string& cluster, const std::stop_token& stop);
  void await_all(const std::stop_token& stop);

  // Those with a control plane.
  std::vector<std::string> clusters();

  MachineStore& machine_store() { return machine_store_; }
  // Null if it has none.
  std::shared_ptr<ControlPlane> find_plane(const std::string& cluster);
  // Starts one on this machine, unless it is part of one. Throws if its cluster has one elsewhere.
  std::shared_ptr<ControlPlane> found_plane(const std::string& id);

 private:
  bool has_member(const std::string& cluster) const;

  const Folder folder_;
  const Runtime runtime_;
  MachineStore machine_store_;
  // Also held while machines come and go, so that nobody sees a control plane without a member.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ControlPlane>> planes_;
};

}  // namespace repool::sandbox
