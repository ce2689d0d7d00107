// FakeCloud's side of the hosts' ports.
#include <algorithm>

#include "model/error.hpp"
#include "model/releases.hpp"
#include "tests/support/fakes/fake_cloud.hpp"

namespace repool::test {
namespace {

constexpr Duration certificate_life = 24h * 365;
// A restarted kubelet reports a moment after its host has answered.
constexpr Duration report_delay = 2s;

bool is_control(const Machine& machine) { return machine.identity.role == Role::Control; }

}  // namespace

void FakeCloud::set_context(const apply::ClusterContext& cluster_context) {
  context.specs.erase(cluster_context.cluster);
  context.endpoints.clear();
  context.providers.clear();
  if (cluster_context.spec != nullptr) {
    context.specs[cluster_context.cluster] = *cluster_context.spec;
    for (const auto& entry : cluster_context.spec->providers) context.providers.insert(entry.first);
    for (const auto& pool : cluster_context.spec->pools)
      context.endpoints.insert(pool.hosts.begin(), pool.hosts.end());
  }
  if (cluster_context.record == nullptr) return;
  context.commit = cluster_context.record->applied_commit;
  for (const auto& entry : cluster_context.record->providers) context.providers.insert(entry.first);
  for (const auto& node : cluster_context.record->nodes) {
    context.addresses[node.identity.name] = node.host.mesh_address;
    context.endpoints.insert(node.host.login.endpoint);
  }
}

ClusterSpec FakeCloud::spec_of(const Machine& machine) const {
  const auto spec = context.specs.find(machine.identity.cluster);
  return spec == context.specs.end() ? ClusterSpec() : spec->second;
}

HostSurvey FakeCloud::inspect(const std::string& cluster, const std::vector<Machine>& listed) {
  return timeline_.call("inspect " + cluster, [&] {
    HostSurvey survey{.candidates = candidates};
    for (const auto& machine : listed) {
      auto& state = survey.states[machine.identity.name] = hosts_.at(machine.id);
      if (is_locked_out(machine)) {
        state.contact = Contact::Silent;
        state.problem = "the connection timed out";
      }
      if (state.contact == Contact::Answers)
        state.found.data_disk =
            files_[machine.id].contains(data_disk_path) ? DataDisk::HasFiles : DataDisk::Empty;
    }
    return survey;
  });
}

std::shared_ptr<apply::Cluster> FakeCloud::connect(const std::string& cluster) {
  return timeline_.call("connect " + cluster, [&]() -> std::shared_ptr<apply::Cluster> {
    if (!planes_.contains(cluster)) return nullptr;
    const auto& plane = planes_.at(cluster);
    // The API is reached through SSH.
    const auto is_way_in = [&](const std::string& name) {
      return !machines.contains(name) || !is_locked_out(machines.at(name));
    };
    if (!plane.etcd->has_quorum() || std::ranges::none_of(plane.etcd->serving, is_way_in))
      throw Unavailable("the API does not answer");
    return plane.api;
  });
}

std::shared_ptr<apply::Etcd> FakeCloud::connect_etcd(const std::string& cluster) {
  return timeline_.call("reach-etcd " + cluster, [&] {
    if (!planes_.contains(cluster)) throw Error(cluster + " has no etcd");
    return planes_.at(cluster).etcd;
  });
}

void FakeCloud::on_host(const std::string& verb, const Machine& machine,
                        const std::function<void(HostState&)>& effect) {
  const auto what = verb + " " + alias(machine.identity.name);
  timeline_.call(verb, machine.identity.name, [&] {
    if (!exists(machine)) throw Error("cannot " + what);
    auto& state = hosts_.at(machine.id);
    if (state.contact != Contact::Answers || is_locked_out(machine)) throw Unavailable("cannot " + what);
    if (state.busy) timeline_.violations.push_back("began to " + what + " beside another task");
    effect(state);
  });
}

void FakeCloud::prepare(const Machine& machine, const Version& /*version*/) {
  on_host("prepare", machine, [&](HostState& state) {
    timeline_.effects.push_back("prepare " + alias(machine.identity.name));
    state.prepared = true;
  });
}

void FakeCloud::set_up(const Machine& machine, const Version& version) {
  auto& state = hosts_.at(machine.id);
  const auto spec = spec_of(machine);
  state.prepared = state.set_up = true;
  state.found.settings = settings_digest(spec.settings, machine.identity.role);
  state.found.reboot_token = spec.policy.reboot_token;
  state.network = network_fields(spec.network, spec.settings.network);
  if (!is_control(machine)) return;
  state.api_server = version;
  update_etcd(machine, version);
  state.found.certificates_expire =
      std::chrono::floor<std::chrono::seconds>(timeline_.now()) + certificate_life;
  etcd(machine.identity.cluster).add(machine.identity.name);
  etcd(machine.identity.cluster).serving.insert(machine.identity.name);
}

void FakeCloud::initialise(const Machine& machine, const Version& version) {
  on_host("initialise", machine, [&](HostState& state) {
    if (state.set_up) return;
    const Plane plane{std::make_shared<FakeCluster>(timeline_), std::make_shared<FakeEtcd>(timeline_)};
    if (!planes_.try_emplace(machine.identity.cluster, plane).second) throw Error("the cluster exists");
    timeline_.effects.push_back("initialise " + alias(machine.identity.name));
    set_up(machine, version);
  });
}

void FakeCloud::join_etcd(const Machine& machine) {
  auto& members = etcd(machine.identity.cluster);
  const auto& name = machine.identity.name;
  if (!members.is_whole()) timeline_.violations.push_back("joined " + alias(name) + " to an unhealthy etcd");
  if (failing_joins == 0 && !broken_ids_.contains(machine.id)) return;
  failing_joins = std::max(failing_joins - 1, 0);
  members.add(name, true);
  throw Error("kubeadm join failed on " + name);
}

void FakeCloud::join(const Machine& machine, const Version& version, const NodeMetadata& metadata) {
  const auto& name = machine.identity.name;
  on_host("join", machine, [&](HostState& state) {
    if (!planes_.contains(machine.identity.cluster)) throw Error("cannot join " + name);
    auto& api = cluster(machine.identity.cluster);
    if (api.has_node(name) && state.set_up) return;
    if (!api.has_node(name)) api.register_node(name, metadata, to_string(version));
    if (!state.set_up) {
      if (is_control(machine)) join_etcd(machine);
      set_up(machine, version);
    }
    check_skew(machine, version);
    timeline_.effects.push_back("join " + alias(name));
    if (!broken_ids_.contains(machine.id)) become_ready(machine);
  });
}

void FakeCloud::become_ready(const Machine& machine) {
  timeline_.after(boot_time, [this, api = planes_.at(machine.identity.cluster).api, machine] {
    const auto& name = machine.identity.name;
    if (!exists(machine) || !api->has_node(name)) return;
    timeline_.effects.push_back("ready " + alias(name));
    api->edit_node(name, [&](Node& node) { node.boot_id = hosts_.at(machine.id).boot_id; });
    api->set_readiness(name, Readiness::Ready);
  });
}

void FakeCloud::check_skew(const Machine& machine, const Version& kubelet) {
  for (const auto& [name, other] : machines) {
    const bool serves_it =
        is_control(machine) ? other.id == machine.id : other.identity.cluster == machine.identity.cluster;
    const auto& server = hosts_.at(other.id).api_server;
    if (serves_it && server && *server < kubelet)
      timeline_.violations.push_back(alias(machine.identity.name) + " is newer than " + alias(name));
  }
}

void FakeCloud::take_down(const Machine& machine) {
  const auto& name = machine.identity.name;
  const auto& node = cluster(machine.identity.cluster).node(name);
  if (is_locked(node)) timeline_.violations.push_back("worked on the locked " + alias(name));
  if (!node.unschedulable) timeline_.violations.push_back("worked on the uncordoned " + alias(name));
  if (is_control(machine)) take_member_down(machine);
}

void FakeCloud::take_member_down(const Machine& machine) {
  const auto& name = machine.identity.name;
  auto& members = etcd(machine.identity.cluster);
  members.set_healthy(name, false);
  if (members.size() > 2 && !members.has_quorum())
    timeline_.violations.push_back("lost the quorum by working on " + alias(name));
  members.set_healthy(name, true);
}

bool FakeCloud::has_patch(const Machine& machine, const char* patch) const {
  return is_control(machine) && spec_of(machine).settings.patches["ClusterConfiguration"] == patch;
}

// Like kubeadm, it never lowers the version.
void FakeCloud::update_etcd(const Machine& machine, const Version& kubernetes) {
  if (!reports_etcd) return;
  auto& own = hosts_.at(machine.id).etcd;
  const Version usual{3, release_of(kubernetes).etcd_minor, 4};
  const auto needed = etcd_needed_for(usual.minor);
  bool has_begun = false;
  std::string lacking;
  for (const auto& [name, other] : machines) {
    const auto& theirs = hosts_.at(other.id).etcd;
    if (!theirs || other.identity.cluster != machine.identity.cluster) continue;
    has_begun |= theirs->minor >= usual.minor;
    if (needed && *theirs < *needed) lacking = alias(name);
  }
  if (!has_begun && !lacking.empty())
    timeline_.violations.push_back("upgraded etcd before " + lacking + " had its patch");
  own = std::max(own.value_or(usual), usual);
}

bool FakeCloud::prepare_upgrade(const Machine& machine, const Version& version) {
  const auto preparation =
      to_string(version) + settings_digest(spec_of(machine).settings, machine.identity.role);
  if (upgrade_preparations_[machine.id] == preparation) return false;
  on_host("prepare-upgrade", machine, [&](HostState& /*state*/) {
    if (has_patch(machine, refused_patch)) throw Error("unknown flag: --refused");
    upgrade_preparations_[machine.id] = preparation;
  });
  return true;
}

void FakeCloud::upgrade_etcd(const Machine& machine, const Version& version) {
  const auto& name = machine.identity.name;
  on_host("upgrade-etcd", machine, [&](HostState& state) {
    if (is_locked(cluster(machine.identity.cluster).node(name)))
      timeline_.violations.push_back("worked on the locked " + alias(name));
    take_member_down(machine);
    timeline_.effects.push_back("upgrade-etcd " + alias(name));
    state.etcd = version;
  });
}

void FakeCloud::approve_certificate(const Machine& machine) {
  timeline_.call("approve-certificate", machine.identity.name, [&] {
    timeline_.effects.push_back("approve-certificate " + alias(machine.identity.name));
    if (exists(machine)) hosts_.at(machine.id).awaits_certificate = false;
  });
}

void FakeCloud::encrypt_secrets(const std::string& cluster) {
  timeline_.call("encrypt-secrets " + cluster, [&] {
    timeline_.effects.push_back("encrypt-secrets " + cluster);
    for (const auto& [name, machine] : machines) {
      if (!is_control(machine) || machine.identity.cluster != cluster) continue;
      auto& encryption = hosts_.at(machine.id).encryption;
      if (encryption < Encryption::Reads)
        timeline_.violations.push_back(alias(name) + " cannot read Secrets");
      encryption = Encryption::Complete;
    }
  });
}

void FakeCloud::upgrade(const Machine& machine, const Version& version) {
  const auto& name = machine.identity.name;
  on_host("upgrade", machine, [&](HostState& state) {
    take_down(machine);
    timeline_.effects.push_back("upgrade " + alias(name));
    if (has_patch(machine, crashing_patch)) {
      if (state.failed_change && state.failed_change->commit == context.commit)
        timeline_.violations.push_back("S41: took the control plane of " + alias(name) +
                                       " down twice for one commit");
      state.upgrading = true;
      state.failed_change = {context.commit, "kube-apiserver says: crashing"};
      throw Error("the control plane did not come up");
    }
    state.upgrading = false;
    state.failed_change.reset();
    state.found.settings = settings_digest(spec_of(machine).settings, machine.identity.role);
    if (is_control(machine)) {
      state.api_server = version;
      update_etcd(machine, version);
      if (spec_of(machine).settings.encrypt_secrets == true)
        state.encryption = std::max(state.encryption, Encryption::Reads);
    }
    check_skew(machine, version);
    timeline_.after(report_delay,
                    [this, api = planes_.at(machine.identity.cluster).api, machine, name, version] {
                      if (exists(machine) && api->has_node(name))
                        api->edit_node(name, [&](Node& node) { node.kubelet_version = to_string(version); });
                    });
  });
}

void FakeCloud::renew_certificates(const Machine& machine) {
  on_host("renew", machine, [&](HostState& state) {
    take_down(machine);
    timeline_.effects.push_back("renew " + alias(machine.identity.name));
    state.found.certificates_expire =
        std::chrono::floor<std::chrono::seconds>(timeline_.now()) + certificate_life;
  });
}

// Its Node goes on saying Ready, as a real one does when the host is back soon enough.
void FakeCloud::reboot(const Machine& machine) {
  on_host("reboot", machine, [&](HostState& state) {
    take_down(machine);
    timeline_.effects.push_back("reboot " + alias(machine.identity.name));
    state.boot_id = "boot-" + std::to_string(++serial_);
    state.found.reboot_token = spec_of(machine).policy.reboot_token;
    become_ready(machine);
  });
}

void FakeCloud::update_mesh(const std::string& cluster) {
  timeline_.call("rewire " + cluster, [&] {
    timeline_.effects.push_back("rewire " + cluster);
    for (auto& [id, state] : hosts_) state.mesh_outdated &= state.contact != Contact::Answers;
  });
}

void FakeCloud::back_up(const Machine& machine, const std::string& /*occasion*/) {
  on_host("back-up", machine, [&](HostState& state) {
    state.backed_up = timeline_.now();
    timeline_.effects.push_back("back-up " + alias(machine.identity.name));
  });
}

void FakeCloud::withdraw(const Machine& machine) {
  if (!exists(machine) || hosts_.at(machine.id).contact != Contact::Answers) return;
  on_host("withdraw", machine, [&](HostState& state) {
    auto& serving = etcd(machine.identity.cluster).serving;
    if (serving.size() == serving.count(machine.identity.name)) throw Error("no other API server is ready");
    if (serving.erase(machine.identity.name) > 0)
      timeline_.effects.push_back("withdraw " + alias(machine.identity.name));
    state.withdrawn = true;
  });
}

void FakeCloud::reinstate(const Machine& machine) {
  on_host("reinstate", machine, [&](HostState& state) {
    timeline_.effects.push_back("reinstate " + alias(machine.identity.name));
    etcd(machine.identity.cluster).serving.insert(machine.identity.name);
    state.withdrawn = false;
  });
}

}  // namespace repool::test
