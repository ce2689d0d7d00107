#include "model/plan.hpp"

#include <algorithm>

namespace repool {

std::string to_string(Action action) {
  switch (action) {
    case Action::CreateNode:
      return "create-node";
    case Action::UpdateNode:
      return "update-node";
    case Action::RemoveNode:
      return "remove-node";
  }
  return {};
}

std::string to_string(Severity severity) { return severity == Severity::Blocker ? "blocker" : "warning"; }

bool is_refused(const ClusterPlan& plan) {
  return std::ranges::count(plan.risks, Severity::Blocker, &Risk::severity) > 0;
}

bool is_refused(const Plan& plan) {
  return std::ranges::any_of(plan.clusters, [](const ClusterPlan& cluster) { return is_refused(cluster); });
}

}  // namespace repool
