#include "apply/nodes/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diff/state/node_markers.hpp"
#include "diff/steps/steps.hpp"

namespace repool::apply {
namespace {

void add_marks(const Job& job, Work& work) {
  const Node& node = *job.node;
  Node after = job.step->repel_pods ? diff::marked_outgoing(node) : node;
  const bool newly_outgoing = after != node;
  if (job.step->hold) after = diff::marked_paused(std::move(after));
  if (job.step->pause == Pause::Reopened) after = diff::marked_reopened(std::move(after));
  if (after == node) return;
  auto summary = newly_outgoing ? fmt::format("marked node {} as outgoing", node.name) : "";
  if (node.unschedulable && !after.unschedulable)
    summary = fmt::format("uncordoned node {} until a later maintenance window", node.name);
  work.edits.push_back({&node, std::move(after), std::move(summary)});
}

void add_job(const Job& job, Work& work) {
  const Step& step = *job.step;
  const bool awaits_unlock = step.service.any() && step.hold && step.hold->reason == wait_reasons::locked;
  if ((step.action == Action::RemoveNode || awaits_unlock || step.pause != Pause::None) &&
      job.node != nullptr)
    add_marks(job, work);
  work.rewire |= step.rewire;
  if (step.reinstate) work.reinstatements.push_back(job);
  if (step.prepare) work.creations.push_back(job);
  if (step.hold) return;
  if (step.restart != Restart::None) {
    work.restarts.push_back(job);
  } else if (step.action == Action::UpdateNode) {
    if (job.node == nullptr) return;
    auto after = diff::updated_node(*job.node, step.metadata);
    if (after == *job.node) return;
    work.edits.push_back(
        {job.node, std::move(after), fmt::format("updated node {}: {}", job.name(), step.reason)});
  } else if (step.action == Action::CreateNode) {
    work.creations.push_back(job);
  } else if (step.action == Action::UpgradeNode) {
    work.in_place.push_back(job);
  } else {
    (drains_node(step) || outlasts_node(step) ? work.drains : work.deletions).push_back(job);
  }
}

}  // namespace

Work ready_work(const ClusterPlan& plan, const ClusterObservation& observation) {
  std::map<std::string, Job> by_name;
  for (const auto& machine : observation.machines) by_name[machine.identity.name].machine = &machine;
  for (const auto& node : observation.nodes) by_name[node.name].node = &node;
  for (const auto& [name, host] : observation.hosts.states) by_name[name].host = &host;
  Work work;
  for (const auto& step : plan.steps) {
    Job job = by_name[step.node.name];
    job.step = &step;
    add_job(job, work);
  }
  if (plan.schedule.suspended) work.rewire = false;
  return work;
}

std::set<std::string> paused_in_place(const ClusterPlan& plan) {
  std::set<std::string> nodes;
  for (const auto& step : plan.steps) {
    if (step.action == Action::UpgradeNode && (step.hold || !step.service.any()))
      nodes.insert(step.node.name);
  }
  return nodes;
}

void make_edits(Pass& pass, const std::vector<NodeEdit>& edits) {
  Tasks tasks;
  for (const auto& edit : edits) {
    tasks.emplace_back([&] {
      if (!pass.update(*edit.before, edit.after) || edit.summary.empty()) return;
      pass.did(edit.before, edit.uncordons() ? event_reasons::uncordoned : event_reasons::updated,
               edit.summary);
    });
  }
  pass.change(tasks);
}

void mend_wiring(Pass& pass, const Plant& plant, const Work& work) {
  for (const auto& job : work.reinstatements) {
    pass.change({[&] {
      plant.hosts().reinstate(*job.machine);
      pass.did(fmt::format("put the API server of {} back", job.name()));
    }});
  }
  if (!work.rewire) return;
  pass.change({[&] {
    plant.hosts().rewire(plant.plan.name);
    pass.did("brought the mesh and the API proxies up to date");
  }});
}

bool is_announced(const Work& work, const ClusterRecord* stored, const ClusterRecord& current,
                  const Origin& origin) {
  if (stored == nullptr || stored->observed_commit != origin.commit ||
      stored->acceptances != current.acceptances)
    return false;
  // An edit may take away the baseline that they were read from.
  if (!work.edits.empty() && stored->moved_workloads != current.moved_workloads) return false;
  const auto has_marks_stored = [&](const Job& job) {
    const auto node = std::ranges::find(stored->nodes, job.step->node, &NodeRecord::identity);
    return job.step->drain_marks.empty() ||
           (node != stored->nodes.end() && node->drain_marks == job.step->drain_marks);
  };
  return std::ranges::all_of(work.drains, has_marks_stored) &&
         std::ranges::all_of(work.creations, [&](const Job& job) {
           const auto intent = std::ranges::find(current.nodes, job.step->node, &NodeRecord::identity);
           return job.machine != nullptr || std::ranges::count(stored->nodes, *intent) > 0;
         });
}

}  // namespace repool::apply
