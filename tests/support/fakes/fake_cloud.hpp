// The Machines and Hosts ports in memory. As in the sandbox, a server type that starts with "broken" never
// works.
#pragma once

#include <map>
#include <memory>

#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "tests/support/fakes/fake_cluster.hpp"
#include "tests/support/fakes/fake_etcd.hpp"

namespace repool::test {

class FakeCloud : public apply::Machines, public apply::Hosts {
 public:
  explicit FakeCloud(Timeline& timeline) : copies(timeline, *this), timeline_(timeline) {}

  std::vector<Machine> list(const std::string& cluster) override;
  Machine create(const MachineIdentity& identity, const MachineSpec& spec, const Recheck& recheck) override;
  void power_off(const Machine& machine, const Recheck& recheck) override;
  void destroy(const Machine& machine, const Recheck& recheck) override;
  bool power_cycle(const Machine& machine, const Recheck& recheck) override;
  void forget() override { ++lists_forgotten; }
  CloudSurvey survey(const std::string& cluster) override;
  void update_firewalls(const std::string& cluster, const std::string& provider,
                        const FirewallSources& sources, const Recheck& recheck) override;
  void tidy(const std::string& cluster) override;

  void set_context(const apply::ClusterContext& cluster_context) override;
  HostSurvey inspect(const std::string& cluster, const std::vector<Machine>& listed) override;
  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override;
  std::shared_ptr<apply::Etcd> connect_etcd(const std::string& cluster) override;
  void prepare(const Machine& machine, const Version& version) override;
  void initialise(const Machine& machine, const Version& version) override;
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override;
  bool prepare_upgrade(const Machine& machine, const Version& version) override;
  void upgrade_etcd(const Machine& machine, const Version& version) override;
  void approve_certificate(const Machine& machine) override;
  void encrypt_secrets(const std::string& cluster) override;
  void update_mesh(const std::string& cluster) override;
  void upgrade(const Machine& machine, const Version& version) override;
  void renew_certificates(const Machine& machine) override;
  void reboot(const Machine& machine) override;
  void restart_kubelet(const Machine& machine) override;
  void request_reboot(const Machine& machine) override;
  std::vector<std::string> find_files(const Machine& machine, const std::vector<std::string>& paths) override;
  apply::VolumeCopier& copier() override { return copies; }
  void back_up(const Machine& machine, const std::string& occasion) override;
  void withdraw(const Machine& machine) override;
  void reinstate(const Machine& machine) override;

  bool has_cluster(const std::string& name) const { return planes_.contains(name); }
  FakeCluster& cluster(const std::string& name) { return *planes_.at(name).api; }
  FakeEtcd& etcd(const std::string& cluster = "prod") { return *planes_.at(cluster).etcd; }
  // The aliases of all machines, sorted.
  Lines aliases() const;

  // What happens behind repool's back, to the machine that has this name or alias.
  HostState& host(const std::string& machine_alias) { return hosts_.at(machine_named(machine_alias).id); }
  void lose(const std::string& machine_alias);
  // No restart fixes the first. Any fixes the second, and a power cycle the last two.
  void cut_power(const std::string& machine_alias);
  void stop_kubelet(const std::string& machine_alias);
  void hang(const std::string& machine_alias);
  void shut_down(const std::string& machine_alias);
  // The folders on it that have files.
  std::set<std::string>& files(const std::string& machine_alias) {
    return files_[machine_named(machine_alias).id];
  }
  // Its host answers again. Its node works again too, unless repool has powered it off.
  void restore_power(const std::string& machine_alias);

  // What one reconciler has told its own adapter.
  struct KnownHosts {
    std::map<std::string, ClusterSpec> specs;  // None for a cluster that is to be destroyed.
    std::string commit;
    StringMap addresses;              // By node name.
    std::set<std::string> endpoints;  // No provider lists static hosts: only these are found.
    std::set<std::string> providers;  // Likewise, only their servers are found.
  };
  KnownHosts context;

  std::map<std::string, Machine> machines;      // By name.
  std::map<std::string, Candidate> candidates;  // By endpoint: the static hosts that are not simply free.
  CloudSurvey surveyed;
  FakeCopier copies;
  // Each is made with its first server. repool reaches a server's host if `runner_range` may.
  std::map<std::pair<std::string, Role>, FirewallState> firewalls;  // By provider and role.
  static constexpr const char* runner_range = "203.0.113.0/24";
  std::set<std::string> leftovers;  // The aliases of deleted machines, until what they used is tidied away.
  int lists_forgotten = 0;
  // If set, machines are a cloud's servers, whose hosts answer only after so long.
  std::optional<Duration> silent_for;
  Duration boot_time = 20s;
  int failing_joins = 0;      // How many of the next joins of a control node fail half way.
  bool reports_etcd = false;  // Control hosts tell their etcd's version, which is kubeadm's usual one.
  // A `ClusterConfiguration` patch that the check before an upgrade refuses, and one that fails only when it
  // runs.
  static constexpr const char* refused_patch = R"({"refused":true})";
  static constexpr const char* crashing_patch = R"({"crashing":true})";
  bool pods_may_die = false;  // Whether deleting a machine under its pods is what the test asks for.

 private:
  struct Plane {
    std::shared_ptr<FakeCluster> api;
    std::shared_ptr<FakeEtcd> etcd;
  };

  const Machine& machine_named(const std::string& machine_alias) const;
  bool exists(const Machine& machine) const;
  bool is_locked_out(const Machine& machine) const;
  void await_turn(const MachineIdentity& identity, const Recheck& recheck);
  Machine start(Machine& server);
  void silence(const Machine& machine);
  void erase(const Machine& machine);
  void restart(const std::string& verb, const Machine& machine);
  void check_deletion(const Machine& machine);

  // Wraps a call that changes a host.
  void on_host(const std::string& verb, const Machine& machine,
               const std::function<void(HostState&)>& effect);
  ClusterSpec spec_of(const Machine& machine) const;
  void set_up(const Machine& machine, const Version& version);
  void join_etcd(const Machine& machine);
  void become_ready(const Machine& machine);
  void check_skew(const Machine& machine, const Version& kubelet);
  void take_down(const Machine& machine);
  void take_member_down(const Machine& machine);
  bool has_patch(const Machine& machine, const char* patch) const;
  void update_etcd(const Machine& machine, const Version& kubernetes);

  Timeline& timeline_;
  std::map<std::string, Plane> planes_;
  std::vector<Plane> ended_;                            // Their timers may still be due.
  std::map<std::string, HostState> hosts_;              // By machine ID.
  StringMap providers_;                                 // Likewise.
  std::map<std::string, std::set<std::string>> files_;  // Likewise.
  StringMap upgrade_preparations_;                      // Likewise.
  std::set<std::string> broken_ids_;
  std::set<std::string> restart_fixes_;  // IDs too.
  int serial_ = 0;
};

}  // namespace repool::test
