#include "report/plan_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace repool::report {
namespace {

// "2 to upgrade, 3 to reboot, ". A node counts once.
std::string in_place_counts(const Plan& plan) {
  std::map<std::string_view, std::size_t> counts;
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.steps) {
      if (step.action == Action::UpgradeNode)
        ++counts[!is_maintenance(step) ? "upgrade" : step.service.reboot ? "reboot" : "get new certificates"];
    }
  }
  std::string text;
  for (const auto* verb : {"upgrade", "reboot", "get new certificates"}) {
    if (counts.contains(verb)) text += fmt::format("{} to {}, ", counts.at(verb), verb);
  }
  return text;
}

}  // namespace

bool is_maintenance(const Step& step) { return step.service.any() && !step.service.upgrade; }

std::string plan_verdict(const Plan& plan) {
  std::map<Action, std::size_t> steps;
  std::size_t blockers = 0;
  bool notable = false;
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.steps) ++steps[step.action];
    for (const auto& risk : cluster.risks) {
      blockers += risk.severity == Severity::Blocker ? 1 : 0;
      // That one stands in every plan of such a manifest, changed or not.
      notable |= risk.name != "Unsupported";
    }
  }
  if (blockers > 0) return fmt::format("Refused: {}. Nothing will be changed.", counted(blockers, "blocker"));
  if (steps.empty()) {
    if (std::ranges::any_of(plan.clusters, has_work)) return "No changes yet, but not converged.";
    return notable ? "No machine changes, but see the warnings." : "No changes.";
  }
  return fmt::format("Plan: {} to create, {}{} to update, {} to remove.", steps[Action::CreateNode],
                     in_place_counts(plan), steps[Action::UpdateNode], steps[Action::RemoveNode]);
}

MachineCounts total_machines(const Plan& plan) {
  MachineCounts total;
  for (const auto& cluster : plan.clusters) {
    total.now += cluster.machines.now;
    total.peak += cluster.machines.peak;
    total.after += cluster.machines.after;
  }
  return total;
}

std::vector<StepGroup> group_steps(const std::vector<Step>& steps) {
  std::vector<StepGroup> groups;
  std::map<std::tuple<Action, PoolKey, std::string_view>, std::size_t> places;
  for (const auto& step : steps) {
    const auto [place, is_new] =
        places.try_emplace({step.action, pool_key(step.node), step.reason}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&step);
  }
  return groups;
}

std::string role_of(const MachineIdentity& node) {
  return node.balancer.empty() ? to_string(node.role) : "load balancer " + node.balancer;
}

}  // namespace repool::report
