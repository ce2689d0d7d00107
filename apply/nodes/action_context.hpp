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
  ActionContext(Machines& machines, const HostPorts& hosts, Observer& observer,
                const ObservedCluster& observed, const ClusterPlan& plan, const std::string& commit,
                BackupMemory& backups, GateRunner& gates)
      : backups(backups),
        gates(gates),
        plan(plan),
        commit(commit),
        machines_(machines),
        hosts_(hosts),
        observer_(observer),
        observed_(observed) {}

  Machines& machines() const { return changing(machines_); }
  const HostPorts& hosts() const { return changing(hosts_); }
  Etcd& etcd() const { return changing(*observed_.etcd); }
  // It changes no more than a volume's files, so the hosts need not be asked anew.
  VolumeCopier& copier() const { return hosts_.copier; }
  // For calls that change nothing.
  HostInspector& inspector() const { return hosts_.inspector; }
  const ClusterObservation& seen() const { return observed_.observation; }

  BackupMemory& backups;
  GateRunner& gates;
  const ClusterPlan& plan;
  const std::string& commit;  // The one that is being applied.

 private:
  template <typename Port>
  Port& changing(Port& port) const {
    observer_.forget();
    return port;
  }

  Machines& machines_;
  HostPorts hosts_;
  Observer& observer_;
  const ObservedCluster& observed_;
};

}  // namespace repool::apply
