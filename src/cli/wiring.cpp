#include "cli/wiring.hpp"

#include <limits>

#include "sandbox/sandbox.hpp"

namespace repool::cli {
namespace {

// Outside the sandbox no provider is supported. The planner refuses to create a machine there, so there are
// none.
[[noreturn]] void refuse_real_machines() {
  throw Error("repool has machines only in its sandbox (--sandbox DIR)");
}

class NoMachines : public apply::Machines {
  std::vector<Machine> list(const std::string& /*cluster*/) override { return {}; }
  Machine create(const MachineIdentity& /*identity*/, const MachineSpec& /*spec*/) override {
    refuse_real_machines();
  }
  void power_off(const Machine& /*machine*/) override { refuse_real_machines(); }
  void destroy(const Machine& /*machine*/) override { refuse_real_machines(); }
};

class NoHosts : public apply::Hosts {
  std::shared_ptr<apply::Cluster> connect(const std::string& /*cluster*/) override { return nullptr; }
  void initialise(const Machine& /*machine*/, const Version& /*version*/) override { refuse_real_machines(); }
  void join(const Machine& /*machine*/, const Version& /*version*/,
            const NodeMetadata& /*metadata*/) override {
    refuse_real_machines();
  }
};

}  // namespace

Wiring::Wiring(const SourceOptions& options, apply::Journal& journal, apply::Reporter& reporter,
               const std::stop_token& stop)
    : sandbox_(options.sandbox),
      journal_(journal),
      reporter_(reporter),
      stop_(stop),
      fleet_clock_(stop, std::numeric_limits<std::size_t>::max()) {}

apply::Fleet Wiring::fleet() {
  return {[this](const std::string& cluster) { return ports_of(cluster); }, fleet_clock_};
}

apply::Ports Wiring::ports_of(const std::string& cluster) {
  auto& own = clusters_.try_emplace(cluster, stop_).first->second;
  if (!own.hosts && sandbox_.empty()) {
    own.machines = std::make_unique<NoMachines>();
    own.hosts = std::make_unique<NoHosts>();
  } else if (!own.hosts) {
    own.machines = sandbox::open_machines(sandbox_, stop_);
    own.hosts = sandbox::open_hosts(
        sandbox_, [&own] { own.clock.wake(); }, stop_);
  }
  return {*own.machines, *own.hosts, own.clock, journal_, reporter_};
}

}  // namespace repool::cli
