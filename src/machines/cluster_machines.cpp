#include "machines/cluster_machines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "machines/static_machines.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

class ClusterMachines final : public apply::Machines {
 public:
  ClusterMachines(const std::shared_ptr<HostSet>& host_set, const std::shared_ptr<ApiTunnel>& access)
      : host_set_(host_set),
        access_(access),
        static_(open_static_machines(host_set, access)),
        clouds_(host_set->options().clouds) {}

  std::vector<Machine> list(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    const auto context = host_set_->context();
    const auto servers = clouds_.list(context->cluster_context());
    require_unlisted_gone(context->record, servers);
    tell_host_set();
    return static_->list(cluster);
  }

  Machine create(const MachineIdentity& identity, const MachineSpec& spec, const Recheck& recheck) override {
    if (is_on_static_host(identity)) return static_->create(identity, spec);
    host_set_->require_changes_allowed();
    host_set_->require_cluster(identity.cluster);
    Machine machine;
    as_activity("create machine " + identity.name, [&] {
      const auto address = host_set_->context()->mesh_address_of(identity);
      machine = clouds_.create(identity, spec, address, public_key(), recheck).machine;
    });
    tell_host_set();
    machine.booting = !host_set_->member(machine).answers();
    return machine;
  }

  void power_off(const Machine& machine, const Recheck& recheck) override {
    if (is_on_static_host(machine.identity)) return static_->power_off(machine);
    take_away("power off", machine, [&] { clouds_.power_off(machine, recheck); });
  }

  void destroy(const Machine& machine, const Recheck& recheck) override {
    if (is_on_static_host(machine.identity)) return static_->destroy(machine);
    const auto member = host_set_->find(machine);
    take_away("delete", machine, [&] { clouds_.destroy(machine, recheck); });
    const std::lock_guard lock(mutex_);
    if (member) gone_.insert({member->name(), member->found().server_id});
  }

  bool power_cycle(const Machine& machine, const Recheck& recheck) override {
    if (is_on_static_host(machine.identity)) return static_->power_cycle(machine);
    bool done = false;
    take_away("power-cycle", machine, [&] { done = clouds_.power_cycle(machine, recheck); });
    return done;
  }

  void forget() override { clouds_.forget(); }

  CloudSurvey survey(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    const auto context = host_set_->context();
    auto survey = clouds_.survey(context->cluster_context());
    if (!context->spec || context->spec->providers.empty() || host_set_->options().recorded_hosts_only)
      return survey;
    try {
      public_key();
    } catch (const Unavailable&) {
      throw;
    } catch (const Error& error) {
      survey.key_problem = error.what();
    }
    return survey;
  }

  void update_firewalls(const std::string& cluster, const std::string& provider,
                        const FirewallSources& sources, const Recheck& recheck) override {
    host_set_->require_changes_allowed();
    host_set_->require_cluster(cluster);
    clouds_.update_firewalls(provider, sources, recheck);
  }

  void tidy(const std::string& cluster) override {
    host_set_->require_changes_allowed();
    host_set_->require_cluster(cluster);
    clouds_.tidy();
  }

 private:
  std::string public_key() {
    const std::lock_guard lock(mutex_);
    if (public_key_.empty()) public_key_ = public_key_of(host_set_->options().private_key({}), "");
    return public_key_;
  }

  // Under one lock, so that an older list never replaces a newer one.
  void tell_host_set() {
    const std::lock_guard lock(mutex_);
    host_set_->set_servers(clouds_.known());
  }

  void take_away(const char* verb, const Machine& machine, const std::function<void()>& action) {
    as_activity(fmt::format("{} machine {}", verb, machine.identity.name), [&] {
      host_set_->require_changes_allowed();
      std::optional<PendingOp> leaving;
      if (const auto member = host_set_->find(machine); member && member->answers()) {
        leaving.emplace(host_set_->host(member->endpoint), &PendingOps::leaving);
        if (member->is_control()) access_->reconsider();
      }
      action();
      tell_host_set();
    });
  }

  // A server that is wrongly taken for deleted would be made again, or be forgotten while it runs on.
  void require_unlisted_gone(const ClusterRecord& record, const std::vector<providers::CloudServer>& listed) {
    std::set<std::pair<std::string, std::string>> present;
    for (const auto& one : listed) present.insert({one.server.name, one.server.id});
    const std::lock_guard lock(mutex_);
    std::vector<NodeRecord> unlisted;
    for (const auto& node : record.nodes) {
      const std::pair server{node.identity.name, node.host.server_id};
      if (!server.second.empty() && !present.contains(server) && !gone_.contains(server))
        unlisted.push_back(node);
    }
    if (const auto alive = host_set_->answering(unlisted); !alive.empty()) {
      clouds_.forget();
      throw Unavailable(fmt::format(
          "the providers do not list {}, which can still be reached. A token may be another "
          "project's, a state backend may have changed, or a server may have lost its name or its labels",
          list_some(alive)));
    }
    for (const auto& node : unlisted) {
      gone_.insert({node.identity.name, node.host.server_id});
      if (node.outgoing && node.cordoned) continue;
      log::warning(
          fmt::format("server {} of machine {} is not listed and does not answer, so it counts as deleted",
                      node.host.server_id, node.identity.name));
    }
  }

  const std::shared_ptr<HostSet> host_set_;
  const std::shared_ptr<ApiTunnel> access_;
  const std::unique_ptr<apply::Machines> static_;
  providers::ServerCache clouds_;
  std::mutex mutex_;
  std::string public_key_;
  std::set<std::pair<std::string, std::string>> gone_;  // The names and IDs of servers.
};

}  // namespace

std::unique_ptr<apply::Machines> open_machines(const std::shared_ptr<HostSet>& host_set,
                                               const std::shared_ptr<ApiTunnel>& access) {
  return std::make_unique<ClusterMachines>(host_set, access);
}

}  // namespace repool::hosts
