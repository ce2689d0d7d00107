#include "diff/preflight/run.hpp"

#include <algorithm>
#include <set>

#include "diff/data/local_data_risks.hpp"
#include "diff/preflight/checks/workloads.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// Ours are upgraded along. One that is out of step already, as a virtual kubelet may claim, loses nothing.
std::vector<Risk> foreign_skew(const Inventory& inventory, const UpgradeEdge& upgrade_edge) {
  std::vector<const Node*> foreign;
  for (const auto& node : inventory.input.observation.nodes) {
    if (inventory.find(node.name) == nullptr && skew_risks({&node}, inventory.version).empty())
      foreign.push_back(&node);
  }
  auto risks = skew_risks(foreign, upgrade_edge.to);
  for (auto& risk : risks) risk.version = name_of(upgrade_edge);
  return risks;
}

DataDisk data_disk_of(const Inventory& inventory, const NodeState& state) {
  // Pods go on writing on a node that works, so an old check of its disk proves nothing.
  const bool is_stale = state.known.data_disk == DataDisk::Empty && state.ready() && !state.answers();
  if (state.known.data_disk != DataDisk::Unknown && !is_stale) return state.known.data_disk;
  const auto* pool = inventory.recorded_pool(state.identity);
  const bool may_have_one =
      pool == nullptr ? state.identity.role == Role::Compute : pool->machine.storage_disk_gb > 0;
  return state.known.is_server() && state.joined && may_have_one ? DataDisk::Unknown : DataDisk::Empty;
}

// Those of repairs too. Nothing refuses a repair, but data holds it, and a loss has to be on record.
std::vector<LeavingNode> leaving_nodes(const Inventory& inventory, const std::vector<Step>& steps) {
  std::vector<LeavingNode> nodes;
  for (const auto& step : steps) {
    const auto* state = inventory.find(step.node.name);
    // One that took a lock with its Node registers again first.
    if (step.action() != Action::RemoveNode || state->machine == nullptr || state->was_locked) continue;
    const auto* pool = inventory.pool_of(*state);
    const auto* recorded = inventory.recorded_node(step.node.name);
    const bool has_no_node = state->node == nullptr;
    if (has_no_node && !state->joined) continue;
    nodes.push_back(
        {.name = step.node.name,
         .dead = removal_of(step) == Removal::Fence,
         .for_version = pool != nullptr && inventory.is_replaced_by_upgrade(*state, *pool),
         .data_disk = data_disk_of(inventory, *state),
         .labels = registration_of(step).metadata.labels,
         .unseen = has_no_node && !outlasts_node(step) && !state->answers() && !is_on_static_host(step.node),
         .machine_id = state->machine->id,
         .joined = state->joined,
         .written_paths = step.get<RemoveNode>().written_paths,
         .silent = !state->answers(),
         .for_refused_commit = recorded != nullptr && recorded->for_refused_commit,
         .drain_marks = step.get<RemoveNode>().drain_marks,
         .moves_volumes = removal_of(step) == Removal::Drain || outlasts_node(step)});
  }
  return nodes;
}

// To move a pod is also how a person says that its data has been copied.
void put_data_first(std::vector<Risk>& risks) {
  std::set<std::string> with_data;
  for (const auto& risk : risks) {
    if (risk.name == risk_name("LocalDataLoss") && risk.severity == Severity::Blocker)
      with_data.insert(risk.objects.begin(), risk.objects.end());
  }
  const auto has_data = [&](const std::string& object) { return with_data.contains(object); };
  for (auto& risk : risks) {
    if (risk.name == risk_name("NowhereToGo") && std::ranges::any_of(risk.objects, has_data))
      risk.remedy = "Copy its data first: the machine goes once the pod has left. " + risk.remedy;
  }
}

ClusterSnapshot snapshot_of(const Inventory& inventory, const std::vector<Step>& steps) {
  std::set<std::string> leaving;
  std::set<std::string> in_place;
  for (const auto& step : steps) {
    const auto* state = inventory.find(step.node.name);
    if (!is_disruption(step) || skips_drain(step) || state == nullptr || state->node == nullptr) continue;
    (step.action() == Action::RemoveNode ? leaving : in_place).insert(step.node.name);
  }
  return {inventory.input.observation, inventory.policy, std::move(leaving), std::move(in_place)};
}

}  // namespace

