#include "apply/reconcile/provider_gc.hpp"

#include <algorithm>
#include <utility>

#include "model/error.hpp"

namespace repool::apply {

bool ProviderGc::applies_to(const ClusterPlan& plan) const {
  return !is_refused(plan) && !plan.checks_only && !plan.schedule.suspended &&
         !status_.current()->providers.empty();
}

bool ProviderGc::is_retired(const std::string& provider) const {
  return spec_ == nullptr || !spec_->providers.contains(provider);
}

bool ProviderGc::has_retired_provider(const ClusterPlan& plan) const {
  return applies_to(plan) && std::ranges::any_of(status_.current()->providers,
                                                 [&](const auto& entry) { return is_retired(entry.first); });
}

// A provider that has nothing of ours, while the status has servers there, is taken for the wrong one. So
// their deletion is stored first.
void ProviderGc::store_deletions() {
  const auto record = *status_.current();
  const auto is_deleted = [&](const NodeRecord& before) {
    return before.host.is_server() && std::ranges::none_of(record.nodes, [&](const NodeRecord& node) {
             return node.host.server_id == before.host.server_id && node.exists;
           });
  };
  if (status_.stored() == nullptr || std::ranges::none_of(status_.stored()->nodes, is_deleted)) return;
  status_.set_phase(Phase::Progressing, "deleting what no machine uses any more", {});
  status_.store();
  status_.set_phase(record.phase, record.message, record.waits);
}

void ProviderGc::after_earlier_runs(const ClusterPlan& plan) {
  const auto* stored = status_.stored();
  const bool was_cut_short =
      stored != nullptr && stored->phase != Phase::Converged && !stored->providers.empty();
  // The disk of a server that somebody deleted may be all that is left of a locked node's data.
  const bool has_lost_machine = std::ranges::any_of(status_.current()->nodes, [](const NodeRecord& node) {
    return (node.joined || node.locked) && !node.exists;
  });
  if (plan.schedule.suspended || std::exchange(has_begun_, true) || !was_cut_short || has_lost_machine)
    return;
  store_deletions();
  status_.lease()->confirm();
  try {
    ports_.machines.tidy(plan.name);
  } catch (const Error& error) {
    ports_.reporter.warn(plan.name, error.what());
  }
}

void ProviderGc::conclude(const ClusterPlan& plan) {
  if (!applies_to(plan)) return;
  store_deletions();
  status_.lease()->confirm();
  ports_.machines.tidy(plan.name);
  auto record = *status_.current();
  std::erase_if(record.providers, [&](const auto& entry) { return is_retired(entry.first); });
  status_.set(std::move(record));
}

}  // namespace repool::apply
