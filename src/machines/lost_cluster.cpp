#include "machines/lost_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "hosts/kubeadm/bootstrapper.hpp"
#include "machines/restore_checks.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

// A host may be out of repool's reach, and still serve its cluster.
StringMap ask_other_nodes(const HostSet& host_set, const std::vector<ClaimedHost>& members) {
  std::vector<std::string> recorded;
  const auto context = host_set.context();
  for (const auto& node : context->record.nodes) {
    if (node.identity.role == Role::Control) recorded.push_back(node.host.mesh_address);
  }
  std::vector<std::string> answering;
  for (const auto& member : members) {
    if (member.answers()) answering.push_back(member.found().mesh_address);
  }
  const auto script = make_script("reach_control_hosts",
                                  {{"addresses", join(recorded, " ")}, {"except", join(answering, " ")}});
  std::map<std::string, std::future<std::string>> answers;
  for (const auto& member : members) {
    if (member.is_control() || !member.answers() || !member.state().set_up) continue;
    answers[member.name()] = std::async(
        std::launch::async, [&script, host = host_set.host(member.endpoint)] { return host->read(script); });
  }
  StringMap reached_by;
  for (auto& answer : answers) {
    as_activity("ask node " + answer.first + " for the control hosts", [&] {
      for (const auto& address : split(answer.second.get(), '\n')) {
        if (is_ip_address(address)) reached_by.emplace(address, answer.first);
      }
    });
  }
  return reached_by;
}

}  // namespace

LostCluster::LostCluster(Options options)
    : host_set_(std::make_shared<HostSet>(std::move(options))),
      access_(std::make_shared<ApiTunnel>(host_set_)),
      adapters_(open_hosts(host_set_, access_)) {}

std::string LostCluster::begun_on() const {
  for (const auto& member : host_set_->classification().members) {
    if (!member.probe.restored_from.empty()) return member.name();
  }
  return "";
}

std::vector<std::string> LostCluster::refusals(const std::string& target, const Archive& archive,
                                               const std::string& taken_on) const {
  const auto context = host_set_->context();
  const auto members = host_set_->classification().members;
  if (auto reason = foreign_archive(*context, members, archive, taken_on)) return {std::move(*reason)};
  auto silent = context->record.nodes;
  std::erase_if(silent, [&](const NodeRecord& node) {
    const auto member = std::ranges::find(members, node.identity.name, &ClaimedHost::name);
    return member == members.end() || !member->is_control() || member->answers() || member->server;
  });
  const SignsOfLife signs{host_set_->answering(silent), ask_other_nodes(*host_set_, members)};
  return live_control_hosts(*context, members, signs, target, archive);
}

void LostCluster::restore(const Machine& machine, const Version& version, const Archive& archive,
                          const Recheck& recheck) {
  host_set_->require_changes_allowed();
  as_activity(fmt::format("restore on {} ({})", machine.identity.name, host_set_->member(machine).endpoint),
              [&] { Bootstrapper(*host_set_, *access_).restore(machine, version, archive, recheck); });
}

}  // namespace repool::hosts
