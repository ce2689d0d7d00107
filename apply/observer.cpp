#include "apply/observer.hpp"

#include <algorithm>

namespace repool::apply {

namespace {

// Whether we have deleted some of its control machines, so that it will never answer again, and knew of no
// lock.
bool api_went_with_us(const ClusterRecord& record, const std::vector<Machine>& machines) {
  bool one_is_gone = false;
  for (const auto& node : record.nodes) {
    const bool exists = std::ranges::count(machines, node.identity, &Machine::identity) > 0;
    if (exists && node.locked) return false;
    one_is_gone |= !exists && node.identity.role == Role::Control;
  }
  return record.dismantled && one_is_gone;
}

}  // namespace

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
    if (record == nullptr || !api_went_with_us(*record, sighting.observation.machines) ||
        clock.stop_requested())
      throw;
    sighting.api.reset();
  }
  sighting.observation.has_api = sighting.api != nullptr;
  sighting.observation.at = clock.now();
  return sighting;
}

}  // namespace repool::apply
