#include "apply/work.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diff/marks.hpp"
#include "diff/steps.hpp"

namespace repool::apply {
namespace {

void add_marks(const Job& job, Work& work) {
  const Node& node = *job.node;
  Node after = job.step->repel_pods ? diff::marked_outgoing(node) : node;
  const bool newly_outgoing = after != node;
  if (job.step->hold) after = diff::marked_paused(std::move(after));
  if (after == node) return;
  work.edits.push_back(
      {&node, std::move(after), newly_outgoing ? fmt::format("marked node {} as outgoing", node.name) : ""});
}

void add_job(const Job& job, Work& work) {
  const Step& step = *job.step;
  if (step.action == Action::RemoveNode && job.node != nullptr) add_marks(job, work);
  if (step.hold) return;
  if (step.action == Action::UpdateNode) {
    work.edits.push_back({job.node, diff::updated_node(*job.node, step.metadata),
                          fmt::format("updated node {}: {}", job.name(), step.reason)});
  } else if (step.action == Action::CreateNode) {
    work.creations.push_back(job);
  } else if (step.action == Action::UpgradeNode) {
    throw Error("repool cannot upgrade node " + job.name());
  } else {
    (drains_node(step) ? work.drains : work.deletions).push_back(job);
  }
}

}  // namespace

Work ready_work(const ClusterPlan& plan, const ClusterObservation& observation) {
  std::map<std::string, Job> by_name;
  for (const auto& machine : observation.machines) by_name[machine.identity.name].machine = &machine;
  for (const auto& node : observation.nodes) by_name[node.name].node = &node;
  Work work;
  for (const auto& step : plan.steps) {
    Job job = by_name[step.node.name];
    job.step = &step;
    add_job(job, work);
  }
  return work;
}

void make_edits(Pass& pass, const std::vector<NodeEdit>& edits) {
  Tasks tasks;
  for (const auto& edit : edits) {
    tasks.emplace_back([&] {
      if (pass.update(*edit.before, edit.after) && !edit.summary.empty()) pass.did(edit.summary);
    });
  }
  pass.change(tasks);
}

bool is_announced(const Work& work, const ClusterRecord* stored, const Origin& origin) {
  if (stored == nullptr || stored->observed_commit != origin.commit) return false;
  return std::ranges::all_of(work.creations, [&](const Job& job) {
    return job.machine != nullptr || std::ranges::any_of(stored->nodes, [&](const NodeRecord& node) {
             return node.identity == job.step->node && !node.joined;
           });
  });
}

}  // namespace repool::apply
