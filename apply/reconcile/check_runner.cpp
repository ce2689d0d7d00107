#include "apply/reconcile/check_runner.hpp"

#include <algorithm>
#include <functional>

namespace repool::apply {
namespace {

constexpr Duration check_interval = 10s;

}  // namespace

bool all_pass(const std::vector<CheckResult>& results) {
  return std::ranges::all_of(
      results, [](const CheckResult& result) { return result.answer.verdict == GateAnswer::Verdict::Yes; });
}

bool CheckRunner::extend(Cluster& api, const ClusterPlan& plan, ClusterObservation& observation) {
  if (!plan.rollout.asks_checks || observation.checks) return false;
  if (observation.at >= expires_) {
    // No step begins after a stop, and the calls would only say that they were stopped.
    if (clock_.stop_requested()) return false;
    results_.assign(checks_.size(), {});
    std::vector<std::function<void()>> calls;
    calls.reserve(checks_.size());
    for (std::size_t index = 0; index < checks_.size(); ++index) {
      calls.emplace_back([&, index] {
        results_[index] = {checks_[index].name, api.gates().check(checks_[index])};
      });
    }
    clock_.run_together(calls);
    expires_ = api.now() + check_interval;
  }
  observation.checks = results_;
  return true;
}

void CheckRunner::forget_yes() {
  if (all_pass(results_)) expires_ = {};
}

}  // namespace repool::apply
