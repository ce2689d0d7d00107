#include "diff/guards/hosts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// Its API server would go on serving, with no etcd member, because repool has locked itself out.
bool may_be_behind_firewall(const Inventory& inventory, const NodeState& state) {
  return inventory.spec != nullptr && state.is_control() && state.ready() && state.known.is_server() &&
         std::ranges::any_of(inventory.input.observation.cloud.firewalls, [](const FirewallState& firewall) {
           return firewall.role == Role::Control && !firewall.sources.ssh.empty();
         });
}

}  // namespace

std::optional<Wait> host_guard(const NodeState& state) {
  const auto& name = state.identity.name;
  if (state.busy()) {
    return Wait{name, wait_reasons::host_busy,
                fmt::format("node {} waits for a task that an earlier run began on its host", name)};
  }
  if (state.answers()) return std::nullopt;
  if (state.starting) {
    return Wait{name, wait_reasons::server_starting,
                fmt::format("node {} waits for its server to start: {}", name, state.host->problem)};
  }
  return Wait{name, wait_reasons::host_unreachable,
              fmt::format("node {} waits for its host: {}", name, state.host->problem)};
}

std::optional<Wait> outgoing_host_guard(const Inventory& inventory, const NodeState& state) {
  auto wait = host_guard(state);
  if (!wait || state.busy()) return wait;
  if (may_be_behind_firewall(inventory, state)) {
    wait->message += "; check firewall.sshSources, or power its machine off";
    return wait;
  }
  if (!is_on_static_host(state.identity) || state.node == nullptr) return std::nullopt;
  // It only moves to another pool, so nobody has said that it is off.
  if (!inventory.has_left_manifest(state)) return wait;
  if (state.health == Health::Dead) return std::nullopt;
  wait->message += fmt::format("; once the node has been NotReady for {}, it is removed without a reset",
                               format_duration(inventory.policy.dead_after));
  return wait;
}

std::optional<Wait> leftover_node_guard(const NodeState& state) {
  const auto& name = state.identity.name;
  if (state.is_stray()) {
    return Wait{name, wait_reasons::node_not_ready,
                fmt::format("node {} is Ready, but neither the manifest nor the status leads to its machine; "
                            "put its host back in the manifest, and take it out in a later commit",
                            name)};
  }
  // A kubelet that still reports contradicts the list of machines, unless it was we who deleted the machine.
  if (state.node == nullptr || state.node->readiness != Readiness::Ready || removal_has_begun(*state.node))
    return std::nullopt;
  return Wait{
      name, wait_reasons::node_not_ready,
      fmt::format("node {} has no machine, yet still reports Ready; it is replaced once it stops", name)};
}

std::optional<Wait> mesh_guard(const Inventory& inventory, const std::string& node) {
  const auto other = std::ranges::find_if(inventory.cut_off,
                                          [&](const NodeState* one) { return one->identity.name != node; });
  if (other == inventory.cut_off.end()) return std::nullopt;
  return Wait{node, wait_reasons::host_unreachable,
              fmt::format("node {} waits, since the host of {} does not answer and could not be told of it",
                          node, (*other)->identity.name)};
}

std::optional<Wait> candidate_guard(const Inventory& inventory, const std::string& node,
                                    const std::string& endpoint) {
  const auto& candidates = inventory.input.observation.hosts.candidates;
  if (const auto own = candidates.find(endpoint);
      own != candidates.end() && own->second.contact != Contact::Answers) {
    return Wait{node, wait_reasons::host_unreachable,
                fmt::format("node {} waits for its host: {}", node, own->second.problem)};
  }
  if (inventory.established() || !inventory.silent_candidate) return std::nullopt;
  return Wait{node, wait_reasons::host_unreachable,
              fmt::format("node {} waits until host {} answers, which may hold this cluster already", node,
                          *inventory.silent_candidate)};
}

}  // namespace repool::diff
