#include "apply/nodes/data_check.hpp"

#include <algorithm>
#include <set>

#include "diff/data/local_data_risks.hpp"

namespace repool::apply {
namespace {

// Of a host that does not answer, the plan has what was last seen.
void settle_on_disk(Hosts& hosts, const Job& job, std::vector<diff::LocalData>& data) {
  std::set<std::string> paths;
  for (const auto& piece : data) {
    if (piece.needs_look) paths.insert(piece.path);
  }
  const bool answers = job.machine != nullptr && job.host != nullptr && job.host->contact == Contact::Answers;
  const auto found =
      answers ? hosts.find_files(*job.machine, {paths.begin(), paths.end()}) : std::vector<std::string>();
  std::erase_if(data, [&](const diff::LocalData& piece) {
    return piece.needs_look && std::ranges::count(found, piece.path) == 0;
  });
}

}  // namespace

std::optional<Wait> check_local_data(Cluster& api, Hosts& hosts, const std::vector<Node>& nodes,
                                     const Job& job, const Policy& policy, const std::vector<Pod>& pods) {
  const auto volumes = api.read_persistent_volumes();
  const auto jobs = api.read_jobs();
  auto workloads = api.workloads();
  workloads.pods.insert(workloads.pods.end(), pods.begin(), pods.end());
  const diff::ClusterData cluster{nodes, workloads, volumes, jobs};
  const diff::LeavingNode node{.name = job.name(),
                               .dead = job.step->removal == Removal::Fence,
                               .labels = job.step->metadata.labels,
                               .machine_id = job.machine == nullptr ? "" : job.machine->id,
                               .joined = job.step->joined,
                               .written_paths = job.step->written_paths,
                               .silent = job.host != nullptr && job.host->contact != Contact::Answers,
                               .drain_marks = job.step->drain_marks};
  auto data = diff::find_local_data(cluster, {node}, true)[node.name];
  settle_on_disk(hosts, job, data);
  const auto risks = diff::local_data_risks(cluster, policy, node, data);
  const auto blocker = std::ranges::find(risks, Severity::Blocker, &Risk::severity);
  return blocker == risks.end() ? std::nullopt : std::optional(diff::local_data_wait(*blocker));
}

bool LocalDataSurvey::extend(Cluster& api, Hosts& hosts, const ClusterPlan& plan, const Policy& policy,
                             ClusterObservation& observation) {
  if (std::ranges::none_of(plan.steps, [](const Step& step) { return drains_node(step) && !step.hold; }))
    return false;
  bool added = false;
  for (const auto& job : ready_work(plan, observation).drains) {
    auto& answer = answers_[job.name()];
    if (observation.at >= answer.expires)
      answer = {check_local_data(api, hosts, observation.nodes, job, policy), observation.at + 10s};
    if (answer.wait) added |= observation.pinned.emplace(job.name(), *answer.wait).second;
  }
  return added;
}

}  // namespace repool::apply
