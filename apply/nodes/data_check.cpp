#include "apply/nodes/data_check.hpp"

#include <algorithm>
#include <set>

#include "diff/data/local_data_risks.hpp"

namespace repool::apply {
namespace {

// Of a host that does not answer, the plan has what was last seen.
void settle_on_disk(HostInspector& hosts, const NodeAction& action, std::vector<diff::LocalData>& data) {
  std::set<std::string> paths;
  for (const auto& piece : data) {
    if (piece.needs_look) paths.insert(piece.path);
  }
  const bool answers =
      action.machine != nullptr && action.host != nullptr && action.host->contact == Contact::Answers;
  const auto found =
      answers ? hosts.find_files(*action.machine, {paths.begin(), paths.end()}) : std::vector<std::string>();
  std::erase_if(data, [&](const diff::LocalData& piece) {
    return piece.needs_look && std::ranges::count(found, piece.path) == 0;
  });
}

}  // namespace

std::optional<Wait> check_local_data(Cluster& api, HostInspector& hosts, const std::vector<Node>& nodes,
                                     const NodeAction& action, const Policy& policy,
                                     const std::vector<Pod>& pods, bool spares_moves) {
  const auto volumes = api.read_persistent_volumes();
  const auto actions = api.read_jobs();
  auto workloads = api.workloads();
  workloads.pods.insert(workloads.pods.end(), pods.begin(), pods.end());
  const diff::ClusterData cluster{nodes, workloads, volumes, actions};
  const diff::LeavingNode node{.name = action.name(),
                               .dead = action.remove().removal == Removal::Fence,
                               .labels = action.remove().registration.metadata.labels,
                               .machine_id = action.machine == nullptr ? "" : action.machine->id,
                               .joined = action.remove().joined,
                               .written_paths = action.remove().written_paths,
                               .silent = action.host != nullptr && action.host->contact != Contact::Answers,
                               .drain_marks = action.remove().drain_marks,
                               .moves_volumes = spares_moves && action.remove().removal == Removal::Drain};
  auto data = diff::find_local_data(cluster, {node}, true)[node.name];
  settle_on_disk(hosts, action, data);
  const auto risks = diff::local_data_risks(cluster, policy, node, data);
  const auto blocker = std::ranges::find(risks, Severity::Blocker, &Risk::severity);
  return blocker == risks.end() ? std::nullopt : std::optional(diff::local_data_wait(*blocker));
}

bool LocalDataSurvey::extend(Cluster& api, HostInspector& hosts, const ClusterPlan& plan,
                             const Policy& policy, ClusterObservation& observation) {
  // No successor is paid for while the old node cannot go.
  auto actions = imminent_age_removals(plan, observation);
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return drains_node(step) && !step.hold; }))
    std::ranges::copy(ready_work(plan, observation).drains, std::back_inserter(actions));
  bool added = false;
  for (const auto& action : actions) {
    auto& answer = answers_[action.name()];
    if (observation.at >= answer.expires)
      answer = {check_local_data(api, hosts, observation.nodes, action, policy, {}, true),
                observation.at + 10s};
    if (answer.wait) added |= observation.pinned.emplace(action.name(), *answer.wait).second;
  }
  return added;
}

}  // namespace repool::apply
