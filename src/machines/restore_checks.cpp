#include "machines/restore_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::hosts {
namespace {

const NodeRecord* record_of(const HostContext& context, const std::string& node) {
  const auto& nodes = context.record.nodes;
  const auto found = std::ranges::find(nodes, node, [](const NodeRecord& one) { return one.identity.name; });
  return found == nodes.end() ? nullptr : &*found;
}

// `is_new_target` says that it is the node to restore on, and that the status has it as one that has yet to
// join.
std::string why_alive(const HostContext& context, const ClaimedHost& control, const SignsOfLife& signs,
                      bool is_new_target, const Archive& archive) {
  const auto& probe = control.probe;
  if (control.answers()) {
    const bool resumes = is_new_target && !probe.restored_from.empty() &&
                         (!probe.state.set_up || probe.restored_from == archive.digest);
    if (resumes || (!probe.state.set_up && probe.kubernetes_sign.empty())) return "";
    return probe.state.set_up && control.machine.running
               ? "still has its control plane. To take the cluster back to a backup, use `repool-restore` on "
                 "that host. To give the host up, run `repool-reset --yes` on it"
               : "has a part of a control plane. Run `repool-reset --yes` on it";
  }
  if (control.server) {
    if (is_new_target) return "";
    return fmt::format(
        "still exists at its provider, and could come back ({}). If it is lost, delete the server",
        control.state().problem);
  }
  if (std::ranges::count(signs.showing_host_key, control.name()) > 0)
    return fmt::format("is still on, though {}. Power it off", control.state().problem);
  if (context.pool_of(control.endpoint) == nullptr) return "";
  if (control.state().contact == Contact::KeyChanged)
    return "shows another SSH host key. If it was reinstalled, give --reinstalled " +
           shell_word(control.endpoint);
  return fmt::format(
      "does not answer, and may still run ({}). If it is lost, see that it stays off, and put a new "
      "host in its place in the manifest",
      control.state().problem);
}

// While an authority is being rotated, a file holds two.
bool share_certificate(std::string_view one, std::string_view other) {
  return one.find(trim(other)) != std::string_view::npos || other.find(trim(one)) != std::string_view::npos;
}

}  // namespace

std::vector<std::string> live_control_hosts(const HostContext& context,
                                            const std::vector<ClaimedHost>& members, const SignsOfLife& signs,
                                            const std::string& target, const Archive& archive) {
  std::vector<std::string> reasons;
  for (const auto& member : members) {
    if (!member.is_control()) continue;
    const auto* record = record_of(context, member.name());
    const bool is_new_target = member.name() == target && record != nullptr && !record->joined;
    if (const auto why = why_alive(context, member, signs, is_new_target, archive); !why.empty())
      reasons.push_back(fmt::format("control node {} at {} {}.", member.name(), member.endpoint, why));
  }
  for (const auto& [address, witness] : signs.reached_by) {
    const auto& nodes = context.record.nodes;
    const auto node =
        std::ranges::find(nodes, address, [](const NodeRecord& one) { return one.host.mesh_address; });
    const auto host = node == nodes.end() ? "a control host"
                                          : fmt::format("control node {} at {}", node->identity.name,
                                                        node->host.login.endpoint);
    reasons.push_back(fmt::format(
        "{} is still on: node {} reaches it at {} in the mesh. Fix the way to it, or power it off.", host,
        witness, address));
  }
  return reasons;
}

std::optional<std::string> foreign_archive(const HostContext& context,
                                           const std::vector<ClaimedHost>& members, const Archive& archive,
                                           const std::string& taken_on) {
  std::vector<std::string> distrusting;
  for (const auto& member : members) {
    if (!member.answers() || trim(member.probe.authority).empty()) continue;
    if (share_certificate(member.probe.authority, archive.authority)) return std::nullopt;
    distrusting.push_back(member.name());
  }
  const auto node = printable(archive.node);
  if (!distrusting.empty()) {
    return fmt::format(
        "the archive is of another cluster: it was taken on {}, and its certificate authority is not that of "
        "{}.",
        node, list_some(distrusting));
  }
  if (!archive.node.starts_with(context.cluster + "-"))
    return fmt::format("the archive is of another cluster: it was taken on {}.", node);
  if (record_of(context, archive.node) != nullptr || taken_on == archive.node) return std::nullopt;
  return fmt::format(
      "the archive may be of another cluster: it was taken on {}, which is not in the status, and no node is "
      "left to compare certificate authorities with. If that was a node of this cluster, give --taken-on {}.",
      node, shell_word(node));
}

}  // namespace repool::hosts
