// The faults of FakeCloud's machines that a restart fixes, and the restarts.
#include <algorithm>

#include "model/error.hpp"
#include "model/identity.hpp"
#include "tests/support/fakes/fake_cloud.hpp"

namespace repool::test {

void FakeCloud::stop_kubelet(const std::string& machine_alias) {
  const auto& machine = machine_named(machine_alias);
  restart_fixes_.insert(machine.id);
  cluster(machine.identity.cluster).set_readiness(machine.identity.name, Readiness::Unreachable);
}

void FakeCloud::hang(const std::string& machine_alias) {
  cut_power(machine_alias);
  restart_fixes_.insert(machine_named(machine_alias).id);
}

void FakeCloud::shut_down(const std::string& machine_alias) {
  machines.at(machine_named(machine_alias).identity.name).running = false;
  hang(machine_alias);
}

void FakeCloud::restart(const std::string& verb, const Machine& machine) {
  const auto& name = machine.identity.name;
  timeline_.effects.push_back(verb + " " + alias(name));
  if (has_cluster(machine.identity.cluster)) {
    const auto& api = cluster(machine.identity.cluster);
    if (api.has_node(name) && is_locked(api.node(name)))
      timeline_.violations.push_back("restarted the locked " + alias(name));
  }
  timeline_.after(boot_time, [this, machine, name, boots = verb != "restart-kubelet"] {
    if (!exists(machine)) return;
    if (restart_fixes_.contains(machine.id)) restore_power(name);
    auto& state = hosts_.at(machine.id);
    if (!boots || state.contact != Contact::Answers) return;
    state.boot_id = "boot-" + std::to_string(++serial_);
    if (has_cluster(machine.identity.cluster) && cluster(machine.identity.cluster).has_node(name))
      cluster(machine.identity.cluster).edit_node(name, [&](Node& node) { node.boot_id = state.boot_id; });
  });
}

void FakeCloud::restart_kubelet(const Machine& machine) {
  on_host("restart-kubelet", machine, [&](HostState& /*state*/) { restart("restart-kubelet", machine); });
}

void FakeCloud::request_reboot(const Machine& machine) {
  on_host("request-reboot", machine, [&](HostState& /*state*/) { restart("request-reboot", machine); });
}

bool FakeCloud::power_cycle(const Machine& machine, const Recheck& recheck) {
  await_turn(machine.identity, recheck);
  return timeline_.call("power-cycle", machine.identity.name, [&] {
    if (!exists(machine) || is_on_static_host(machine.identity)) return false;
    machines.at(machine.identity.name).running = true;
    restart("power-cycle", machine);
    return true;
  });
}

std::vector<std::string> FakeCloud::find_files(const Machine& machine,
                                               const std::vector<std::string>& paths) {
  return timeline_.call("read-files", machine.identity.name, [&] {
    if (!exists(machine) || hosts_.at(machine.id).contact != Contact::Answers)
      throw Unavailable("cannot look at the disks of " + machine.identity.name);
    auto found = paths;
    std::erase_if(found, [&](const std::string& path) { return !files_[machine.id].contains(path); });
    return found;
  });
}

}  // namespace repool::test
