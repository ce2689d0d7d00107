#include "machines/real_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "hosts/connection/file_search.hpp"
#include "hosts/kubeadm/backup.hpp"
#include "hosts/kubeadm/bootstrapper.hpp"
#include "hosts/kubeadm/encryption.hpp"
#include "hosts/kubeadm/maintenance.hpp"
#include "hosts/mesh/config.hpp"
#include "machines/cluster_machines.hpp"
#include "machines/volume_copier.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

class SshHosts final : public apply::Hosts {
 public:
  SshHosts(std::shared_ptr<HostSet> host_set, std::shared_ptr<ApiTunnel> access)
      : host_set_(std::move(host_set)), access_(std::move(access)) {}

  void set_context(const apply::ClusterContext& cluster_context) override {
    host_set_->set_context(cluster_context);
  }

  HostSurvey inspect(const std::string& cluster, const std::vector<Machine>& machines) override {
    host_set_->require_cluster(cluster);
    host_set_->look_at_due();
    const auto context = host_set_->context();
    auto classification = host_set_->classification();
    HostSurvey survey{.candidates = std::move(classification.candidates)};
    // The list may be older than the probes. A machine that has gone since is not taken for a sound one.
    for (const auto& machine : machines) {
      survey.states[machine.identity.name] = {.contact = Contact::Silent,
                                              .problem = "its host is no longer this machine"};
    }
    for (const auto& member : classification.members) {
      if (!survey.states.contains(member.name())) continue;
      auto& state = survey.states[member.name()] = member.state();
      state.mesh_outdated = state.set_up && is_mesh_outdated(member, classification.members, *context);
    }
    find_certificate_requests(classification.members, survey);
    return survey;
  }

  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    const auto session = access_->connect();
    return session ? session->cluster : nullptr;
  }

  std::shared_ptr<apply::Etcd> connect_etcd(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    return access_->require()->etcd;
  }

  void prepare(const Machine& machine, const Version& version) override {
    change("prepare", machine, [&] { bootstrapper_.prepare(machine, version); });
  }

  void initialise(const Machine& machine, const Version& version) override {
    change("start the control plane on", machine, [&] { bootstrapper_.initialise(machine, version); });
  }

  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override {
    change("join", machine, [&] { bootstrapper_.join(machine, version, metadata); });
  }

  void update_mesh(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    host_set_->update_mesh();
  }

  bool prepare_upgrade(const Machine& machine, const Version& version) override {
    bool had_work = false;
    change("prepare the upgrade of", machine,
           [&] { had_work = bootstrapper_.prepare_upgrade(machine, version); });
    return had_work;
  }

  void upgrade_etcd(const Machine& machine, const Version& version) override {
    change("upgrade the etcd member of", machine, [&] { bootstrapper_.upgrade_etcd(machine, version); });
  }

  void approve_certificate(const Machine& machine) override {
    change("approve the serving certificate of", machine,
           [&] { bootstrapper_.approve_certificate(machine); });
  }

  void encrypt_secrets(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    host_set_->require_changes_allowed();
    as_activity("encrypt the Secrets of " + cluster, [&] { hosts::encrypt_secrets(*host_set_); });
  }

  void upgrade(const Machine& machine, const Version& version) override {
    change("upgrade", machine, [&] { bootstrapper_.upgrade(machine, version); });
  }

  void renew_certificates(const Machine& machine) override {
    change("renew the certificates of", machine, [&] { hosts::renew_certificates(*host_set_, machine); });
  }

  void reboot(const Machine& machine) override {
    change("reboot", machine, [&] { hosts::reboot(*host_set_, *access_, machine); });
  }

  void restart_kubelet(const Machine& machine) override {
    change("restart the kubelet of", machine, [&] { hosts::restart_kubelet(*host_set_, machine); });
  }

  void request_reboot(const Machine& machine) override {
    change("reboot", machine, [&] { hosts::request_reboot(*host_set_, *access_, machine); });
  }

  std::vector<std::string> find_files(const Machine& machine,
                                      const std::vector<std::string>& paths) override {
    std::vector<std::string> found;
    at_host("look for files on", machine, [&] { found = hosts::find_files(*host_set_, machine, paths); });
    return found;
  }

  apply::VolumeCopier& copier() override { return *copier_; }

  void back_up(const Machine& machine, const std::string& occasion) override {
    change("back up etcd on", machine, [&] { hosts::back_up(*host_set_, machine, occasion); });
  }

  void withdraw(const Machine& machine) override {
    change("withdraw the API server of", machine, [&] { hosts::withdraw(*host_set_, machine); });
  }

  void reinstate(const Machine& machine) override {
    change("reinstate the API server of", machine, [&] { hosts::reinstate(*host_set_, machine); });
  }

 private:
  void find_certificate_requests(const std::vector<ClaimedHost>& members, HostSurvey& survey) {
    if (std::ranges::none_of(members,
                             [](const ClaimedHost& one) { return one.probe.requests_serving_certificate; }))
      return;
    try {
      const auto session = access_->connect();
      if (!session) return;
      const ServingRequests requests(*session->client, host_set_->options().stop);
      for (const auto& member : members) {
        if (survey.states.contains(member.name()) && requests.has_own(kubelet_names_of(member)))
          survey.states[member.name()].awaits_certificate = true;
      }
    } catch (const Unavailable& error) {
      // The caller learns of an outage when it connects.
      log::debug(error.what());
    }
  }

  void at_host(const char* verb, const Machine& machine, const std::function<void()>& action) {
    const auto member = host_set_->find(machine);
    const auto place = member ? fmt::format(" ({})", member->endpoint) : "";
    as_activity(fmt::format("{} {}{}", verb, machine.identity.name, place), action);
  }

  void change(const char* verb, const Machine& machine, const std::function<void()>& action) {
    at_host(verb, machine, [&] {
      host_set_->require_changes_allowed();
      action();
    });
  }

  const std::shared_ptr<HostSet> host_set_;
  const std::shared_ptr<ApiTunnel> access_;
  Bootstrapper bootstrapper_{*host_set_, *access_};
  const std::unique_ptr<apply::VolumeCopier> copier_ = open_volume_copier(*host_set_);
};

