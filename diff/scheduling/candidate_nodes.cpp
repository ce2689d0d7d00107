#include <algorithm>
#include <array>
#include <map>

#include "diff/guards/repairs.hpp"
#include "diff/scheduling/node_forecast.hpp"
#include "diff/scheduling/placement.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {
namespace {

// It goes by itself.
bool is_passing_taint(const Taint& taint) {
  constexpr std::array<std::string_view, 5> passing{
      "node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable",
      "node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure",
      "node.kubernetes.io/pid-pressure"};
  return std::ranges::count(passing, taint.key) > 0 || is_startup_taint(taint);
}

CandidateNode candidate_with(std::string name, std::string pool, NodeMetadata metadata,
                             std::optional<Resources> allocatable) {
  std::erase_if(metadata.taints, is_passing_taint);
  std::ranges::sort(metadata.taints);
  CandidateNode candidate{.name = std::move(name),
                          .pool = std::move(pool),
                          .labels = std::move(metadata.labels),
                          .allocatable = std::move(allocatable)};
  for (auto& taint : metadata.taints)
    (taint.effect == "PreferNoSchedule" ? candidate.soft_taints : candidate.taints)
        .push_back(std::move(taint));
  return candidate;
}

// Nobody is known to repair it, so it has to be Ready or starting.
std::optional<CandidateNode> candidate_as_it_is(const ClusterSnapshot& snapshot, const Node& node) {
  const bool starting = node.readiness == Readiness::NotReady &&
                        snapshot.observation.at < node.readiness_since + snapshot.policy.dead_after;
  const bool cordoned = is_in_maintenance(node) ? marked_reopened(node).unschedulable : node.unschedulable;
  if (cordoned || (node.readiness != Readiness::Ready && !starting)) return std::nullopt;
  return candidate_with(node.name, "", node.metadata, node.allocatable);
}

std::optional<CandidateNode> kept_candidate(const Inventory& inventory, const NodeState& state,
                                            const NodeMetadata& wanted) {
  auto node = without_marks(*state.node);
  // To refuse a commit for want of a node that is about to be restarted would stop that restart.
  const bool is_lost = state.health == Health::Dead && !state.restarting && !restart_step(inventory, state);
  if (node.unschedulable || is_lost) return std::nullopt;
  return candidate_with(node.name, state.identity.pool, with_managed(std::move(node.metadata), wanted),
                        node.allocatable);
}

// Those that some program may have put on the outgoing nodes. A key without a domain is a person's.
std::set<std::string> labels_by_others(const ClusterSnapshot& snapshot) {
  std::set<std::string> found{keys::architecture};
  for (const auto& name : snapshot.leaving) {
    const auto* node = snapshot.node(name);
    if (node == nullptr) continue;
    for (const auto& label : with_managed(node->metadata, {}).labels) {
      const auto& key = label.first;
      if (key.find('/') != std::string::npos && !key.starts_with(keys::own_prefix) && key != keys::lock)
        found.insert(key);
    }
  }
  return found;
}

CandidateNode planned_candidate(const Step& step, const NodeForecast& forecast) {
  auto candidate = candidate_with(step.node.name, step.node.pool, registration_of(step).metadata,
                                  forecast.allocatable(step));
  candidate.planned = true;
  candidate.labels.insert(
      {{keys::hostname, candidate.name}, {"kubernetes.io/os", "linux"}, {"beta.kubernetes.io/os", "linux"}});
  if (const auto architecture = forecast.architecture(step); !architecture.empty())
    candidate.labels.insert({{keys::architecture, architecture}, {"beta.kubernetes.io/arch", architecture}});
  return candidate;
}

}  // namespace

std::vector<CandidateNode> present_candidates(const ClusterSnapshot& snapshot) {
  std::vector<CandidateNode> candidates;
  for (const auto& node : snapshot.observation.nodes) {
    if (snapshot.leaving.contains(node.name)) continue;
    if (auto candidate = candidate_as_it_is(snapshot, node)) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

std::vector<CandidateNode> future_candidates(const ClusterSnapshot& snapshot, const Inventory& inventory,
                                             const std::vector<Step>& steps) {
  auto gone = snapshot.leaving;
  for (const auto& step : steps) {
    if (step.action() == Action::RemoveNode) gone.insert(step.node.name);
  }
  std::map<const Pool*, NodeMetadata> wanted;
  for (const auto& desired_node : inventory.desired_nodes) {
    if (!wanted.contains(desired_node.pool))
      wanted[desired_node.pool] = wanted_metadata(*inventory.spec, *desired_node.pool);
  }
  std::map<std::string, std::optional<CandidateNode>> by_name;  // Nothing for one that is closed.
  for (const auto& node : snapshot.observation.nodes) {
    if (gone.contains(node.name)) continue;
    const auto* state = inventory.find(node.name);
    const bool kept = state != nullptr && state->wanted_by != nullptr;
    by_name[node.name] = kept ? kept_candidate(inventory, *state, wanted[state->wanted_by])
                              : candidate_as_it_is(snapshot, node);
  }

  const NodeForecast forecast(inventory);
  const auto may_come = labels_by_others(snapshot);
  for (const auto& step : steps) {
    if (step.action() != Action::CreateNode || step.node.role == Role::LoadBalancer) continue;
    // One that is still joining may have a Node already, but not yet all of its labels.
    auto& candidate = by_name.try_emplace(step.node.name, planned_candidate(step, forecast)).first->second;
    if (!candidate) continue;
    std::ranges::copy_if(may_come, std::inserter(candidate->unknown_labels, candidate->unknown_labels.end()),
                         [&](const std::string& key) { return !candidate->labels.contains(key); });
  }
  std::vector<CandidateNode> candidates;
  for (auto& entry : by_name) {
    if (entry.second) candidates.push_back(std::move(*entry.second));
  }
  return candidates;
}

}  // namespace repool::diff
