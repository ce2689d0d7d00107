#include "diff/diff.hpp"

#include <algorithm>

#include "diff/cost.hpp"
#include "diff/holds.hpp"
#include "diff/order.hpp"
#include "diff/records.hpp"
#include "diff/risks.hpp"
#include "diff/steps.hpp"

namespace repool::diff {

std::set<std::string> cluster_names(const Desired& desired, const Recorded& recorded) {
  auto names = desired.allow_destroy;
  for (const auto& cluster : desired.clusters) names.insert(cluster.name);
  for (const auto& [name, record] : recorded) names.insert(name);
  return names;
}

ClusterPlan plan_cluster(const Facts& facts) {
  const Inventory inventory(facts);
  ClusterPlan result{
      .name = facts.name, .risks = forbidden_changes(inventory), .changes_at = inventory.changes_at};
  if (!is_refused(result)) {
    const Waves waves(inventory);
    result.steps = list_steps(inventory);
    order_steps(inventory, waves, result.steps);
    set_holds(inventory, waves, result);
  }
  result.machines = count_machines(inventory, result.steps);
  if (is_refused(result)) return result;
  result.cost = cost_of(inventory, result.steps);
  result.risks = risks_of(inventory, result);
  return result;
}

Plan plan(const Desired& desired, const Recorded& recorded, const Observed& observed) {
  Plan result;
  for (const auto& name : cluster_names(desired, recorded)) {
    const auto* record = find_record(recorded, name);
    const bool asked = observed.clusters.contains(name);
    auto assumed = assumed_observation(asked ? nullptr : record);
    if (observed.clouds.contains(name)) assumed.cloud = observed.clouds.at(name);
    auto cluster =
        plan_cluster({name, desired, record, asked ? observed.clusters.at(name) : assumed, observed.target});
    const auto taken = hosts_of_other_clusters(cluster, recorded);
    cluster.risks.insert(cluster.risks.begin(), taken.begin(), taken.end());
    if (find_spec(desired, name) != nullptr || has_work(cluster) || is_refused(cluster)) {
      result.clusters.push_back(std::move(cluster));
    }
  }
  return result;
}

}  // namespace repool::diff
