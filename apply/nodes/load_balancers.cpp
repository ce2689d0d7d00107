#include "apply/nodes/load_balancers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/node_markers.hpp"

namespace repool::apply {
namespace {

bool takes_traffic(const Node& node) {
  return node.readiness == Readiness::Ready &&
         !node.metadata.labels.contains(keys::exclude_from_load_balancers);
}

}  // namespace

std::optional<Wait> leave_load_balancers(Pass& pass, const Node& node, const std::vector<Node>& nodes,
                                         const Workloads& workloads, const DrainPolicy& policy) {
  Wait wait{node.name, wait_reasons::load_balancer,
            fmt::format("node {} is out of the load balancers, and waits {} for connections to end",
                        node.name, format_duration(policy.load_balancer_delay))};
  if (const auto since = diff::excluded_since(node)) {
    const Time until = *since + policy.load_balancer_delay;
    if (pass.now() >= until) return std::nullopt;
    pass.observe_again_by(until);
    return wait;
  }
  // Without another node, the label would only begin the outage earlier.
  const auto is_alternative = [&](const Node& other) {
    return other.name != node.name && takes_traffic(other);
  };
  if (policy.load_balancer_delay == 0s || !takes_traffic(node) ||
      std::ranges::none_of(workloads.services, &Service::is_load_balancer) ||
      std::ranges::none_of(nodes, is_alternative))
    return std::nullopt;
  pass.change({[&] {
    const auto fresh = pass.read_unlocked(node);
    if (fresh && pass.update(*fresh, diff::marked_excluded_from_load_balancers(*fresh, pass.now())))
      pass.did(&node, event_reasons::updated, fmt::format("excluded node {} from load balancers", node.name));
  }});
  return wait;
}

}  // namespace repool::apply
