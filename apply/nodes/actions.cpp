#include "apply/nodes/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diff/state/node_markers.hpp"
#include "diff/steps/steps.hpp"
#include "model/identity.hpp"

namespace repool::apply {
namespace {

void add_marks(const NodeAction& action, Work& work) {
  const Node& node = *action.node;
  const auto* remove = action.step->as<RemoveNode>();
  Node after = remove != nullptr && remove->repel_pods ? diff::marked_outgoing(node) : node;
  const bool newly_outgoing = after != node;
  if (action.step->hold) after = diff::marked_paused(std::move(after));
  if (action.step->pause == Pause::Reopened) after = diff::marked_reopened(std::move(after));
  if (after == node) return;
  auto summary = newly_outgoing ? fmt::format("marked node {} as outgoing", node.name) : "";
  if (node.unschedulable && !after.unschedulable)
    summary = fmt::format("uncordoned node {} until a later maintenance window", node.name);
  work.edits.push_back({&node, std::move(after), std::move(summary)});
}

void add_action(const NodeAction& action, Work& work) {
  const Step& step = *action.step;
  const bool awaits_unlock = maintenance_of(step).any() && is_held_by_lock(step);
  if ((step.action() == Action::RemoveNode || awaits_unlock || step.pause != Pause::None) &&
      action.node != nullptr)
    add_marks(action, work);
  work.update_mesh |= host_tasks_of(step).update_mesh;
  if (host_tasks_of(step).reinstate) work.reinstatements.push_back(action);
  if (prepares_host(step)) work.creations.push_back(action);
  if (host_tasks_of(step).approve_certificate) work.approvals.push_back(action);
  if (step.hold) return;
  if (host_tasks_of(step).back_up) work.backups.push_back(action);
  work.encrypt_secrets |= host_tasks_of(step).encrypt_secrets;
  if (etcd_upgrade_of(step)) {
    work.etcd_upgrades.push_back(action);
  } else if (restart_of(step) != Restart::None) {
    work.restarts.push_back(action);
  } else if (step.action() == Action::UpdateNode) {
    if (action.node == nullptr) return;
    auto after = diff::updated_node(*action.node, step.get<UpdateNode>().metadata);
    if (after == *action.node) return;
    work.edits.push_back(
        {action.node, std::move(after), fmt::format("updated node {}: {}", action.name(), step.reason)});
  } else if (step.action() == Action::CreateNode) {
    work.creations.push_back(action);
  } else if (step.action() == Action::UpgradeNode) {
    work.in_place.push_back(action);
  } else {
    (drains_node(step) || outlasts_node(step) ? work.drains : work.deletions).push_back(action);
  }
}

std::map<std::string, NodeAction> subjects_of(const ClusterObservation& observation) {
  std::map<std::string, NodeAction> by_name;
  for (const auto& machine : observation.machines) by_name[machine.identity.name].machine = &machine;
  for (const auto& node : observation.nodes) by_name[node.name].node = &node;
  for (const auto& [name, host] : observation.hosts.states) by_name[name].host = &host;
  return by_name;
}

}  // namespace

Work ready_work(const ClusterPlan& plan, const ClusterObservation& observation) {
  auto by_name = subjects_of(observation);
  Work work;
  for (const auto& step : plan.steps) {
    NodeAction action = by_name[step.node.name];
    action.step = &step;
    add_action(action, work);
  }
  for (const auto& step : plan.cluster_steps) {
    if (step.as<UpdateFirewall>() != nullptr && !step.hold) work.firewalls.push_back(&step);
  }
  if (plan.schedule.suspended) {
    work.update_mesh = false;
    work.approvals.clear();
  }
  return work;
}

std::vector<NodeAction> imminent_age_removals(const ClusterPlan& plan,
                                              const ClusterObservation& observation) {
  std::vector<NodeAction> removals;
  for (const auto& step : plan.steps) {
    if (removal_of(step) != Removal::Drain || !step.get<RemoveNode>().for_age) continue;
    const auto creation = std::ranges::find(plan.steps, successor_of(step.node), &Step::node);
    if (creation == plan.steps.end() || creation->hold) continue;
    auto by_name = subjects_of(observation);
    if (by_name.contains(creation->node.name)) continue;
    removals.push_back(by_name[step.node.name]);
    removals.back().step = &step;
  }
  return removals;
}

std::set<std::string> paused_in_place(const ClusterPlan& plan) {
  std::set<std::string> nodes;
  for (const auto& step : plan.steps) {
    if (step.action() == Action::UpgradeNode && (step.hold || !maintenance_of(step).any()))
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

void run_host_tasks(Pass& pass, const ActionContext& context, const Work& work) {
  Tasks approvals;
  for (const auto& action : work.approvals) {
    approvals.emplace_back([&] {
      context.hosts().kubeadm.approve_certificate(*action.machine);
      pass.did(fmt::format("approved the kubelet's serving certificate of {}", action.name()));
    });
  }
  pass.change(approvals);
  for (const auto& action : work.reinstatements) {
    pass.change({[&] {
      context.hosts().mesh.reinstate(*action.machine);
      pass.did(fmt::format("put the API server of {} back", action.name()));
    }});
  }
  if (!work.update_mesh) return;
  pass.change({[&] {
    context.hosts().mesh.update_mesh(context.plan.name);
    pass.did("brought the mesh and the API proxies up to date");
  }});
}

bool is_announced(const Work& work, const ClusterRecord* stored, const ClusterRecord& current,
                  const SourceRevision& source_revision) {
  if (stored == nullptr || stored->observed_commit != source_revision.commit ||
      stored->acceptances != current.acceptances)
    return false;
  // An edit may take away the baseline that they were read from.
  if (!work.edits.empty() && stored->moved_workloads != current.moved_workloads) return false;
  const auto has_marks_stored = [&](const NodeAction& action) {
    const auto node = std::ranges::find(stored->nodes, action.step->node, &NodeRecord::identity);
    const auto* remove = action.step->as<RemoveNode>();
    return remove == nullptr || remove->drain_marks.empty() ||
           (node != stored->nodes.end() && node->drain_marks == remove->drain_marks);
  };
  return std::ranges::all_of(work.drains, has_marks_stored) &&
         std::ranges::all_of(work.creations, [&](const NodeAction& action) {
           const auto intent = std::ranges::find(current.nodes, action.step->node, &NodeRecord::identity);
           return action.machine != nullptr || std::ranges::count(stored->nodes, *intent) > 0;
         });
}

}  // namespace repool::apply