std::vector<UpgradeEdge> upgrade_edges_of(const Inventory& inventory, const std::vector<Step>& steps,
                                          const PreflightOptions& preflight_options) {
  const auto& target = inventory.target_version;
  if (inventory.spec == nullptr) return {};
  if (!inventory.established())
    return steps.empty() ? std::vector<UpgradeEdge>() : std::vector<UpgradeEdge>{{target, target}};
  auto upgrade_edges = upgrade_edges_between(inventory.version, preflight_options.goal.value_or(target));
  if (upgrade_edges.size() > 1 && !preflight_options.first_upgrade_edge_is_open &&
      upgrade_edges[0].to.minor == target.minor) {
    upgrade_edges[0].to = upgrade_edges[1].from = target;
    upgrade_edges[0].to_any_patch = upgrade_edges[1].from_any_patch = false;
  }
  Version oldest = target;
  for (const auto& state : inventory.node_states) oldest = std::min(oldest, state.version.value_or(target));
  // The control plane is there, and other nodes have yet to follow.
  if (inventory.version >= target && oldest < target)
    upgrade_edges.insert(upgrade_edges.begin(), {oldest, target});
  return upgrade_edges;
}

std::vector<Risk> findings_of(const Inventory& inventory, const std::vector<Step>& steps,
                              const PreflightOptions& preflight_options) {
  std::vector<Risk> risks;
  if (inventory.spec == nullptr) return risks;
  const auto upgrade_edges = upgrade_edges_of(inventory, steps, preflight_options);
  for (const auto& upgrade_edge : upgrade_edges) append(risks, known_risks(inventory.policy, upgrade_edge));
  if (!inventory.input.observation.contents) return risks;

  append(risks,
         local_data_risks(inventory.input.observation, inventory.policy, leaving_nodes(inventory, steps)));
  const auto snapshot = snapshot_of(inventory, steps);
  for (const auto& upgrade_edge : upgrade_edges) {
    if (upgrade_edge.to.minor <= inventory.version.minor) continue;
    append(risks, removed_api_risks(snapshot, upgrade_edge));
    append(risks, foreign_skew(inventory, upgrade_edge));
  }
  if (std::ranges::any_of(steps, is_disruption)) {
    append(risks, drain_findings(snapshot, future_candidates(snapshot, inventory, steps)));
    put_data_first(risks);
  } else if (preflight_options.thorough) {
    for (auto& risk : findings_of_any_drain(inventory.input.observation, inventory.policy)) {
      risk.severity = Severity::Warning;
      risks.push_back(std::move(risk));
    }
  }
  return risks;
}

std::vector<Risk> drain_findings(const ClusterSnapshot& snapshot,
                                 const std::vector<CandidateNode>& candidates) {
  auto risks = workload_risks(snapshot);
  append(risks, placement_risks(snapshot, candidates));
  append(risks, health_risks(snapshot));
  return risks;
}

std::vector<Risk> data_lost_with(const ClusterObservation& observation, const Policy& policy,
                                 const std::set<std::string>& nodes) {
  std::vector<LeavingNode> leaving;
  for (const auto& name : nodes) {
    const auto host = observation.hosts.states.find(name);
    const bool has_files =
        host != observation.hosts.states.end() && host->second.found.data_disk == DataDisk::HasFiles;
    leaving.push_back(
        {.name = name, .data_disk = has_files ? DataDisk::HasFiles : DataDisk::Empty, .joined = true});
  }
  return local_data_risks(observation, policy, leaving);
}

std::vector<Risk> findings_of_any_drain(const ClusterObservation& observation, const Policy& policy) {
  std::set<std::string> all;
  for (const auto& node : observation.nodes) all.insert(node.name);
  const ClusterSnapshot in_turn(observation, policy, {}, all);
  auto risks = drain_findings(in_turn, present_candidates(in_turn));
  for (auto& risk : data_lost_with(observation, policy, all)) {
    risk.severity = Severity::Warning;
    risk.waiver = Waiver::None;
    risks.push_back(std::move(risk));
  }
  return risks;
}

std::vector<ConditionalUpdate> conditional_updates(const std::vector<UpgradeEdge>& upgrade_edges,
                                                   const std::optional<Version>& staying,
                                                   const std::vector<Risk>& risks) {
  std::vector<ConditionalUpdate> updates;
  updates.reserve(upgrade_edges.size());
  for (const auto& upgrade_edge : upgrade_edges) updates.push_back({name_of(upgrade_edge)});
  if (upgrade_edges.empty() && staying) updates.push_back({to_string(*staying)});
  for (auto& update : updates) {
    std::set<std::string> names;
    for (const auto& risk : risks) {
      if (risk.version.empty() || risk.version == update.version) names.insert(risk.name);
    }
    update.risk_names.assign(names.begin(), names.end());
  }
  return updates;
}

}  // namespace repool::diff
