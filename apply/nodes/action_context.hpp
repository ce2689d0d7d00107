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
class Plant {
 public:
  Plant(const Ports& ports, Observer& observer, const Sighting& sighting, const ClusterPlan& plan,
        BackupMemory& backups, Gatekeeper& gates)
      : backups(backups), gates(gates), plan(plan), ports_(ports), observer_(observer), sighting_(sighting) {}

  Machines& machines() const { return changing(ports_.machines); }
  Hosts& hosts() const { return changing(ports_.hosts); }
  Etcd& etcd() const { return changing(*sighting_.etcd); }
  // For calls that change nothing.
  Hosts& hosts_to_read() const { return ports_.hosts; }
  const ClusterObservation& seen() const { return sighting_.observation; }

  BackupMemory& backups;
  Gatekeeper& gates;
  const ClusterPlan& plan;

 private:
  template <typename Port>
  Port& changing(Port& port) const {
    observer_.forget();
    return port;
  }

  const Ports& ports_;
  Observer& observer_;
  const Sighting& sighting_;
};

}  // namespace repool::apply
