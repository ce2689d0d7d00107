#include "report/plan_report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text.hpp"
#include "report/canary.hpp"
#include "report/cost.hpp"
#include "report/notes.hpp"
#include "report/plan_summary.hpp"
#include "report/schedule.hpp"
#include "status/shared_json.hpp"

namespace repool::report {
namespace {

std::string group_line(const StepGroup& group, Style style) {
  const Step& first = *group.front();
  return fmt::format("  {} ({}, {}): {}\n", signed_name(first.action(), first.node.pool, style),
                     style(Tone::Plain, role_of(first.node)), counted(group.size(), "node"),
                     style(Tone::Plain, first.reason));
}

std::string group_text(const StepGroup& group, Style style) {
  auto text = group_line(group, style);
  for (const auto* step : group) {
    const bool locked = step->hold && step->hold->reason == wait_reasons::locked;
    text += fmt::format("      {}{}\n", signed_name(step->action(), step->node.name, style),
                        locked ? style(Tone::Notice, "  (locked)") : "");
  }
  return text;
}

std::string cluster_step_line(const ClusterStep& step, Style style) {
  const auto* apply = step.as<ApplyAddon>();
  const auto sign = step.as<RemoveAddon>() != nullptr     ? Action::RemoveNode
                    : apply != nullptr && apply->is_new() ? Action::CreateNode
                                                          : Action::UpdateNode;
  return fmt::format("  {} ({}): {}\n", signed_name(sign, step.name, style), words_of(step).noun,
                     style(Tone::Plain, step.reason));
}

std::string cluster_title(const ClusterPlan& cluster, Style style) {
  return "\n" + style(Tone::Strong, "Cluster " + cluster.name) + "\n";
}

std::string cluster_text(const Plan& plan, const ClusterPlan& cluster, Style style) {
  auto text = cluster_title(cluster, style);
  if (const auto note = mode_note(plan, cluster); !note.empty())
    text += "  " + style(Tone::Notice, note) + "\n";
  if (has_schedule(cluster)) text += "  " + style(Tone::Notice, schedule_note(cluster)) + "\n";
  if (const auto note = rollout_note(cluster.rollout); !note.empty())
    text += "  " + style(Tone::Plain, note) + "\n";
  for (const auto& change : cluster.changed_settings) text += "  " + style(Tone::Plain, change) + "\n";
  for (const auto& group : group_steps(cluster.steps)) text += group_text(group, style);
  for (const auto& step : cluster.cluster_steps) text += cluster_step_line(step, style);
  auto risks = cluster.risks;
  std::erase_if(risks, is_capacity_loss);
  return text + upgrade_edge_lines(cluster.updates, style) +
         risk_lines(risks, style, wait_lines(all_waits(cluster), style));
}

std::string totals_text(const Plan& plan, Style style) {
  auto text = style(is_refused(plan) ? Tone::Bad : Tone::Strong, plan_verdict(plan));
  for (const auto& cluster : plan.clusters) {
    for (const auto& risk : cluster.risks) {
      if (is_capacity_loss(risk))
        text += "\n" + style(Tone::Bad, fmt::format("{} in {}: {}", risk.name, cluster.name, risk.message));
    }
  }
  const auto machines = total_machines(plan);
  if (is_refused(plan) || (machines.peak == machines.now && machines.after == machines.now)) return text;
  return text + fmt::format("\nMachines: {} now, {} at the peak, {} after.", machines.now, machines.peak,
                            machines.after);
}

std::vector<std::string> host_tasks(const Step& step) {
  std::vector<std::string> tasks;
  if (maintenance_of(step).upgrade) tasks.emplace_back("upgrade");
  if (maintenance_of(step).renew_certificates) tasks.emplace_back("renew-certificates");
  if (maintenance_of(step).reboot) tasks.emplace_back("reboot");
  if (host_tasks_of(step).update_mesh) tasks.emplace_back("rewire");
  if (host_tasks_of(step).reinstate) tasks.emplace_back("reinstate");
  if (host_tasks_of(step).approve_certificate) tasks.emplace_back("approve-certificate");
  if (host_tasks_of(step).encrypt_secrets) tasks.emplace_back("encrypt-secrets");
  if (host_tasks_of(step).back_up) tasks.emplace_back("back-up");
  if (etcd_upgrade_of(step)) tasks.emplace_back("upgrade-etcd");
  return tasks;
}

Json step_json(const Step& step) {
  Json json{{"action", to_string(step.action())},
            {"role", to_string(step.node.role)},
            {"pool", step.node.pool},
            {"node", step.node.name},
            {"reason", step.reason}};
  if (!step.node.balancer.empty()) json["loadBalancer"] = step.node.balancer;
  const bool installs = step.action() == Action::CreateNode || step.action() == Action::UpgradeNode;
  if (installs && step.node.role != Role::LoadBalancer) json["version"] = to_string(version_of(step));
  if (const auto tasks = host_tasks(step); !tasks.empty()) json["hostTasks"] = tasks;
  if (step.hold && step.hold->reason != wait_reasons::queued) json["waitingFor"] = wait_json(*step.hold);
  return json;
}

Json cluster_step_json(const ClusterStep& step) {
  Json json{{"action", words_of(step).action}, {"name", step.name}, {"reason", step.reason}};
  if (step.hold && step.hold->reason != wait_reasons::queued) json["waitingFor"] = wait_json(*step.hold);
  return json;
}

Json cluster_json(const ClusterPlan& cluster) {
  Json json{{"name", cluster.name},
            {"steps", Json::array()},
            {"risks", risks_json(cluster.risks)},
            {"waitingFor", waits_json(cluster.waits)},
            {"peakMachines", cluster.machines.peak},
            {"conditionalUpdates", updates_json(cluster.updates)},
            {"checksOnly", cluster.checks_only}};
  if (cluster.creates_only) json["createsOnly"] = true;
  if (!cluster.changed_settings.empty()) json["changedSettings"] = cluster.changed_settings;
  if (cluster.cost) json["cost"] = cost_json(*cluster.cost);
  add_schedule(json, cluster.schedule);
  add_rollout(json, cluster.rollout);
  for (const auto& step : cluster.cluster_steps) json["clusterSteps"].push_back(cluster_step_json(step));
  // Last, since an ordered object copies its fields as it grows.
  auto& steps = json["steps"];
  for (const auto& step : cluster.steps) steps.push_back(step_json(step));
  return json;
}

}  // namespace

std::string signed_name(Action action, const std::string& name, Style style) {
  if (action == Action::CreateNode) return style(Tone::Good, "+ " + name);
  if (action == Action::UpgradeNode) return style(Tone::Active, "^ " + name);
  return action == Action::RemoveNode ? style(Tone::Bad, "- " + name) : style(Tone::Notice, "~ " + name);
}

std::string plan_text(const Plan& plan, Style style) {
  auto text = totals_text(plan, style) + "\n";
  for (const auto& line : cost_lines(plan, printable)) text += line + "\n";
  for (const auto& cluster : plan.clusters) {
    if (has_work(cluster) || !cluster.risks.empty() || !mode_note(plan, cluster).empty() ||
        has_schedule(cluster) || !cluster.changed_settings.empty())
      text += cluster_text(plan, cluster, style);
  }
  return text;
}

std::string preflight_text(const Plan& plan, Style style) {
  const bool blocked = std::ranges::any_of(plan.clusters, has_blocker);
  auto text = style(blocked ? Tone::Bad : Tone::Strong, preflight_verdict(plan)) + "\n";
  for (const auto& cluster : plan.clusters) {
    text += cluster_title(cluster, style);
    for (const auto& group : group_steps(cluster.steps)) text += group_line(group, style);
    text += upgrade_edge_lines(cluster.updates, style) + risk_lines(cluster.risks, style);
    if (cluster.risks.empty() && cluster.updates.empty()) text += "  " + style(Tone::Good, "no risks") + "\n";
  }
  return text;
}

std::string plan_json(const Plan& plan) {
  Json clusters = Json::array();
  for (const auto& cluster : plan.clusters) clusters.push_back(cluster_json(cluster));
  return versioned_document({{"clusters", std::move(clusters)}});
}

}  // namespace repool::report
