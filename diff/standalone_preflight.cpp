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

std::vector<Risk> version_findings(const Scene& scene, const Version& running, const std::vector<Hop>& hops) {
  std::vector<const Node*> nodes;
  nodes.reserve(scene.observation.nodes.size());
  for (const auto& node : scene.observation.nodes) {
    if (!scene.leaving.contains(node.name)) nodes.push_back(&node);
  }
  auto risks = skew_risks(nodes, running);
  // The kubelets are taken to follow each hop, so only the first can leave one behind.
  if (risks.empty() && !hops.empty()) {
    risks = skew_risks(nodes, hops.front().to);
    for (auto& risk : risks) risk.version = name_of(hops.front());
  }
  for (const auto& hop : hops) {
    append(risks, removed_api_risks(scene, hop));
    append(risks, known_risks(scene.policy, hop));
  }
  return risks;
}

std::vector<Risk> control_plane_findings(const Scene& scene) {
  std::vector<std::string> leaving;
  std::size_t all = 0;
  for (const auto& node : scene.observation.nodes) {
    if (!node.metadata.labels.contains(keys::control_plane)) continue;
    ++all;
    if (scene.leaving.contains(node.name)) leaving.push_back(node.name);
  }
  if (leaving.empty() || leaving.size() * 2 < all) return {};
  return {
      {.name = "ApiDowntime",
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
                      const Inquiry& inquiry) {
  const Scene scene(observation, policy, {inquiry.drain.begin(), inquiry.drain.end()}, {});
  for (const auto& node : scene.leaving) {
    if (scene.node(node) == nullptr) throw Error("there is no node " + node);
  }
  const auto& running = scene.fixtures.server.version;
  if (inquiry.to && !running)
    throw Error("the way to a version cannot be checked: the API server's own is not known");

  const auto count = static_cast<int>(observation.nodes.size());
  ClusterPlan result{.name = name,
                     .machines = {count, count, count - static_cast<int>(scene.leaving.size())}};
  result.risks = scene.leaving.empty() ? findings_of_any_drain(observation, policy)
                                       : drain_findings(scene, present_sites(scene));
  append(result.risks, data_lost_with(observation, policy, scene.leaving));
  append(result.risks, control_plane_findings(scene));
  const auto hops = inquiry.to ? hops_between(*running, *inquiry.to) : std::vector<Hop>();
  if (running) append(result.risks, version_findings(scene, *running, hops));
  if (inquiry.to && *inquiry.to < *running) {
    result.risks.push_back(
        {"VersionDowngrade", Severity::Blocker,
         fmt::format("version {} is older than the running {}, and Kubernetes cannot be downgraded.",
                     to_string(*inquiry.to), to_string(*running)),
         "Name a newer version."});
  }
  accept_risks(policy, result.risks);
  sort_risks(result.risks);
  result.updates = conditional_updates(hops, inquiry.to, result.risks);
  return result;
}

}  // namespace repool::diff
