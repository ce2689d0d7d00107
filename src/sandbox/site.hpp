// All that a supervisor runs: the machines, and the control planes that live on them. May be used from
// several threads. Each change is whole, whenever the supervisor or its caller is killed.
#pragma once

#include "model/version.hpp"
#include "sandbox/control_plane.hpp"
#include "sandbox/folder.hpp"

namespace repool::sandbox {

class Site {
 public:
  // Resumes what the folder holds.
  Site(Folder folder, Runtime runtime);

  std::vector<MachineRecord> list();
  MachineRecord create(const MachineRecord& wanted);
  void power_off(const std::string& id);
  // With a cluster's last control machine, its control plane and data go.
  void destroy(const std::string& id);

  // These wait for the control plane to be ready.
  void initialise(const Machine& machine, const std::stop_token& stop);
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata,
            const std::stop_token& stop);
  std::optional<Access> access(const std::string& cluster, const std::stop_token& stop);
  void await_all(const std::stop_token& stop);

  // Those with a control plane.
  std::vector<std::string> clusters();

 private:
  bool has_control_machine(const std::string& cluster) const;
  Fleet::Voice require_voice(const Machine& machine) const;
  std::shared_ptr<ControlPlane> find_plane(const std::string& cluster);

  const Folder folder_;
  const Runtime runtime_;
  Fleet fleet_;
  // Also held while machines come and go, so that nobody sees a control plane without a control machine.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ControlPlane>> planes_;
};

}  // namespace repool::sandbox
