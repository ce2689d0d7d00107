#include "machines/static_machines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/log.hpp"

namespace repool::hosts {
namespace {

class StaticMachines final : public apply::Machines {
 public:
  StaticMachines(std::shared_ptr<Fleet> fleet, std::shared_ptr<ApiAccess> access)
      : fleet_(std::move(fleet)), access_(std::move(access)) {}

  std::vector<Machine> list(const std::string& cluster) override {
    fleet_->require_cluster(cluster);
    fleet_->look_at_all();
    std::vector<Machine> machines;
    for (const auto& member : fleet_->census().members) machines.push_back(member.machine);
    return machines;
  }

  Machine create(const MachineIdentity& identity, const MachineSpec& spec,
                 const Recheck& /*recheck*/) override {
    fleet_->require_changes_allowed();
    fleet_->require_cluster(identity.cluster);
    std::optional<Machine> machine;
    as_activity(fmt::format("make host {} into machine {}", spec.endpoint, identity.name), [&] {
      const auto host = fleet_->host(spec.endpoint);
      host->settle();
      machine = claimed_as(identity, spec.endpoint);
      if (machine) return;
      const Claim claim{{random_hex(12), identity, system_now()},
                        spec.endpoint,
                        fleet_->briefed()->mesh_address_of(identity)};
      // A host that is free can have a claim only if that is void.
      const auto former = host->sight().probe->claim;
      fleet_->claim(claim, former ? former->machine.id : "");
      machine = claimed_as(identity, spec.endpoint);
      if (!machine) throw Unavailable("it did not keep its claim");
    });
    return *machine;
  }

  void power_off(const Machine& machine, const Recheck& /*recheck*/) override {
    as_activity("stop machine " + machine.identity.name, [&] {
      const auto member = as_it_is_now(machine);
      if (!member) return;
      if (!member->answers()) return fleet_->host(member->endpoint)->note(&Notes::left_off, true);
      if (member->machine.running) take_away(*member, "power_off");
    });
  }

  void destroy(const Machine& machine, const Recheck& /*recheck*/) override {
    as_activity("reset machine " + machine.identity.name, [&] {
      const auto member = as_it_is_now(machine);
      if (!member) return;
      if (member->answers()) return take_away(*member, "reset");
      fleet_->host(member->endpoint)->note(&Notes::let_go, true);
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
    const auto census = fleet_->census();
    for (const auto& member : census.members) {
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
    const auto& candidate = census.candidates.at(endpoint);
    if (candidate.contact != Contact::Answers) throw Unavailable(candidate.problem);
    if (candidate.foreign) throw Error(candidate.problem);
    return std::nullopt;
  }

  // Nothing if it is gone.
  std::optional<Member> as_it_is_now(const Machine& machine) const {
    fleet_->require_changes_allowed();
    if (const auto listed = fleet_->find(machine)) fleet_->host(listed->endpoint)->look();
    if (fleet_->options().stop.stop_requested()) throw Unavailable("repool was asked to stop");
    for (const auto& member : fleet_->census().members) {
      if (member.machine.id == machine.id) return member;
      // It was listed from the record, so whatever was decided about it took it for silent.
      if (member.machine.identity == machine.identity && machine.id == unreachable_id(machine.identity))
        throw Unavailable("its host answers again");
    }
    return std::nullopt;
  }

  void take_away(const Member& member, const std::string& script) const {
    const auto host = fleet_->host(member.endpoint);
    const Noted leaving(host, &Notes::leaving);
    if (member.is_control()) access_->reconsider();
    host->run_task(make_script(script, {{"machine", member.machine.id}}));
  }

  std::shared_ptr<Fleet> fleet_;
  std::shared_ptr<ApiAccess> access_;
};

}  // namespace

std::unique_ptr<apply::Machines> open_static_machines(std::shared_ptr<Fleet> fleet,
                                                      std::shared_ptr<ApiAccess> access) {
  return std::make_unique<StaticMachines>(std::move(fleet), std::move(access));
}

}  // namespace repool::hosts
