#include "apply/reconcile/addon_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::apply {
namespace {

constexpr Duration addon_retry = 1min;

std::string failure_message(const Addon& addon, const AddonOutcome& outcome, bool is_half_applied) {
  const auto* opt_out = addon.is_built_in() ? ". To do without it, set enforceNetworkPolicies: false" : "";
  if (outcome.result == AddonOutcome::Result::Refused)
    return fmt::format("add-on {} cannot be applied, and nothing was changed: {}{}", addon.name,
                       outcome.cause, opt_out);
  return fmt::format("add-on {} failed, and {}: {}. Push a fix or a revert; any new commit is tried again{}",
                     addon.name, is_half_applied ? "is left half applied" : "was undone", outcome.cause,
                     opt_out);
}

}  // namespace

bool only_failed_addon_left(const ClusterPlan& plan, const std::vector<Wait>& waits) {
  return plan.steps.empty() && find_stop(waits) != nullptr &&
         std::ranges::all_of(waits, [](const Wait& wait) {
           return wait.reason == wait_reasons::change_failed || wait.reason == wait_reasons::queued;
         });
}

std::vector<const ClusterStep*> AddonRunner::ready_steps(const ClusterPlan& plan,
                                                         const ClusterObservation& seen) const {
  const auto is_due = [&](const Addon& addon) {
    const auto failure = seen.addons.state_of(addon.name).failure;
    if (!failure || failure->digest != addon.digest || failure->commit != source_revision_.commit)
      return true;
    // Each try would take the same pods down again.
    if (failure->changed_cluster) return false;
    return !retries_.contains(addon.name) || seen.at >= retries_.at(addon.name);
  };
  std::vector<const ClusterStep*> steps;
  for (const auto& step : plan.cluster_steps) {
    const auto* change = step.as<ApplyAddon>();
    if (errors_.contains(step.name) && seen.at < retries_.at(step.name)) continue;
    if (!step.hold && (change == nullptr ? step.as<RemoveAddon>() != nullptr : is_due(change->addon)))
      steps.push_back(&step);
  }
  return steps;
}

void AddonRunner::take(Pass& pass, const ClusterStep& step, const AddonSurvey& seen, Observer& observer) {
  pass.change({[&] {
    observer.forget();
    errors_.erase(step.name);
    try {
      const auto* change = step.as<ApplyAddon>();
      change != nullptr ? apply(pass, *change, seen.state_of(step.name)) : remove(pass, step);
    } catch (const LeaseLost&) {
      throw;
    } catch (const Error& error) {
      if (!pass.may_go_on()) throw;
      // Thrown on, it would end each pass before any node is repaired.
      errors_[step.name] = error.what();
      retries_[step.name] = pass.now() + addon_retry;
      pass.observe_again();
    }
  }});
}

std::vector<Wait> AddonRunner::waits(const ClusterPlan& plan) const {
  std::vector<Wait> waits;
  for (const auto& step : plan.cluster_steps) {
    if (errors_.contains(step.name))
      waits.push_back({.reason = wait_reasons::change_failed,
                       .message = fmt::format("add-on {}: {}", step.name, errors_.at(step.name))});
  }
  return waits;
}

void AddonRunner::remove(Pass& pass, const ClusterStep& step) {
  if (step.as<RemoveAddon>()->deletes_objects) pass.api().addons().delete_agent();
  if (!pass.may_go_on()) return;
  pass.api().addons().store(step.name, std::nullopt);
  pass.did(fmt::format("removed add-on {}: {}", step.name, step.reason));
}

void AddonRunner::apply(Pass& pass, const ApplyAddon& change, const AddonState& before) {
  auto& addons = pass.api().addons();
  const Addon& addon = change.addon;
  auto state = before;
  // First, or a revert after a killed run would find nothing to do.
  state.unfinished = true;
  if (!before.unfinished) addons.store(addon.name, state);
  if (!pass.may_go_on()) return;
  if (change.awaits_pods && !retries_.contains(addon.name))
    pass.note(fmt::format("applying add-on {} ({})", addon.name, addon.summary));
  const auto outcome = addons.apply({.addon = addon,
                                     .is_new = change.is_new(),
                                     .awaits_pods = change.awaits_pods,
                                     .runs_hooks = target_of(source_revision_) != Target::Sandbox,
                                     .was_unfinished = before.unfinished,
                                     .may_go_on = [&] { return pass.may_go_on(); }});
  if (!pass.may_go_on()) return;
  if (outcome.result == AddonOutcome::Result::Applied) {
    addons.store(addon.name, AddonState{.digest = addon.digest});
    return pass.did(fmt::format("applied add-on {} ({})", addon.name, addon.summary));
  }
  const bool has_changed = outcome.result != AddonOutcome::Result::Refused;
  state.unfinished = before.unfinished || outcome.result == AddonOutcome::Result::Stuck;
  state.failure = {addon.digest, source_revision_.commit, failure_message(addon, outcome, state.unfinished),
                   has_changed};
  addons.store(addon.name, state);
  retries_[addon.name] = pass.now() + addon_retry;
  has_changed ? pass.did(fmt::format("tried add-on {} ({}), which failed", addon.name, addon.summary))
              : pass.observe_again();
}

}  // namespace repool::apply
