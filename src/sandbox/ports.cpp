// The sandbox behind apply's ports.
#include <map>
#include <mutex>

#include "kube/api_cluster.hpp"
#include "sandbox/remote.hpp"
#include "sandbox/sandbox.hpp"

namespace repool::sandbox {
namespace {

class SandboxMachines : public apply::Machines {
 public:
  explicit SandboxMachines(Remote remote) : remote_(std::move(remote)) {}

  std::vector<Machine> list(const std::string& cluster) override {
    auto found = remote_.list();
    std::erase_if(found, [&](const Machine& machine) { return machine.identity.cluster != cluster; });
    return found;
  }
  Machine create(const MachineIdentity& identity, const MachineSpec& spec) override {
    return remote_.create(identity, spec);
  }
  void power_off(const Machine& machine) override { remote_.power_off(machine); }
  void destroy(const Machine& machine) override { remote_.destroy(machine); }

 private:
  Remote remote_;
};

class SandboxHosts : public apply::Hosts {
 public:
  SandboxHosts(Remote remote, std::function<void()> on_change)
      : remote_(std::move(remote)), on_change_(std::move(on_change)) {}

  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override {
    const auto access = remote_.access(cluster);
    const std::lock_guard lock(mutex_);
    auto& known = opened_[cluster];
    if (known.access != access) {
      known = {access, access ? kube::open_cluster(connection_of(*access), on_change_) : nullptr};
    }
    return known.cluster;
  }

  // One set of binaries serves for every version.
  void initialise(const Machine& machine, const Version& /*version*/) override {
    remote_.initialise(machine);
  }

  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override {
    remote_.join(machine, version, metadata);
  }

 private:
  struct Opened {
    std::optional<Access> access;
    std::shared_ptr<apply::Cluster> cluster;
  };

  Remote remote_;
  std::function<void()> on_change_;
  std::mutex mutex_;
  std::map<std::string, Opened> opened_;
};

}  // namespace

std::unique_ptr<apply::Machines> open_machines(const std::filesystem::path& dir, std::stop_token stop) {
  return std::make_unique<SandboxMachines>(Remote(dir, std::move(stop)));
}

std::unique_ptr<apply::Hosts> open_hosts(const std::filesystem::path& dir, std::function<void()> on_change,
                                         std::stop_token stop) {
  return std::make_unique<SandboxHosts>(Remote(dir, std::move(stop)), std::move(on_change));
}

}  // namespace repool::sandbox
