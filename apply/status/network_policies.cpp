#include "apply/status/network_policies.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace repool::apply {
namespace {

// By the hosts, since the agent's pod is Ready even on a kernel where it can enforce nothing.
Condition network_policies_enforced(const ClusterSpec& spec, const ClusterObservation& seen) {
  const auto* type = network_policies_condition;
  if (seen.addons.agent == Agent::Absent) {
    return std::ranges::any_of(spec.addons, &Addon::is_built_in)
               ? Condition{type, false, "NotInstalled", "the kube-network-policies agent is not installed"}
               : Condition{type, false, "TurnedOff", "the policy has enforceNetworkPolicies: false"};
  }
  std::vector<std::string> lacking;
  for (const auto& node : seen.nodes) {
    const auto host = seen.hosts.states.find(node.name);
    if (host == seen.hosts.states.end() || !host->second.says(&HostState::enforces_policies))
      lacking.push_back(node.name);
  }
  if (lacking.empty())
    return {type, true, "AgentRunning", "kube-network-policies filters packets on every node"};
  return {type, false, "AgentNotRunning",
          "kube-network-policies is not seen to filter packets on " + list_some(lacking)};
}

}  // namespace

void note_network_policies(const ClusterSpec& spec, const ClusterObservation& seen, ClusterRecord& record) {
  if (!spec.settings.network.routed) return;
  std::erase_if(record.conditions,
                [](const Condition& old) { return old.type == network_policies_condition; });
  record.conditions.push_back(network_policies_enforced(spec, seen));
}

}  // namespace repool::apply
