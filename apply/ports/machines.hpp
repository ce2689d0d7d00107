// The port to wherever machines come from. Calls may come from several threads, and throw on failure.
#pragma once

#include <string>
#include <vector>

#include "model/cloud.hpp"
#include "model/machine.hpp"

namespace repool::apply {

class Machines {
 public:
  virtual ~Machines() = default;

  // All machines whose ownership labels name exactly this cluster, by name. Never a part of them.
  virtual std::vector<Machine> list(const std::string& cluster) = 0;
  // Where one of the next three can be held up, it calls `recheck` just before its change.
  // If a machine of this identity exists, returns that one. Throws if another holds the name.
  virtual Machine create(
      const MachineIdentity& identity, const MachineSpec& spec, const Recheck& recheck = [] {}) = 0;
  // Both go by the machine's ID, return once it is done, and succeed if that machine is gone.
  virtual void power_off(
      const Machine& machine, const Recheck& recheck = [] {}) = 0;
  virtual void destroy(
      const Machine& machine, const Recheck& recheck = [] {}) = 0;
  // Resets a machine that runs, or starts one that is off, and does not wait for its boot. Returns false,
  // with nothing changed, if that cannot be done with its disks kept, as on a static host, or if it is gone.
  virtual bool power_cycle(
      const Machine& machine, const Recheck& recheck = [] {}) = 0;

  // The rest is for clouds, which ration their calls and hold more than machines.

  // `list` may repeat a recent answer, with the changes made through this port. After this call it asks anew.
  virtual void forget() {}
  // What the providers of the cluster, which has just been listed, have and offer.
  virtual CloudSurvey survey(const std::string& /*cluster*/) { return {}; }
  // Gives the cluster's firewalls at this provider these sources, and undoes their drift. It needs no host.
  virtual void update_firewalls(const std::string& /*cluster*/, const std::string& /*provider*/,
                                const FirewallSources& /*sources*/, const Recheck& /*recheck*/) {}
  // Deletes what was made for the cluster's machines, such as disks and firewalls, and is no longer used.
  virtual void tidy(const std::string& /*cluster*/) {}
};

}  // namespace repool::apply
