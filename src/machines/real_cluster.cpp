#include "machines/real_cluster.hpp"

#include <fmt/format.h>

#include "hosts/connection/file_search.hpp"
#include "hosts/kubeadm/backup.hpp"
#include "hosts/kubeadm/bootstrapper.hpp"
#include "hosts/kubeadm/maintenance.hpp"
#include "hosts/mesh/config.hpp"
#include "machines/cluster_machines.hpp"
#include "support/base64.hpp"

namespace repool::hosts {
namespace {

class SshHosts final : public apply::Hosts {
 public:
  SshHosts(std::shared_ptr<Fleet> fleet, std::shared_ptr<ApiAccess> access)
      : fleet_(std::move(fleet)), access_(std::move(access)) {}

  void brief(const apply::Briefing& briefing) override { fleet_->brief(briefing); }

  HostSurvey inspect(const std::string& cluster, const std::vector<Machine>& machines) override {
    fleet_->require_cluster(cluster);
    fleet_->look_at_due();
    const auto brief = fleet_->briefed();
    auto census = fleet_->census();
    HostSurvey survey{.candidates = std::move(census.candidates)};
    // The list may be older than the probes. A machine that has gone since is not taken for a sound one.
    for (const auto& machine : machines) {
      survey.states[machine.identity.name] = {.contact = Contact::Silent,
                                              .problem = "its host is no longer this machine"};
    }
    for (const auto& member : census.members) {
      if (!survey.states.contains(member.name())) continue;
      auto& state = survey.states[member.name()] = member.state();
      state.miswired = state.set_up && is_miswired(member, census.members, *brief);
    }
    return survey;
  }

  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override {
    fleet_->require_cluster(cluster);
    const auto session = access_->connect();
    return session ? session->cluster : nullptr;
  }

  std::shared_ptr<apply::Etcd> connect_etcd(const std::string& cluster) override {
    fleet_->require_cluster(cluster);
    return access_->require()->etcd;
  }

  void prepare(const Machine& machine, const Version& version) override {
    change("prepare", machine, [&] { builder_.prepare(machine, version); });
  }

  void initialise(const Machine& machine, const Version& version) override {
    change("start the control plane on", machine, [&] { builder_.initialise(machine, version); });
  }

  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override {
    change("join", machine, [&] { builder_.join(machine, version, metadata); });
  }

  void rewire(const std::string& cluster) override {
    fleet_->require_cluster(cluster);
    fleet_->rewire();
  }

  void upgrade(const Machine& machine, const Version& version) override {
    change("upgrade", machine, [&] { builder_.upgrade(machine, version); });
  }

  void renew_certificates(const Machine& machine) override {
    change("renew the certificates of", machine, [&] { hosts::renew_certificates(*fleet_, machine); });
  }

  void reboot(const Machine& machine) override {
    change("reboot", machine, [&] { hosts::reboot(*fleet_, *access_, machine); });
  }

  void restart_kubelet(const Machine& machine) override {
    change("restart the kubelet of", machine, [&] { hosts::restart_kubelet(*fleet_, machine); });
  }

  void request_reboot(const Machine& machine) override {
    change("reboot", machine, [&] { hosts::request_reboot(*fleet_, *access_, machine); });
  }

  std::vector<std::string> find_files(const Machine& machine,
                                      const std::vector<std::string>& paths) override {
    std::vector<std::string> found;
    at_host("look for files on", machine, [&] { found = hosts::find_files(*fleet_, machine, paths); });
    return found;
  }

  void back_up(const Machine& machine, const std::string& occasion) override {
    change("back up etcd on", machine, [&] { hosts::back_up(*fleet_, machine, occasion); });
  }

  void withdraw(const Machine& machine) override {
    change("withdraw the API server of", machine, [&] { hosts::withdraw(*fleet_, machine); });
  }

  void reinstate(const Machine& machine) override {
    change("reinstate the API server of", machine, [&] { hosts::reinstate(*fleet_, machine); });
  }

 private:
  void at_host(const char* verb, const Machine& machine, const std::function<void()>& action) {
    const auto member = fleet_->find(machine);
    const auto place = member ? fmt::format(" ({})", member->endpoint) : "";
    as_activity(fmt::format("{} {}{}", verb, machine.identity.name, place), action);
  }

  void change(const char* verb, const Machine& machine, const std::function<void()>& action) {
    at_host(verb, machine, [&] {
      fleet_->require_changes_allowed();
      action();
    });
  }

  const std::shared_ptr<Fleet> fleet_;
  const std::shared_ptr<ApiAccess> access_;
  Builder builder_{*fleet_, *access_};
};

// The endpoint may be an alias that only SSH knows.
std::string public_address(const Fleet& fleet, const Member& control) {
  const bool is_alias = fleet.host(control.endpoint)->link().host_name() != control.endpoint;
  const auto& host = is_alias ? control.found().mesh_endpoint : control.endpoint;
  return host.find(':') == std::string::npos ? host + ":6443" : fmt::format("[{}]:6443", host);
}

}  // namespace

Adapters open_hosts(Options options) {
  const auto fleet = std::make_shared<Fleet>(std::move(options));
  const auto access = std::make_shared<ApiAccess>(fleet);
  return {open_machines(fleet, access), std::make_unique<SshHosts>(fleet, access)};
}

std::string kubeconfig(Options options, const apply::Briefing& briefing) {
  const auto fleet = std::make_shared<Fleet>(std::move(options));
  fleet->brief(briefing);
  const auto access = std::make_shared<ApiAccess>(fleet);
  open_machines(fleet, access)->list(briefing.cluster);
  const auto login = access->require()->api_login;
  auto address = briefing.spec != nullptr ? briefing.spec->settings.api_endpoint : "";
  if (address.empty()) address = public_address(*fleet, access->gateway());
  return kubeconfig_text(briefing.cluster, "https://" + address, login.ca_pem,
                         {{"client-certificate-data", encode_base64(login.client_certificate_pem)},
                          {"client-key-data", encode_base64(login.client_key_pem)}});
}

}  // namespace repool::hosts
