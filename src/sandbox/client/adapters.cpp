// The sandbox behind apply's ports.
#include <map>
#include <mutex>

#include "kube/api_cluster.hpp"
#include "model/identity.hpp"
#include "sandbox/client/sandbox.hpp"
#include "sandbox/client/supervisor_client.hpp"

namespace repool::sandbox {
namespace {

class SandboxMachines : public apply::Machines {
 public:
  explicit SandboxMachines(SupervisorClient supervisor) : supervisor_(std::move(supervisor)) {}

  std::vector<Machine> list(const std::string& cluster) override {
    std::vector<Machine> found;
    for (auto& record : supervisor_.list(cluster)) found.push_back(std::move(record.machine));
    return found;
  }
  Machine create(const MachineIdentity& identity, const MachineSpec& spec,
                 const Recheck& /*recheck*/) override {
    return supervisor_.create(identity, spec);
  }
  void power_off(const Machine& machine, const Recheck& /*recheck*/) override {
    supervisor_.power_off(machine);
  }
  void destroy(const Machine& machine, const Recheck& /*recheck*/) override { supervisor_.destroy(machine); }
  bool power_cycle(const Machine& machine, const Recheck& /*recheck*/) override {
    // The stand-in for a static host has no power switch either.
    return !is_on_static_host(machine.identity) && supervisor_.power_cycle(machine);
  }

 private:
  SupervisorClient supervisor_;
};

HostState silent_host(std::string problem) {
  return {.contact = Contact::Silent, .problem = std::move(problem)};
}

HostState state_of(const MachineRecord& record) {
  const auto& installed = record.installed;
  if (!record.machine.running) return silent_host("it is powered off");
  if (installed.hung) return silent_host("it hangs");
  if (!record.answers()) return silent_host(record.unreachable ? "it is unreachable" : "it is booting");
  const bool serves = installed.set_up && record.machine.identity.role == Role::Control;
  return {.found = {.settings = installed.settings,
                    .reboot_token = installed.reboot_token,
                    .certificates_expire = installed.certificates_expire,
                    .data_disk = installed.data_disk},
          .prepared = installed.prepared,
          .set_up = installed.set_up,
          .busy = record.busy,
          .mesh_outdated = installed.mesh_outdated,
          .withdrawn = installed.withdrawn,
          .boot_id = installed.boot_id,
          .api_server = serves ? installed.version : std::nullopt,
          .network = installed.network};
}

bool contains_data_disk(const std::string& path) {
  return (std::string(data_disk_path) + '/').starts_with(path.ends_with('/') ? path : path + '/');
}

// The sandbox's machines have no disks, so no move gets past its first copy.
class NoDisks : public apply::VolumeCopier {
 public:
  apply::CopyProgress copy(const VolumeMove& /*move*/, const Machine& /*source*/, const Machine& /*target*/,
                           apply::CopyKind /*kind*/) override {
    return {apply::CopyProgress::State::Failed, cause};
  }
  void seal(const VolumeMove& /*move*/, const Machine& /*target*/) override { throw Error(cause); }
  void release(const VolumeMove& /*move*/, const Machine& /*machine*/, apply::MovedFiles /*files*/) override {
  }

 private:
  static constexpr const char* cause = "the sandbox's machines have no disks";
};

class SandboxHosts : public apply::Hosts {
 public:
  SandboxHosts(const std::filesystem::path& dir, std::function<void()> on_change, std::stop_token stop)
      : supervisor_(dir, stop), on_change_(std::move(on_change)), stop_(std::move(stop)) {}

  void set_context(const apply::ClusterContext& cluster_context) override {
    if (cluster_context.spec == nullptr) return;
    const std::lock_guard lock(mutex_);
    settings_[cluster_context.cluster] = {cluster_context.spec->settings,
                                          cluster_context.spec->policy.reboot_token,
                                          cluster_context.spec->network};
  }

  HostSurvey inspect(const std::string& cluster, const std::vector<Machine>& machines) override {
    std::map<std::string, HostState> by_id;
    for (const auto& record : supervisor_.list(cluster)) by_id[record.machine.id] = state_of(record);
    HostSurvey survey;
    for (const auto& machine : machines) {
      const auto found = by_id.find(machine.id);
      survey.states[machine.identity.name] = found == by_id.end() ? silent_host("it is gone") : found->second;
    }
    return survey;
  }

  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override {
    const auto access = supervisor_.access(cluster);
    const std::lock_guard lock(mutex_);
    auto& known = opened_[cluster];
    if (known.access != access) {
      known = {access, access ? kube::open_cluster(connection_of(*access), on_change_) : nullptr};
    }
    return known.cluster;
  }

