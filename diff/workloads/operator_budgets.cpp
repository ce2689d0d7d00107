#include "diff/workloads/operator_budgets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "diff/workloads/webhook_backends.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// Their budgets have no owner.
std::string_view operator_selected_by(const Budget& budget) {
  for (const auto& [key, op, values] : budget.selector.value_or(Selector())) {
    if (key == "spilo-role") return "Zalando's Postgres operator moves the master once the node is cordoned.";
    if (key == "app" && !values.empty() && values.front().starts_with("rook-ceph-"))
      return "Rook raises it again once its daemons are healthy.";
  }
  return "";
}

}  // namespace

bool is_operators_kind(const Owner& owner) {
  // A mirror pod's owner is its Node.
  constexpr std::array<std::string_view, 7> built_in{
      "DaemonSet", "Deployment", "Job", "Node", "ReplicaSet", "ReplicationController", "StatefulSet"};
  return std::ranges::count(built_in, owner.kind) == 0;
}

std::string operators_way_past(const ClusterSnapshot& snapshot, const Budget& budget, const Pod& pod) {
  if (!operators_fix(snapshot, pod).empty()) return "";
  if (budget.owner) {
    return fmt::format("It belongs to {} {}, whose operator may lift it once the node is cordoned.",
                       budget.owner->kind, budget.owner->name);
  }
  if (const auto known = operator_selected_by(budget); !known.empty()) return std::string(known);
  const auto* controller = snapshot.controller_of(pod);
  const auto& top = controller == nullptr ? pod.owner : controller->owner;
  if (top && is_operators_kind(*top))
    return fmt::format("The operator of {} may lift it once the node is cordoned.", top->kind);
  if (const auto* webhook = eviction_webhook(snapshot.workloads, pod, &Webhook::is_for_evictions)) {
    return fmt::format("Admission webhook {} is told of the eviction request, and may have the pod moved.",
                       printable(webhook->name));
  }
  return "";
}

// CloudNativePG lifts a primary's budget by a switchover, which takes a second instance.
std::string operators_fix(const ClusterSnapshot& snapshot, const Pod& pod) {
  if (!pod.owner || pod.owner->kind != "Cluster" || !pod.labels.contains("cnpg.io/cluster")) return "";
  const bool has_other = std::ranges::any_of(snapshot.workloads.pods, [&](const Pod& other) {
    return &other != &pod && other.owner == pod.owner && other.phase != PodPhase::Finished;
  });
  if (has_other) return "";
  return "CloudNativePG never lifts it for a single instance. Set `enablePDB: false` in the Cluster, "
         "which is then down while it moves, or run two instances.";
}

}  // namespace repool::diff