// The endpoint may be an alias that only SSH knows.
std::string public_address(const HostSet& host_set, const ClaimedHost& control) {
  const bool is_alias = host_set.host(control.endpoint)->link().host_name() != control.endpoint;
  const auto& host = is_alias ? control.found().mesh_endpoint : control.endpoint;
  return host.find(':') == std::string::npos ? host + ":6443" : fmt::format("[{}]:6443", host);
}

std::pair<std::shared_ptr<HostSet>, std::shared_ptr<ApiTunnel>> reach(
    Options options, const apply::ClusterContext& cluster_context) {
  const auto host_set = std::make_shared<HostSet>(std::move(options));
  host_set->set_context(cluster_context);
  const auto access = std::make_shared<ApiTunnel>(host_set);
  open_machines(host_set, access)->list(cluster_context.cluster);
  return {host_set, access};
}

StringMap issue_login(Host& control, const UserLogin& user) {
  StringMap login;
  as_activity("issue a certificate for " + user.name, [&] {
    const auto script = make_script(
        "user_login",
        {{"user", user.name}, {"groups", join(user.groups, ",")}, {"ttl", format_duration(user.ttl)}});
    auto lines = named_lines(control.read(script));
    for (const auto* field : {"client-certificate-data", "client-key-data"}) {
      if (decode_base64(lines[field]).value_or("").empty())
        throw Error(std::string("kubeadm gave no ") + field);
      login[field] = lines[field];
    }
  });
  return login;
}

}  // namespace

Adapters open_hosts(Options options) {
  const auto host_set = std::make_shared<HostSet>(std::move(options));
  return open_hosts(host_set, std::make_shared<ApiTunnel>(host_set));
}

Adapters open_hosts(const std::shared_ptr<HostSet>& host_set, const std::shared_ptr<ApiTunnel>& access) {
  return {open_machines(host_set, access), std::make_unique<SshHosts>(host_set, access)};
}

std::string kubeconfig(Options options, const apply::ClusterContext& cluster_context,
                       const std::optional<UserLogin>& user) {
  const auto [host_set, access] = reach(std::move(options), cluster_context);
  const auto admin = access->require()->api_login;
  const auto control = access->gateway();
  auto address = cluster_context.spec != nullptr ? cluster_context.spec->settings.api_endpoint : "";
  if (address.empty()) address = public_address(*host_set, control);
  const StringMap login =
      user ? issue_login(*host_set->host(control.endpoint), *user)
           : StringMap{{"client-certificate-data", encode_base64(admin.client_certificate_pem)},
                       {"client-key-data", encode_base64(admin.client_key_pem)}};
  return kubeconfig_text(cluster_context.cluster, "https://" + address, admin.ca_pem, login,
                         user ? user->name : "admin");
}

std::string take_backup(Options options, const apply::ClusterContext& cluster_context) {
  const auto host_set = reach(std::move(options), cluster_context).first;
  std::vector<std::string> problems;
  for (const auto& member : host_set->classification().members) {
    if (!member.is_control()) continue;
    try {
      if (!member.is_live_control())
        throw Unavailable(member.answers() ? "it does not run" : member.state().problem);
      return back_up(*host_set, member.machine, "by-hand");
    } catch (const Error& error) {
      problems.push_back(fmt::format("on {}: {}", member.endpoint, error.what()));
    }
  }
  throw Error(fmt::format("cannot back up cluster {} {}", cluster_context.cluster,
                          problems.empty() ? "before it has a control node" : join(problems, "; ")));
}

}  // namespace repool::hosts