  std::shared_ptr<apply::Etcd> connect_etcd(const std::string& cluster) override {
    const std::lock_guard lock(mutex_);
    auto& known = etcds_[cluster];
    if (!known)
      known =
          etcd::open_etcd([supervisor = supervisor_, cluster] { return supervisor.peers(cluster); }, stop_);
    return known;
  }

  // One set of binaries serves for every version.
  void prepare(const Machine& machine, const Version& /*version*/) override { supervisor_.prepare(machine); }
  void initialise(const Machine& machine, const Version& version) override {
    supervisor_.initialise(machine, target_for(machine, version));
  }
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override {
    supervisor_.join(machine, target_for(machine, version), metadata);
  }
  void update_mesh(const std::string& cluster) override { supervisor_.update_mesh(cluster); }

  // A simulated host has no packages, serving certificate or encryption key, and reports no etcd version.
  bool prepare_upgrade(const Machine& /*machine*/, const Version& /*version*/) override { return false; }
  void upgrade_etcd(const Machine& /*machine*/, const Version& /*version*/) override {
    throw Error("the sandbox has only one version of etcd");
  }
  void approve_certificate(const Machine& /*machine*/) override {
    throw Error("the sandbox's kubelets serve nothing");
  }
  void encrypt_secrets(const std::string& /*cluster*/) override {
    throw Error("the sandbox encrypts no Secrets");
  }

  void upgrade(const Machine& machine, const Version& version) override {
    supervisor_.upgrade(machine, target_for(machine, version));
  }
  void renew_certificates(const Machine& machine) override { supervisor_.renew_certificates(machine); }
  void reboot(const Machine& machine) override {
    supervisor_.reboot(machine, target_for(machine, {}).reboot_token);
  }

  void restart_kubelet(const Machine& machine) override { supervisor_.restart_kubelet(machine); }
  void request_reboot(const Machine& machine) override { supervisor_.request_reboot(machine); }

  apply::VolumeCopier& copier() override { return copier_; }

  std::vector<std::string> find_files(const Machine& machine,
                                      const std::vector<std::string>& paths) override {
    const auto& name = machine.identity.name;
    const auto state = inspect(machine.identity.cluster, {machine}).states.at(name);
    if (state.contact != Contact::Answers)
      throw Unavailable("cannot look for files on " + name + ": " + state.problem);
    if (state.found.data_disk != DataDisk::HasFiles) return {};
    auto found = paths;
    std::erase_if(found, [](const std::string& path) { return !contains_data_disk(path); });
    return found;
  }

  void back_up(const Machine& machine, const std::string& occasion) override {
    supervisor_.back_up(machine, occasion);
  }
  void withdraw(const Machine& machine) override { supervisor_.withdraw(machine); }
  void reinstate(const Machine& machine) override { supervisor_.reinstate(machine); }

 private:
  NoDisks copier_;

  struct HostSettings {
    Settings settings;
    std::string reboot_token;
    std::string network;
  };
  struct Opened {
    std::optional<Access> access;
    std::shared_ptr<apply::Cluster> cluster;
  };

  Target target_for(const Machine& machine, const Version& version) {
    const std::lock_guard lock(mutex_);
    const auto& context = settings_[machine.identity.cluster];
    return {version, settings_digest(context.settings, machine.identity.role), context.reboot_token,
            network_fields(context.network, context.settings.network)};
  }

  SupervisorClient supervisor_;
  std::function<void()> on_change_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::map<std::string, Opened> opened_;
  std::map<std::string, std::shared_ptr<apply::Etcd>> etcds_;
  std::map<std::string, HostSettings> settings_;
};

}  // namespace

std::unique_ptr<apply::Machines> open_machines(const std::filesystem::path& dir, std::stop_token stop) {
  return std::make_unique<SandboxMachines>(SupervisorClient(dir, std::move(stop)));
}

std::unique_ptr<apply::Hosts> open_hosts(const std::filesystem::path& dir, std::function<void()> on_change,
                                         std::stop_token stop) {
  return std::make_unique<SandboxHosts>(dir, std::move(on_change), std::move(stop));
}

}  // namespace repool::sandbox
