#include "cli/source/adapters.hpp"

#include <limits>

#include "sandbox/client/sandbox.hpp"

namespace repool::cli {

Wiring::Wiring(const SourceOptions& options, hosts::Options real, apply::Journal& journal,
               apply::Reporter& reporter, const std::stop_token& stop)
    : sandbox_(options.sandbox),
      real_(std::move(real)),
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
    auto options = real_;
    options.on_change = [&own] { own.clock.wake(); };

    auto adapters = hosts::open_hosts(std::move(options));
    own.machines = std::move(adapters.machines);
    own.hosts = std::move(adapters.hosts);
  } else if (!own.hosts) {
    own.machines = sandbox::open_machines(sandbox_, stop_);
    own.hosts = sandbox::open_hosts(
        sandbox_, [&own] { own.clock.wake(); }, stop_);
  }
  return {*own.machines, *own.hosts, own.clock, journal_, reporter_};
}

}  // namespace repool::cli
