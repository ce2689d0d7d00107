#include "diff/rollout/node_age.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/preflight/admission.hpp"
#include "diff/preflight/run.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "diff/steps/steps.hpp"

namespace repool::diff {
namespace {

// A lock may stay for months.
bool is_at_rest(const ClusterPlan& plan) {
  return !has_blocker(plan) && plan.waits.empty() && plan.cluster_steps.empty() &&
         std::ranges::all_of(plan.steps, is_held_by_lock);
}

bool holds_drain(const Risk& risk) {
  return risk.severity == Severity::Blocker || risk.waiver == Waiver::Awaited;
}

// The nodes that may still have their turn, and why the others may not.
class AgeQueue {
 public:
  explicit AgeQueue(const Inventory& inventory) : inventory_(inventory) {
    for (const auto* state : inventory.overdue) left_.insert(state->identity.name);
    for (const auto& [name, wait] : inventory.input.observation.pinned) skip(name, wait.reason, wait.message);
    if (inventory.input.observation.contents) skip_undrainable();
  }

  bool empty() const { return left_.empty(); }
  const std::vector<Wait>& waits() const { return waits_; }

  // The oldest, and more of its pool as far as `maxUnavailable` allows.
  std::set<std::string> next_batch() const {
    const auto& oldest = first();
    const int most = oldest.is_control() ? 1 : inventory_.max_unavailable();
    std::set<std::string> batch;
    for (const auto* state : inventory_.overdue) {
      if (std::ssize(batch) < most && left_.contains(state->identity.name) &&
          pool_key(state->identity) == pool_key(oldest.identity))
        batch.insert(state->identity.name);
    }
    return batch;
  }

  // Whether the plan of the next batch shows nothing in its way. If it does, the queue gets shorter.
  bool admits(const ClusterPlan& plan) {
    const auto before = left_.size();
    for (const auto& risk : plan.risks) skip_nodes_of(risk);
    if (left_.size() < before) return false;
    if (const auto risk = std::ranges::find(plan.risks, Severity::Blocker, &Risk::severity);
        risk != plan.risks.end()) {
      skip_pool(wait_reasons::risk, with_remedy(*risk));
      return false;
    }
    const auto wait = std::ranges::find_if(plan.waits, [](const Wait& one) {
      return one.reason != wait_reasons::outside_window && one.reason != wait_reasons::suspended;
    });
    if (wait != plan.waits.end()) skip_pool(wait->reason, wait->message, wait->command);
    return wait == plan.waits.end();
  }

 private:
  const NodeState& first() const {
    return **std::ranges::find_if(
        inventory_.overdue, [&](const NodeState* state) { return left_.contains(state->identity.name); });
  }

  void skip(const std::string& node, const std::string& reason, const std::string& cause) {
    if (left_.erase(node) == 0) return;
    waits_.push_back(
        {node, reason, fmt::format("node {} has reached maxNodeAge, but is not replaced: {}", node, cause)});
  }

  void skip_nodes_of(const Risk& risk) {
    if (!holds_drain(risk)) return;
    const bool is_data = risk.name == risk_name("LocalDataLoss");
    for (const auto& node : risk.nodes)
      skip(node, is_data ? wait_reasons::local_volume : wait_reasons::risk, with_remedy(risk));
  }

  // The next of its nodes would meet the same.
  void skip_pool(const std::string& reason, const std::string& cause, const std::string& command = "") {
    const auto& oldest = first().identity;
    waits_.push_back({"", reason,
                      fmt::format("the nodes of pool {} that have reached maxNodeAge are not replaced: {}",
                                  oldest.pool, cause),
                      command});
    for (const auto& state : inventory_.states_of(pool_key(oldest))) left_.erase(state.identity.name);
  }

  // One preflight for all, so that a thousand nodes with data do not take a plan each. It cannot tell what
  // depends on which nodes go together.
  void skip_undrainable() {
    const Inventory all(inventory_.input, inventory_.spec, left_);
    auto risks = findings_of(all, list_steps(all), {});
    accept_risks(all.policy, risks);
    for (const auto& risk : risks) {
      if (risk.name != risk_name("NowhereToGo") && risk.name != risk_name("WebhookBlocksItself"))
        skip_nodes_of(risk);
    }
  }

  const Inventory& inventory_;
  std::set<std::string> left_;
  std::vector<Wait> waits_;
};

}  // namespace

ClusterPlan plan_with_node_age(const Inventory& inventory, const StepPlanner& plan_steps) {
  auto plan = plan_steps(inventory);
  if (inventory.overdue.empty() || !is_at_rest(plan)) return plan;
  AgeQueue queue(inventory);
  while (!queue.empty()) {
    auto replacement = plan_steps(Inventory(inventory.input, inventory.spec, queue.next_batch()));
    if (!queue.admits(replacement)) continue;
    plan = std::move(replacement);
    break;
  }
  plan.waits.insert(plan.waits.end(), queue.waits().begin(), queue.waits().end());
  return plan;
}

}  // namespace repool::diff
