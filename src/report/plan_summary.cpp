#include "report/plan_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "report/risk_groups.hpp"
#include "report/schedule.hpp"

namespace repool::report {
namespace {

using Clusters = std::vector<const ClusterPlan*>;

// Those that the totals are about: the ones that are applied or, if none is, all.
Clusters counted_clusters(const Plan& plan) {
  const bool none_applied = std::ranges::all_of(plan.clusters, &ClusterPlan::checks_only);
  Clusters clusters;
  for (const auto& cluster : plan.clusters) {
    if (none_applied || !cluster.checks_only) clusters.push_back(&cluster);
  }
  return clusters;
}

// "2 to upgrade, 3 to reboot, ". A node counts once.
std::string in_place_counts(const Clusters& clusters) {
  std::map<std::string_view, std::size_t> counts;
  for (const auto* cluster : clusters) {
    for (const auto& step : cluster->steps) {
      if (step.action() == Action::UpgradeNode)
        ++counts[!is_maintenance(step)         ? "upgrade"
                 : maintenance_of(step).reboot ? "reboot"
                                               : "get new certificates"];
    }
  }
  std::string text;
  for (const auto* verb : {"upgrade", "reboot", "get new certificates"}) {
    if (counts.contains(verb)) text += fmt::format("{} to {}, ", counts.at(verb), verb);
  }
  return text;
}

// "3 to create, 0 to update, 3 to remove"; empty if there is no step.
std::string step_counts(const Clusters& clusters) {
  std::map<Action, std::size_t> steps;
  std::vector<ClusterStep> cluster_steps;
  for (const auto* cluster : clusters) {
    for (const auto& step : cluster->steps) ++steps[step.action()];
    std::ranges::copy_if(cluster->cluster_steps, std::back_inserter(cluster_steps),
                         [&](const ClusterStep& step) {
                           // It comes with every new cluster, as kube-proxy does.
                           return step.name != network_policy_addon || cluster->machines.now > 0;
                         });
  }
  auto parts = count_cluster_steps(cluster_steps);
  if (!steps.empty()) {
    parts.insert(parts.begin(), fmt::format("{} to create, {}{} to update, {} to remove",
                                            steps[Action::CreateNode], in_place_counts(clusters),
                                            steps[Action::UpdateNode], steps[Action::RemoveNode]));
  }
  return join(parts, ", ");
}

std::size_t count_blockers(const Clusters& clusters) {
  std::size_t count = 0;
  for (const auto* cluster : clusters)
    count += static_cast<std::size_t>(std::ranges::count(cluster->risks, Severity::Blocker, &Risk::severity));
  return count;
}

std::string checks_only_verdict(const Clusters& clusters) {
  const std::string lead = "Preflight only: nothing will be applied.";
  if (const auto blockers = count_blockers(clusters); blockers > 0)
    return fmt::format("{} The real update would be refused: {}.", lead, counted(blockers, "blocker"));
  const auto steps = step_counts(clusters);
  return steps.empty() ? lead + " There is no step to take."
                       : fmt::format("{} The real update would go ahead: {}.", lead, steps);
}

std::string applied_verdict(const Clusters& clusters, bool creates = false) {
  if (const auto blockers = count_blockers(clusters); blockers > 0) {
    return fmt::format("Refused: {}. {}", counted(blockers, "blocker"),
                       creates ? "Only the new nodes will be created, for the data to move to."
                               : "Nothing will be changed.");
  }
  if (const auto steps = step_counts(clusters); !steps.empty()) return fmt::format("Plan: {}.", steps);
  bool notable = false;
  for (const auto* cluster : clusters) {
    if (has_work(*cluster)) return "No changes yet, but not converged.";
    // That one stands in every plan of such a manifest, changed or not.
    for (const auto& risk : cluster->risks) notable |= risk.name != "Unsupported";
  }
  return notable ? "No machine changes, but see the warnings." : "No changes.";
}

}  // namespace

bool is_maintenance(const Step& step) { return maintenance_of(step).any() && !maintenance_of(step).upgrade; }

std::string plan_verdict(const Plan& plan) {
  const auto clusters = counted_clusters(plan);
  if (!clusters.empty() && clusters.front()->checks_only) return checks_only_verdict(clusters);
  const auto only_checked = plan.clusters.size() - clusters.size();
  if (is_refused(plan)) return applied_verdict(clusters, creates_only(plan));
  auto verdict = applied_verdict(clusters) + schedule_verdict(plan);
  if (only_checked == 0) return verdict;
  return fmt::format("{} Preflight only for {}.", verdict, counted(only_checked, "other cluster"));
}

std::string preflight_verdict(const Plan& plan) {
  std::size_t blockers = 0;
  std::size_t warnings = 0;
  std::size_t accepted = 0;
  bool partial = false;
  for (const auto& cluster : plan.clusters) {
    for (const auto& risk : cluster.risks) {
      blockers += risk.severity == Severity::Blocker ? 1 : 0;
      accepted += is_accepted(risk) ? 1 : 0;
      partial |= risk.name == risk_name("NotChecked");
    }
    // As they are shown.
    for (const auto& group : group_risks(cluster.risks))
      warnings += group.first->severity == Severity::Warning && !is_accepted(*group.first) ? 1 : 0;
  }
  if (blockers + warnings + accepted == 0) return "Preflight: no risks found.";
  std::vector<std::string> parts{blockers == 0 ? "no blockers" : counted(blockers, "blocker")};
  if (accepted > 0) parts.push_back(counted(accepted, "accepted risk"));
  if (warnings > 0) parts.push_back(counted(warnings, "warning"));
  return fmt::format("Preflight: {}.{}", join(parts, ", "),
                     partial ? " Not everything could be checked." : "");
}

std::string mode_note(const Plan& plan, const ClusterPlan& cluster) {
  if (!cluster.checks_only || plan.clusters.size() == 1) return {};
  return checks_only_verdict({&cluster});
}

MachineCounts total_machines(const Plan& plan) {
  MachineCounts total;
  for (const auto* cluster : counted_clusters(plan)) {
    total.now += cluster->machines.now;
    total.peak += cluster->machines.peak;
    total.after += cluster->machines.after;
  }
  return total;
}

std::vector<StepGroup> group_steps(const std::vector<Step>& steps) {
  std::vector<StepGroup> groups;
  std::map<std::tuple<Action, PoolKey, std::string_view>, std::size_t> places;
  for (const auto& step : steps) {
    const auto [place, is_new] =
        places.try_emplace({step.action(), pool_key(step.node), step.reason}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&step);
  }
  return groups;
}

std::string role_of(const MachineIdentity& node) {
  return node.balancer.empty() ? to_string(node.role) : "load balancer " + node.balancer;
}

}  // namespace repool::report
