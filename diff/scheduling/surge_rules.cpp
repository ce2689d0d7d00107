#include "diff/scheduling/surge_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "diff/scheduling/blocking_nodes.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// "2", or "25%" of the replicas.
int replicas_in(std::string_view setting, int replicas, bool rounds_up) {
  const bool is_share = setting.ends_with('%');
  const std::int64_t number = parse_count(setting.substr(0, setting.size() - (is_share ? 1 : 0))).value_or(0);
  const std::int64_t count = is_share ? (number * replicas + (rounds_up ? 99 : 0)) / 100 : number;
  return static_cast<int>(std::min<std::int64_t>(count, std::max(replicas, 1)));
}

bool reads_template_hash(const std::optional<Selector>& selector) {
  return selector &&
         std::ranges::count(*selector, std::string_view(keys::template_hash), &LabelRequirement::key) > 0;
}

}  // namespace

RollingUpdate rolling_update_of(const Controller& deployment) {
  const int replicas = deployment.replicas;
  return {.min_available = std::max(replicas - replicas_in(deployment.max_unavailable, replicas, false), 0),
          // One that is scaled to zero keeps its strategy.
          .max_surge = replicas_in(deployment.max_surge, std::max(replicas, 1), true)};
}

bool has_none_to_spare(const Budget& budget) {
  return !budget.min_available.empty() &&
         replicas_in(budget.min_available, budget.expected_pods, true) >= budget.expected_pods;
}

bool excludes_beyond_node(const PodNeeds& needs) {
  return std::ranges::any_of(needs.anti_affinity,
                             [](const PodTerm& term) { return term.topology_key != keys::hostname; });
}

SurgeRules::SurgeRules(const Workloads& workloads, const DrainPolicy& policy)
    : workloads_(workloads), policy_(policy) {
  for (const auto& service : workloads.services) {
    if (reads_template_hash(service.selector)) by_template_hash_.push_back(&service);
  }
}

std::string SurgeRules::obstacle(const Subject& subject) const {
  const Pod& pod = subject.pod;
  const auto* controller = subject.controller;
  if (controller == nullptr || controller->kind != "Deployment") return "it is not a Deployment";
  if (!policy_.surge) return "drain.surge is false";
  if (controller->max_surge.empty()) return "its strategy is Recreate";
  if (rolling_update_of(*controller).max_surge == 0) return "its maxSurge is 0";
  if (subject.is_gated) return "it has a gate";
  for (const auto& claim : pod.claims) {
    if (std::ranges::count(pod.ephemeral_claims, claim) == 0 &&
        !workloads_.shared_claims.contains(pod.ns + "/" + claim))
      return fmt::format("its claim {} is not ReadWriteMany or ReadOnlyMany", claim);
  }
  const auto cause = placement_obstacle(pod, subject.node);
  return cause.empty() ? selector_obstacle(subject) : cause;
}

std::string SurgeRules::placement_obstacle(const Pod& pod, const Node* node) {
  if (tolerates_cordon(pod)) return "it tolerates the cordon, so its replacement may start on the same node";
  return node != nullptr && is_pinned(pod, *node) ? "it can run on no other node" : "";
}

std::string SurgeRules::selector_obstacle(const Subject& subject) const {
  if (!subject.pod.surge && !subject.pod.labels.contains(keys::template_hash))
    return "its pod has no label pod-template-hash";
  if (subject.budgets.size() > 1) return "it has several PodDisruptionBudgets";
  for (const auto* budget : subject.budgets) {
    // Kubernetes would allow the eviction beside a replacement, but its author means never.
    if (!budget->max_unavailable.empty() && replicas_in(budget->max_unavailable, 1, true) == 0)
      return "its PodDisruptionBudget has maxUnavailable: 0";
    if (reads_template_hash(budget->selector)) return "its PodDisruptionBudget selects on pod-template-hash";
  }
  for (const auto* service : by_template_hash_) {
    if (selects(*service, subject.pod))
      return fmt::format("Service {} selects on pod-template-hash", service->name);
  }
  return "";
}

}  // namespace repool::diff
