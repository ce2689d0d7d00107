#include "apply/reconcile/preflight_reader.hpp"

#include <algorithm>

namespace repool::apply {
namespace {

constexpr Duration cluster_objects_shelf_life = 15s;

bool upgrades_api(const Step& step) {
  return maintenance_of(step).upgrade && step.node.role == Role::Control;
}

}  // namespace

ClusterObservation inspect(Cluster& api, bool with_api_uses) {
  // First, since the answer shows the time.
  auto nodes = api.nodes();
  return {.at = api.now(),
          .has_api = true,
          .nodes = std::move(nodes),
          .contents = Contents{api.workloads(), api.read_cluster_objects(with_api_uses)}};
}

bool PreflightReader::extend(Cluster& api, const ClusterPlan& plan, ClusterObservation& observation) {
  const auto has_machine = [&](const Step& step) {
    return std::ranges::count(observation.machines, step.node, &Machine::identity) > 0;
  };
  const auto needs_contents = [&](const Step& step) {
    // A pod may be waiting for a node that is held before its uncordon.
    return is_disruption(step) || drains_node(step) || (step.action() == Action::UpgradeNode && step.hold) ||
           (step.action() == Action::RemoveNode && removal_of(step) == Removal::Leftover &&
            has_machine(step));
  };
  if (observation.contents || std::ranges::none_of(plan.steps, needs_contents)) return false;
  const bool with_api_uses = std::ranges::any_of(plan.steps, upgrades_api);
  if (observation.at >= expires_ || (with_api_uses && !has_api_uses_)) {
    cluster_objects_ = api.read_cluster_objects(with_api_uses);
    has_api_uses_ = with_api_uses;
    expires_ = observation.at + cluster_objects_shelf_life;
  }
  observation.contents = {api.workloads(), cluster_objects_};
  return true;
}

}  // namespace repool::apply
