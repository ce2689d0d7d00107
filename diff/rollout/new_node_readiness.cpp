#include "diff/rollout/new_node_readiness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/index/lookup.hpp"
#include "diff/scheduling/daemonset_overhead.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {

NodeFitness::NodeFitness(const Inventory& inventory) : inventory_(inventory) {
  // The nodes that a revert removes are no measure for those that it goes back to.
  std::set<std::string_view> old_nodes;
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by != nullptr || state.superseded || !state.ready()) continue;
    old_nodes.insert(state.identity.name);
    youngest_old_ = std::max(youngest_old_.value_or(Time{}), state.machine->created);
  }
  const auto& contents = inventory.input.observation.contents;
  if (old_nodes.empty() || !contents) return;
  for (const auto& pod : contents->workloads.pods) {
    if (!is_daemon(pod) || pod.terminates_at || pod.phase == PodPhase::Finished) continue;
    auto& daemon = daemons_[{pod.ns, pod.owner->name}];
    daemon.by_node[pod.node] = &pod;
    if (!old_nodes.contains(pod.node)) continue;
    daemon.on_old_node = &pod;
    daemon.is_down_on_old_node |= !pod.ready;
  }
  std::erase_if(daemons_, [](const auto& entry) {
    return entry.second.on_old_node == nullptr || entry.second.is_down_on_old_node;
  });
}

std::optional<Wait> NodeFitness::wait_for(const NodeState& state) const {
  if (state.health != Health::Healthy || !youngest_old_ || state.machine->created <= *youngest_old_)
    return std::nullopt;
  const Node& node = *state.node;
  const auto taint = std::ranges::find_if(node.metadata.taints, is_startup_taint);
  // A network plugin's taint stays because its pod is down, so that pod is the cause to name.
  auto wait = unready_daemon(node);
  if (wait || taint == node.metadata.taints.end()) return wait;
  return Wait{node.name, wait_reasons::node_unfit,
              fmt::format("node {} cannot take pods yet: it still has the taint {}", node.name, taint->key)};
}

std::optional<Wait> NodeFitness::unready_daemon(const Node& node) const {
  if (daemons_.empty()) return std::nullopt;
  const auto& refusals = inventory_.input.observation.contents->workloads.daemon_refusals;
  const Time now = inventory_.input.observation.at;
  const auto& policy = inventory_.policy.drain;
  // A node affinity does not show in a DaemonSet's pods, so one that never comes may not be meant to.
  const bool is_due = now < node.readiness_since + policy.broken_after;
  std::optional<Wait> first;
  for (const auto& [name, daemon] : daemons_) {
    const auto* own = entry_or_null(daemon.by_node, node.name);
    const auto& sample = *daemon.on_old_node;
    const auto refusal = refusals.find(sample.owner->uid);
    const bool is_refused = own == nullptr && refusal != refusals.end();
    if (own != nullptr
            ? own->ready
            : !(is_due || is_refused) || !daemon_may_run(sample, node.metadata.labels, node.metadata.taints))
      continue;
    const bool is_down = is_refused || (own != nullptr && is_broken(*own, policy.timeout, now));
    const auto cause = own != nullptr ? why_down(*own)
                       : is_refused   ? "its pod cannot be created: " + refusal->second
                                      : "it has no pod";
    Wait wait{node.name, is_down ? wait_reasons::workload_down : wait_reasons::node_unfit,
              fmt::format("node {} cannot take pods yet: DaemonSet {}/{} works on the old nodes, and here {}",
                          node.name, name.first, name.second, cause)};
    if (is_down) return wait;
    if (!first) first = std::move(wait);
  }
  return first;
}

std::set<std::string_view> nodes_with_broken_pods(const Inventory& inventory) {
  std::set<std::string_view> nodes;
  const auto& seen = inventory.input.observation;
  if (!seen.contents) return nodes;
  for (const auto& pod : seen.contents->workloads.pods) {
    if (is_replica(pod) && pod.phase != PodPhase::Finished &&
        is_broken(pod, inventory.policy.drain.broken_after, seen.at))
      nodes.insert(pod.node);
  }
  return nodes;
}

bool reopens_early(const Inventory& inventory, const NodeState& state) {
  const auto& contents = inventory.input.observation.contents;
  if (!contents || !state.ready() || !state.has_reported()) return false;
  const Node& node = *state.node;
  const auto began = drain_started(node);
  if (!began || !last_service(node) || marked_reopened(node) == node) return false;
  // Two clocks made these times, and each is rounded down.
  constexpr Duration tolerance = 5s;
  return std::ranges::any_of(contents->workloads.pods, [&](const Pod& pod) {
    return pod.unschedulable && is_replica(pod) && pod.ready_changed + tolerance >= *began;
  });
}

}  // namespace repool::diff
