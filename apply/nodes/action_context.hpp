// A cluster's machines, hosts and etcd, for a pass that is about to change them.
#pragma once

#include <map>

#include "apply/gates/gate_runner.hpp"
#include "apply/pass/observer.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// When this run last took a snapshot, by its occasion.
using BackupMemory = std::map<std::string, Time>;

// Whatever is reached through it is asked anew by the next pass. Tasks may call it.
class ActionContext {
 public:
  ActionContext(const Ports& ports, Observer& observer, const ObservedCluster& observed,
                const ClusterPlan& plan, BackupMemory& backups, GateRunner& gates)
      : backups(backups), gates(gates), plan(plan), ports_(ports), observer_(observer), observed_(observed) {}

  Machines& machines() const { return changing(ports_.machines); }
  Hosts& hosts() const { return changing(ports_.hosts); }
  Etcd& etcd() const { return changing(*observed_.etcd); }
  // For calls that change nothing.
  Hosts& hosts_to_read() const { return ports_.hosts; }
  const ClusterObservation& seen() const { return observed_.observation; }

  BackupMemory& backups;
  GateRunner& gates;
  const ClusterPlan& plan;

 private:
  template <typename Port>
  Port& changing(Port& port) const {
    observer_.forget();
    return port;
  }

  const Ports& ports_;
  Observer& observer_;
  const ObservedCluster& observed_;
};

}  // namespace repool::apply
