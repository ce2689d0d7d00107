#include "cli/source/plan_notices.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/preflight/checks/lifted_guards.hpp"
#include "diff/state/inventory.hpp"
#include "report/changed_addons.hpp"
#include "report/changed_settings.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

// A commit may have been accepted, and its add-on have failed.
std::vector<Addon> installed_addons(const ClusterPlan& cluster, const ClusterSpec& before) {
  auto addons = before.addons;
  std::erase_if(addons, [&](const Addon& addon) {
    return std::ranges::none_of(cluster.cluster_steps, [&](const ClusterStep& step) {
      const auto* change = step.as<ApplyAddon>();
      return change != nullptr && step.name == addon.name && change->applied_digest == addon.digest;
    });
  });
  return addons;
}

// A pull request is compared with its base and with the applied commit, which mostly say the same.
void compare(ClusterPlan& cluster, const Desired& before, const Desired& after) {
  const auto* old_spec = diff::find_spec(before, cluster.name);
  const auto* new_spec = diff::find_spec(after, cluster.name);
  if (old_spec != nullptr && new_spec != nullptr && cluster.changed_settings.empty()) {
    cluster.changed_settings = report::changed_settings(old_spec->settings, new_spec->settings);
    for (auto& change : report::changed_addons(installed_addons(cluster, *old_spec), new_spec->addons))
      cluster.changed_settings.push_back(std::move(change));
  }
  auto guards = diff::lifted_guards(cluster.name, before, after);
  auto& risks = cluster.risks;
  std::erase_if(guards, [&](const Risk& guard) { return std::ranges::count(risks, guard) > 0; });
  const auto place = std::ranges::find_if(risks, [](const Risk& risk) {
    return risk.severity == Severity::Warning && risk.name != risk_name("CapacityLoss");
  });
  risks.insert(place, guards.begin(), guards.end());
}

}  // namespace

void add_source_risks(Plan& plan, const Checkout& checkout) {
  for (const auto& record : checkout.of_other_branches) {
    log::info(
        fmt::format("cluster {} is left out, since it follows {}", record.name,
                    record.source_branch.empty() ? "another branch" : "the branch " + record.source_branch));
  }
  for (auto& cluster : plan.clusters) {
    const auto risk =
        diff::source_risk_in_plan(checkout.origin, find_record(checkout.recorded, cluster.name));
    if (!risk) continue;
    const bool blocks = risk->severity == Severity::Blocker;
    cluster.risks.insert(blocks ? cluster.risks.begin() : cluster.risks.end(), *risk);
    // No mode makes another's cluster ours to check.
    if (blocks) cluster.checks_only = cluster.creates_only = false;
  }
}

void compare_with_base(Plan& plan, const Desired& before, const Desired& after) {
  for (auto& cluster : plan.clusters) compare(cluster, before, after);
}

void compare_with_applied(Plan& plan, const Checkout& checkout) {
  for (auto& cluster : plan.clusters) {
    const auto* record = find_record(checkout.recorded, cluster.name);
    if (record == nullptr || checkout.applied->id_of(*record).empty()) continue;
    const auto* then = checkout.applied->read(*record);
    if (then != nullptr && then->loaded.desired) {
      compare(cluster, *then->loaded.desired, *checkout.loaded.desired);
    } else {
      log::warning(fmt::format("{}: the applied commit {:.7} cannot be read, so lifted guards are not named",
                               cluster.name, checkout.applied->id_of(*record)));
    }
  }
}

}  // namespace repool::cli
