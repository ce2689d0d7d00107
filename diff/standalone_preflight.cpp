#include "diff/standalone_preflight.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/diff.hpp"
#include "diff/preflight/admission.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::vector<Risk> version_findings(const ClusterSnapshot& snapshot, const Version& running,
                                   const std::vector<UpgradeEdge>& upgrade_edges) {
  std::vector<const Node*> nodes;
  nodes.reserve(snapshot.observation.nodes.size());
  for (const auto& node : snapshot.observation.nodes) {
    if (!snapshot.leaving.contains(node.name)) nodes.push_back(&node);
  }
  auto risks = skew_risks(nodes, running);
  // The kubelets are taken to follow each upgrade edge, so only the first can leave one behind.
  if (risks.empty() && !upgrade_edges.empty()) {
    risks = skew_risks(nodes, upgrade_edges.front().to);
    for (auto& risk : risks) risk.version = name_of(upgrade_edges.front());
  }
  for (const auto& upgrade_edge : upgrade_edges) {
    append(risks, removed_api_risks(snapshot, upgrade_edge));
    append(risks, known_risks(snapshot.policy, upgrade_edge));
  }
  return risks;
}

std::vector<Risk> control_plane_findings(const ClusterSnapshot& snapshot) {
  std::vector<std::string> leaving;
  std::size_t all = 0;
  for (const auto& node : snapshot.observation.nodes) {
    if (!node.metadata.labels.contains(keys::control_plane)) continue;
    ++all;
    if (snapshot.leaving.contains(node.name)) leaving.push_back(node.name);
  }
  if (leaving.empty() || leaving.size() * 2 < all) return {};
  return {
      {.name = risk_name("ApiDowntime"),
       .severity = Severity::Warning,
       .message = fmt::format("without {}, half or more of the control nodes are gone, and the API stops.",
                              list_some(leaving)),
       .remedy = "Before their machines go, add other control nodes, and take these out of etcd one by one.",
       .nodes = leaving}};
}

}  // namespace

Plan preflight(const Desired& desired, const Recorded& recorded, const Observed& observed,
               const std::optional<Version>& to) {
  return plan(desired, recorded, observed, {.goal = to, .thorough = true});
}

ClusterPlan preflight(const std::string& name, const ClusterObservation& observation, const Policy& policy,
                      const PreflightRequest& request) {
  const ClusterSnapshot snapshot(observation, policy, {request.drain.begin(), request.drain.end()}, {});
  for (const auto& node : snapshot.leaving) {
    if (snapshot.node(node) == nullptr) throw Error("there is no node " + node);
  }
  const auto& running = snapshot.cluster_objects.server.version;
  if (request.to && !running)
    throw Error("the way to a version cannot be checked: the API server's own is not known");

  const auto count = static_cast<int>(observation.nodes.size());
  ClusterPlan result{.name = name,
                     .machines = {count, count, count - static_cast<int>(snapshot.leaving.size())}};
  result.risks = snapshot.leaving.empty() ? findings_of_any_drain(observation, policy)
                                          : drain_findings(snapshot, present_candidates(snapshot));
  append(result.risks, data_lost_with(observation, policy, snapshot.leaving));
  append(result.risks, control_plane_findings(snapshot));
  const auto upgrade_edges =
      request.to ? upgrade_edges_between(*running, *request.to) : std::vector<UpgradeEdge>();
  if (running) append(result.risks, version_findings(snapshot, *running, upgrade_edges));
  if (request.to && *request.to < *running) {
    result.risks.push_back(
        {risk_name("VersionDowngrade"), Severity::Blocker,
         fmt::format("version {} is older than the running {}, and Kubernetes cannot be downgraded.",
                     to_string(*request.to), to_string(*running)),
         "Name a newer version."});
  }
  accept_risks(policy, result.risks);
  sort_risks(result.risks);
  result.updates = conditional_updates(upgrade_edges, request.to, result.risks);
  return result;
}

}  // namespace repool::diff
