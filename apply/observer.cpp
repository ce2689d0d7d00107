#include "apply/observer.hpp"

namespace repool::apply {

std::vector<Machine> CachedMachines::list(const std::string& cluster) {
  if (!fresh_ || clock_.now() >= listed_at_ + 15s) {
    listed_ = machines_.list(cluster);
    listed_at_ = clock_.now();
    fresh_ = true;
  }
  return listed_;
}

Machine CachedMachines::create(const MachineIdentity& identity, const MachineSpec& spec) {
  forget();
  return machines_.create(identity, spec);
}

void CachedMachines::power_off(const Machine& machine) {
  forget();
  machines_.power_off(machine);
}

void CachedMachines::destroy(const Machine& machine) {
  forget();
  machines_.destroy(machine);
}

Sighting observe(Machines& machines, Hosts& hosts, Clock& clock, const std::string& cluster,
                 const ClusterRecord* record) {
  Sighting sighting{{.machines = machines.list(cluster)}};
  try {
    sighting.api = hosts.connect(cluster);
    if (sighting.api) sighting.observation.nodes = sighting.api->nodes();
  } catch (const Unavailable&) {
    // With some of its control machines deleted, it will never answer again.
    if (record == nullptr || !record->dismantled || clock.stop_requested()) throw;
    sighting.api.reset();
  }
  sighting.observation.has_api = sighting.api != nullptr;
  sighting.observation.at = clock.now();
  return sighting;
}

}  // namespace repool::apply
