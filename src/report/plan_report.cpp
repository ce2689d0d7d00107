#include "report/plan_report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text.hpp"
#include "report/json_forms.hpp"
#include "report/notes.hpp"

namespace repool::report {
namespace {

// Steps of one kind on one pool, for one reason.
using StepGroup = std::vector<const Step*>;

std::vector<StepGroup> group_steps(const std::vector<Step>& steps) {
  std::vector<StepGroup> groups;
  for (const auto& step : steps) {
    const auto group = std::ranges::find_if(groups, [&](const StepGroup& members) {
      const Step& first = *members.front();
      return first.action == step.action && first.node.role == step.node.role &&
             first.node.pool == step.node.pool && first.reason == step.reason;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&step);
  }
  return groups;
}

std::string group_text(const StepGroup& group, Style style) {
  const Step& first = *group.front();
  auto text = fmt::format("  {} ({}, {}): {}\n", signed_name(first.action, first.node.pool, style),
                          to_string(first.node.role), counted(group.size(), "node"),
                          style(Tone::Plain, first.reason));
  for (const auto* step : group) {
    const bool locked = step->hold && step->hold->reason == wait_reasons::locked;
    text += fmt::format("      {}{}\n", signed_name(step->action, step->node.name, style),
                        locked ? style(Tone::Notice, "  (locked)") : "");
  }
  return text;
}

std::string cluster_text(const ClusterPlan& cluster, Style style) {
  auto text = "\n" + style(Tone::Strong, "Cluster " + cluster.name) + "\n";
  for (const auto& group : group_steps(cluster.steps)) text += group_text(group, style);
  return text + risk_lines(cluster.risks, style) + wait_lines(all_waits(cluster), style);
}

std::string totals_text(const Plan& plan, Style style) {
  std::map<Action, std::size_t> steps;
  std::size_t blockers = 0;
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.steps) ++steps[step.action];
    for (const auto& risk : cluster.risks) blockers += risk.severity == Severity::Blocker ? 1 : 0;
  }
  if (blockers > 0) {
    return style(Tone::Bad,
                 fmt::format("Refused: {}. Nothing will be changed.", counted(blockers, "blocker")));
  }
  if (steps.empty()) {
    const bool waits = std::ranges::any_of(plan.clusters, has_work);
    return style(Tone::Strong, waits ? "No changes yet, but not converged." : "No changes.");
  }
  return style(Tone::Strong,
               fmt::format("Plan: {} to create, {} to update, {} to remove.", steps[Action::CreateNode],
                           steps[Action::UpdateNode], steps[Action::RemoveNode]));
}

Json step_json(const Step& step) {
  Json json{{"action", to_string(step.action)},
            {"role", to_string(step.node.role)},
            {"pool", step.node.pool},
            {"node", step.node.name},
            {"reason", step.reason}};
  if (step.hold && step.hold->reason != wait_reasons::queued) json["waitingFor"] = wait_json(*step.hold);
  return json;
}

}  // namespace

std::string signed_name(Action action, const std::string& name, Style style) {
  if (action == Action::CreateNode) return style(Tone::Good, "+ " + name);
  return action == Action::RemoveNode ? style(Tone::Bad, "- " + name) : style(Tone::Notice, "~ " + name);
}

std::string plan_text(const Plan& plan, Style style) {
  auto text = totals_text(plan, style) + "\n";
  for (const auto& cluster : plan.clusters) {
    if (has_work(cluster) || !cluster.risks.empty()) text += cluster_text(cluster, style);
  }
  return text;
}

std::string plan_json(const Plan& plan) {
  Json clusters = Json::array();
  for (const auto& cluster : plan.clusters) {
    Json steps = Json::array();
    for (const auto& step : cluster.steps) steps.push_back(step_json(step));
    clusters.push_back({{"name", cluster.name},
                        {"steps", steps},
                        {"risks", risks_json(cluster.risks)},
                        {"waitingFor", waits_json(cluster.waits)}});
  }
  return versioned_document({{"clusters", clusters}});
}

}  // namespace repool::report
