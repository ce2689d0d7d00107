#include "diff/diff.hpp"

#include <algorithm>

#include "diff/guards/repairs.hpp"
#include "diff/preflight/admission.hpp"
#include "diff/preflight/checks/plan.hpp"
#include "diff/rollout/blocking.hpp"
#include "diff/rollout/node_age.hpp"
#include "diff/rollout/windows.hpp"
#include "diff/state/records.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "diff/steps/cost.hpp"
#include "diff/steps/order.hpp"
#include "diff/steps/steps.hpp"

namespace repool::diff {
namespace {

// Also if the last of them has only just joined, which has to go on record.
bool adds_nodes(const Inventory& inventory, const std::vector<Step>& steps) {
  const auto is_new_node = [&](const Step& step) {
    const auto* state = inventory.find(step.node.name);
    return step.action() == Action::CreateNode && (state == nullptr || !state->joined) &&
           inventory.holder_of_host(step.node.spec_hash) == nullptr;
  };
  return std::ranges::any_of(steps, is_new_node) ||
         std::ranges::any_of(inventory.node_states, [&](const NodeState& state) {
           const auto* record = inventory.recorded_node(state.identity.name);
           return state.joined && record != nullptr && !record->joined;
         });
}

ClusterPlan plan_steps(const Inventory& inventory, const PreflightOptions& preflight_options) {
  ClusterPlan result{.name = inventory.input.name,
                     .risks = forbidden_changes(inventory),
                     .changes_at = inventory.changes_at};
  if (has_blocker(result)) {
    result.machines = count_machines(inventory, {});
    result.schedule = schedule_of(inventory);
    return result;
  }
  const RolloutPhases phases(inventory);
  result.steps = list_steps(inventory);
  order_steps(inventory, phases, result.steps);
  auto findings = findings_of(inventory, result.steps, preflight_options);
  accept_risks(inventory.policy, findings);
  await_risks(inventory, result.steps, findings);
  const auto restarts = restarts_for_data(inventory, findings);
  result.steps.insert(result.steps.begin(), restarts.begin(), restarts.end());
  result.creates_only = is_refused_for_data(inventory, findings) && adds_nodes(inventory, result.steps);
  set_holds(inventory, phases, RiskHolds(inventory, findings), result);
  result.machines = count_machines(inventory, result.steps);
  result.cost = cost_of(inventory, result.steps);
  result.risks = risks_of(inventory, result);
  result.creates_only &= !has_blocker(result);

  if (!preflight_options.thorough) fold_risks(findings);
  sort_risks(findings);
  append(result.risks, std::move(findings));
  std::ranges::stable_sort(result.risks, {}, &Risk::severity);
  return result;
}

// The version that one commit can reach on the way to `goal`.
Version first_upgrade_edge(const Inventory& inventory, const Version& goal) {
  const int next_minor = inventory.version.minor + 1;
  if (!inventory.established() || goal.minor <= next_minor) return goal;
  if (inventory.target_version.minor == next_minor) return inventory.target_version;
  return std::max(Version{.minor = next_minor}, inventory.newest_version);
}

// The plan of the first upgrade edge, with the risks of them all.
ClusterPlan plan_ahead(const Inventory& as_written, PreflightOptions preflight_options) {
  const auto& input = as_written.input;
  const bool goal_is_written = !preflight_options.goal;
  const Version goal = preflight_options.goal.value_or(as_written.target_version);
  preflight_options.goal = goal;
  auto spec = *as_written.spec;
  spec.version = first_upgrade_edge(as_written, goal);
  const Inventory inventory(input, &spec);
  preflight_options.first_upgrade_edge_is_open = inventory.target_version != as_written.target_version;
  auto result = plan_steps(inventory, preflight_options);
  if (goal_is_written && inventory.target_version != goal) {
    for (auto& risk : forbidden_changes(as_written)) {
      if (std::ranges::count(result.risks, risk.name, &Risk::name) > 0) continue;
      risk.version = to_string(goal);
      result.risks.insert(result.risks.begin(), std::move(risk));
    }
  }
  const bool has_target = !result.steps.empty() || has_blocker(result);
  result.updates = conditional_updates(upgrade_edges_of(inventory, result.steps, preflight_options),
                                       has_target ? std::optional(goal) : std::nullopt, result.risks);
  return result;
}

}  // namespace

std::set<std::string> cluster_names(const Desired& desired, const Recorded& recorded) {
  auto names = desired.allow_destroy;
  for (const auto& cluster : desired.clusters) names.insert(cluster.name);
  for (const auto& [name, record] : recorded) names.insert(name);
  return names;
}

ClusterPlan plan_cluster(const ClusterInput& input, const PreflightOptions& preflight_options) {
  const Inventory inventory(input);
  const bool wanted = inventory.spec != nullptr;
  const bool looks_ahead = wanted && (preflight_options.thorough || inventory.policy.checks_only);
  auto result = looks_ahead
                    ? plan_ahead(inventory, preflight_options)
                    : plan_with_node_age(inventory, [](const Inventory& one) { return plan_steps(one, {}); });
  const bool exists = input.record != nullptr || !result.steps.empty();
  result.checks_only =
      wanted ? inventory.policy.checks_only : input.desired.any_checks_only && exists && !has_blocker(result);
  if (result.checks_only && (!wanted || has_steps(result) || has_blocker(result))) {
    result.waits.push_back({.reason = wait_reasons::checks_only,
                            .message = "nothing is changed while a RolloutPolicy has the mode Preflight"});
  }
  return result;
}

ClusterPlan plan_firewalls_only(const ClusterInput& input) {
  ClusterPlan result{.name = input.name};
  if (input.observation.cloud.firewalls.empty()) return result;
  auto assumed = assumed_observation(input.record);
  assumed.cloud = input.observation.cloud;
  const auto whole = plan_cluster({input.name, input.desired, input.record, assumed, input.target});
  if (has_blocker(whole) || whole.checks_only) return result;
  std::ranges::copy_if(
      whole.cluster_steps, std::back_inserter(result.cluster_steps),
      [](const ClusterStep& step) { return step.as<UpdateFirewall>() != nullptr && !step.hold; });
  return result;
}

ClusterInput input_of(const std::string& name, const Desired& desired, const Recorded& recorded,
                      const Observed& observed, ClusterObservation& assumed) {
  const auto* record = find_record(recorded, name);
  if (observed.clusters.contains(name))
    return {name, desired, record, observed.clusters.at(name), observed.target};
  assumed = assumed_observation(record);
  if (observed.clouds.contains(name)) assumed.cloud = observed.clouds.at(name);
  return {name, desired, record, assumed, observed.target};
}

Plan plan(const Desired& desired, const Recorded& recorded, const Observed& observed,
          const PreflightOptions& preflight_options) {
  Plan result;
  for (const auto& name : cluster_names(desired, recorded)) {
    ClusterObservation assumed;
    auto cluster = plan_cluster(input_of(name, desired, recorded, observed, assumed), preflight_options);
    const auto taken = hosts_of_other_clusters(cluster, recorded);
    cluster.risks.insert(cluster.risks.begin(), taken.begin(), taken.end());
    cluster.creates_only &= taken.empty();
    if (find_spec(desired, name) != nullptr || has_work(cluster) || is_refused(cluster)) {
      result.clusters.push_back(std::move(cluster));
    }
  }
  return result;
}

}  // namespace repool::diff
