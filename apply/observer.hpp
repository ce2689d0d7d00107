// Asks the machines and the cluster how they are.
#pragma once

#include <atomic>
#include <memory>

#include "apply/assignment.hpp"

namespace repool::apply {

// Clouds ration their calls, so one cluster's list is kept for a while, or until a machine is changed through
// this.
class CachedMachines : public Machines {
 public:
  CachedMachines(Machines& machines, Clock& clock) : machines_(machines), clock_(clock) {}

  std::vector<Machine> list(const std::string& cluster) override;
  Machine create(const MachineIdentity& identity, const MachineSpec& spec) override;
  void power_off(const Machine& machine) override;
  void destroy(const Machine& machine) override;
  void forget() { fresh_ = false; }

 private:
  Machines& machines_;
  Clock& clock_;
  std::vector<Machine> listed_;
  Time listed_at_{};
  std::atomic<bool> fresh_ = false;
};

struct Sighting {
  ClusterObservation observation;
  std::shared_ptr<Cluster> api;  // Null if the cluster has none.
};

// Throws unless it has the whole picture.
Sighting observe(Machines& machines, Hosts& hosts, Clock& clock, const std::string& cluster,
                 const ClusterRecord* record);

}  // namespace repool::apply
