#include "machines/static_machines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/log.hpp"

namespace repool::hosts {
namespace {

class StaticMachines final : public apply::Machines {
 public:
  StaticMachines(std::shared_ptr<HostSet> host_set, std::shared_ptr<ApiTunnel> access)
      : host_set_(std::move(host_set)), access_(std::move(access)) {}

  std::vector<Machine> list(const std::string& cluster) override {
    host_set_->require_cluster(cluster);
    host_set_->look_at_all();
    std::vector<Machine> machines;
    for (const auto& member : host_set_->classification().members) machines.push_back(member.machine);
    return machines;
  }

  Machine create(const MachineIdentity& identity, const MachineSpec& spec,
                 const Recheck& /*recheck*/) override {
    host_set_->require_changes_allowed();
    host_set_->require_cluster(identity.cluster);
    std::optional<Machine> machine;
    as_activity(fmt::format("make host {} into machine {}", spec.endpoint, identity.name), [&] {
      const auto host = host_set_->host(spec.endpoint);
      host->settle();
      machine = claimed_as(identity, spec.endpoint);
      if (machine) return;
      const Claim claim{{random_hex(12), identity, system_now()},
                        spec.endpoint,
                        host_set_->context()->mesh_address_of(identity)};
      // A host that is free can have a claim only if that is void.
      const auto former = host->probe_result().probe->claim;
      host_set_->claim(claim, former ? former->machine.id : "");
      machine = claimed_as(identity, spec.endpoint);
      if (!machine) throw Unavailable("it did not keep its claim");
    });
    return *machine;
  }

  void power_off(const Machine& machine, const Recheck& /*recheck*/) override {
    as_activity("stop machine " + machine.identity.name, [&] {
      const auto member = as_it_is_now(machine);
      if (!member) return;
      if (!member->answers()) return host_set_->host(member->endpoint)->note(&PendingOps::left_off, true);
      if (member->machine.running) take_away(*member, "power_off");
    });
  }

  void destroy(const Machine& machine, const Recheck& /*recheck*/) override {
    as_activity("reset machine " + machine.identity.name, [&] {
      const auto member = as_it_is_now(machine);
      if (!member) return;
      if (member->answers()) return take_away(*member, "reset");
      host_set_->host(member->endpoint)->note(&PendingOps::let_go, true);
      log::warning(
          fmt::format("host {} is let go without a reset, since {}. It still has the keys of node {}: "
                      "before it is used again, run `repool-reset --yes` on it",
                      member->endpoint, member->state().problem, member->name()));
    });
  }

  bool power_cycle(const Machine& /*machine*/, const Recheck& /*recheck*/) override { return false; }

 private:
  // Nothing if the host is free. Throws if it, or the name, is taken otherwise.
  std::optional<Machine> claimed_as(const MachineIdentity& identity, const std::string& endpoint) const {
    const auto classification = host_set_->classification();
    for (const auto& member : classification.members) {
      if (member.endpoint != endpoint) {
        if (member.name() == identity.name) throw Error("host " + member.endpoint + " has that name");
      } else if (!member.answers()) {
        throw Unavailable(member.state().problem);
      } else if (member.machine.identity == identity) {
        return member.machine;
      } else {
        throw Error("it is still machine " + member.name());
      }
    }
    const auto& candidate = classification.candidates.at(endpoint);
    if (candidate.contact != Contact::Answers) throw Unavailable(candidate.problem);
    if (candidate.foreign) throw Error(candidate.problem);
    return std::nullopt;
  }

  // Nothing if it is gone.
  std::optional<ClaimedHost> as_it_is_now(const Machine& machine) const {
    host_set_->require_changes_allowed();
    if (const auto listed = host_set_->find(machine)) host_set_->host(listed->endpoint)->look();
    if (host_set_->options().stop.stop_requested()) throw Unavailable("repool was asked to stop");
    for (const auto& member : host_set_->classification().members) {
      if (member.machine.id == machine.id) return member;
      // It was listed from the record, so whatever was decided about it took it for silent.
      if (member.machine.identity == machine.identity && machine.id == unreachable_id(machine.identity))
        throw Unavailable("its host answers again");
    }
    return std::nullopt;
  }

  void take_away(const ClaimedHost& member, const std::string& script) const {
    const auto host = host_set_->host(member.endpoint);
    const PendingOp leaving(host, &PendingOps::leaving);
    if (member.is_control()) access_->reconsider();
    host->run_task(make_script(script, {{"machine", member.machine.id}}));
  }

  std::shared_ptr<HostSet> host_set_;
  std::shared_ptr<ApiTunnel> access_;
};

}  // namespace

std::unique_ptr<apply::Machines> open_static_machines(std::shared_ptr<HostSet> host_set,
                                                      std::shared_ptr<ApiTunnel> access) {
  return std::make_unique<StaticMachines>(std::move(host_set), std::move(access));
}

}  // namespace repool::hosts
