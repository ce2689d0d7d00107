#include "cli/source/adapters.hpp"

#include <limits>

#include "sandbox/client/sandbox.hpp"

namespace repool::cli {

AdapterFactory::AdapterFactory(const SourceOptions& options, hosts::Options real,
                               apply::StatusStore& status_store, apply::Reporter& reporter,
                               const std::stop_token& stop)
    : sandbox_(options.sandbox),
      real_(std::move(real)),
      status_store_(status_store),
      reporter_(reporter),
      stop_(stop),
      dispatcher_clock_(stop, std::numeric_limits<std::size_t>::max()) {}

apply::ClusterAccess AdapterFactory::access() {
  return {[this](const std::string& cluster) { return ports_of(cluster); }, dispatcher_clock_};
}

apply::Ports AdapterFactory::ports_of(const std::string& cluster) {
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
  return {*own.machines, *own.hosts, own.clock, status_store_, reporter_};
}

}  // namespace repool::cli
