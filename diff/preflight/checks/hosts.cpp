#include <fmt/format.h>

#include <map>

#include "diff/preflight/checks/plan.hpp"

namespace repool::diff {
namespace {

Risk changed_key(const std::string& host) {
  return {
      risk_name("HostKeyChanged"), Severity::Blocker,
      fmt::format("host {} shows another SSH host key than the one that is known for it, so nothing was sent "
                  "to it. If it was reinstalled, take it out of the manifest in one commit, and add it again "
                  "in a later one.",
                  host)};
}

void add_address_clashes(const Inventory& inventory, std::vector<Risk>& risks) {
  std::map<std::string_view, const NodeState*> holders;
  for (const auto& state : inventory.node_states) {
    if (state.node != nullptr) holders[state.known.mesh_address] = &state;
  }
  for (const auto& state : inventory.node_states) {
    const auto& address = state.known.mesh_address;
    if (state.node != nullptr || state.wanted_by == nullptr || address.empty() || !holders.contains(address))
      continue;
    risks.push_back(
        {risk_name("HostLeftOver"), Severity::Blocker,
         fmt::format(
             "the host of {} was removed while it did not answer, and its mesh address {} is now that of "
             "{}. Run `sudo repool-reset --yes` on the host, and it joins again.",
             state.identity.name, address, holders.at(address)->identity.name)});
  }
}

}  // namespace

std::vector<Risk> refused_hosts(const Inventory& inventory) {
  std::vector<Risk> risks;
  const auto& candidates = inventory.input.observation.hosts.candidates;
  for (const auto& desired_node : inventory.desired_nodes) {
    const auto* state = desired_node.state == nullptr ? nullptr : desired_node.state->host;
    const auto entry = candidates.find(desired_node.host);
    const Candidate candidate = entry == candidates.end() ? Candidate() : entry->second;
    if ((state == nullptr ? candidate.contact : state->contact) == Contact::KeyChanged) {
      risks.push_back(changed_key(desired_node.host.empty() && desired_node.state != nullptr
                                      ? desired_node.state->identity.name
                                      : desired_node.host));
    } else if (candidate.foreign) {
      risks.push_back(
          {risk_name("ForeignHost"), Severity::Blocker,
           fmt::format("host {} is in use ({}), and repool never resets such a host. If it is a node of this "
                       "cluster under another address, write that one again. If it belongs to another "
                       "cluster, take it out of that first, or out of the manifest.",
                       desired_node.host, candidate.problem)});
    }
  }
  add_address_clashes(inventory, risks);
  return risks;
}

}  // namespace repool::diff
