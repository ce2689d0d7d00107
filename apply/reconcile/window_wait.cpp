#include "apply/reconcile/window_wait.hpp"

#include <algorithm>
#include <array>

#include "apply/status/conditions.hpp"

namespace repool::apply {
namespace {

// These await a person, and when they end the window is still to be waited for.
bool can_rest_with(const Wait& wait) {
  using namespace wait_reasons;
  static constexpr std::array reasons{queued, outside_window, locked,       upgrade_held,
                                      risk,   local_volume,   node_cordoned};
  return std::ranges::count(reasons, wait.reason) > 0;
}

}  // namespace

std::optional<std::string> window_notice(const ClusterPlan& plan, const std::vector<Wait>& waits) {
  if (!plan.schedule.holds) return std::nullopt;
  if (plan.schedule.suspended) return "suspended: " + remaining_steps(plan);
  if (!std::ranges::all_of(waits, can_rest_with)) return std::nullopt;
  return "waiting for a maintenance window: " + remaining_steps(plan);
}

bool has_closed_by(const ClusterPlan& plan, Time now) {
  const auto& schedule = plan.schedule;
  return schedule.opening && !schedule.closed && now >= schedule.opening->closes;
}

std::optional<Time> awaited_window(const ClusterPlan& plan) {
  const auto& schedule = plan.schedule;
  if (!schedule.holds || schedule.suspended || !schedule.opening) return std::nullopt;
  return schedule.opening->opens;
}

}  // namespace repool::apply
