#include "diff/rollout/windows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/queued.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// Any policy's `suspend` counts. The windows are those of the manifest that the cluster came from, or else of
// the policies that allow its destruction.
DestroyRules rules_for_departed(const ClusterInput& input) {
  const auto& all = input.desired.destroy_rules;
  const auto own = input.record == nullptr ? all.end() : all.find(input.record->manifest);
  DestroyRules result;
  for (const auto& [manifest, rules] : all) {
    result.suspended |= rules.suspended;
    if (rules.allowed.contains(input.name))
      result.windows.insert(result.windows.end(), rules.windows.begin(), rules.windows.end());
  }
  if (own != all.end() && !own->second.windows.empty()) result.windows = own->second.windows;
  return result;
}

bool takes_no_steps(const Inventory& inventory) {
  return inventory.spec == nullptr ? inventory.input.desired.any_checks_only : inventory.policy.checks_only;
}

bool is_in_service(const NodeState& state) {
  return state.machine != nullptr && state.node != nullptr && state.has_worked() &&
         state.health != Health::Dead;
}

}  // namespace

Schedule schedule_of(const Inventory& inventory) {
  const auto& seen = inventory.input.observation;
  const auto now = seen.assumed ? std::nullopt : std::optional(seen.at);
  if (inventory.spec != nullptr)
    return schedule_at(inventory.policy.suspended, inventory.policy.windows, now);
  auto rules = rules_for_departed(inventory.input);
  return schedule_at(rules.suspended, std::move(rules.windows), now);
}

ScheduleLimits::ScheduleLimits(const Inventory& inventory)
    : inventory_(inventory),
      schedule_(schedule_of(inventory)),
      in_force_((schedule_.suspended || schedule_.closed) && !takes_no_steps(inventory)) {}

bool ScheduleLimits::defer(Step& step) {
  if (!in_force_ || !(schedule_.suspended || needs_window(step))) return false;
  if (step.hold) return true;
  schedule_.holds = true;
  // One wait speaks for them all.
  step.hold = queued(step, awaited());
  return true;
}

void ScheduleLimits::defer(ClusterStep& step) {
  if (!in_force_ || !(schedule_.suspended || step.needs_window) || step.hold) return;
  schedule_.holds = true;
  step.hold = queued_until(step, awaited());
}

const char* ScheduleLimits::awaited() const {
  return schedule_.suspended ? "the policy is no longer suspended" : "a maintenance window opens";
}

bool ScheduleLimits::needs_window(const Step& step) const {
  const NodeState* state = inventory_.find(step.node.name);
  switch (step.action()) {
    case Action::CreateNode:
      // A static host costs nothing more, and one that changes its pool has to come back.
      return state == nullptr && machine_of(step).endpoint.empty() && is_surplus(step.node);
    case Action::UpdateNode:
      return etcd_upgrade_of(step) ||
             adds_no_execute_taint(state->node->metadata, step.get<UpdateNode>().metadata);
    case Action::UpgradeNode:
      return maintenance_of(step).any() &&
             (state == nullptr || !(may_go_on(*state) || cannot_wait(step, *state)));
    case Action::RemoveNode:
      break;
  }
  if (removal_of(step) == Removal::Destroy) {
    const auto* record = inventory_.input.record;
    return state->machine != nullptr && (record == nullptr || !record->dismantled);
  }
  return removal_of(step) == Removal::Drain && !may_go_on(*state) && !state->lost_etcd;
}

// Whether it would only stand beside the working node that it replaces, at a price, until a window opens.
bool ScheduleLimits::is_surplus(const MachineIdentity& node) const {
  bool pool_exists = false;
  std::ptrdiff_t machines = 0;
  for (const auto& state : inventory_.node_states) {
    if (state.identity.role != node.role) continue;
    const bool outgoing = state.wanted_by == nullptr;
    if (!outgoing || is_in_service(state)) ++machines;
    if (pool_key(state.identity) != pool_key(node)) continue;
    pool_exists = true;
    if (outgoing && state.identity.ordinal == node.ordinal && is_in_service(state)) return true;
  }
  const auto role_of = [](const DesiredNode& desired_node) { return desired_node.pool->role; };
  return !pool_exists && machines >= std::ranges::count(inventory_.desired_nodes, node.role, role_of);
}

// A node is not left half done. But a drain that is stuck must not come loose days later, at any hour.
bool ScheduleLimits::may_go_on(const NodeState& state) const {
  if (state.node == nullptr || !state.node->unschedulable) return false;
  const auto started = drain_started(*state.node);
  return started && inventory_.input.observation.at < *started + inventory_.policy.drain.timeout;
}

bool ScheduleLimits::cannot_wait(const Step& step, const NodeState& state) const {
  if (state.busy() || state.upgrading()) return true;
  if (!maintenance_of(step).renew_certificates) return false;
  const auto& expiry = state.known.certificates_expire;
  return expiry && (!schedule_.opening || *expiry < schedule_.opening->opens + 24h);
}

void ScheduleLimits::pause(Step& step, std::vector<Wait>& waits) const {
  const NodeState* state = inventory_.find(step.node.name);
  const bool takes_node = step.action() == Action::UpgradeNode || drains_node(step);
  if (!takes_node || state == nullptr || state->node == nullptr || state->locked() ||
      !removal_has_begun(*state->node))
    return;
  // Nothing stands in for such a node, and some of its pods may fit nowhere else.
  const bool has_no_successor = step.action() == Action::UpgradeNode ||
                                (is_on_static_host(step.node) && !inventory_.has_left_manifest(*state));
  // A host that does not answer may be in the middle of its upgrade.
  const bool can_work = state->answers() && state->ready();
  step.pause = has_no_successor && can_work && !schedule_.suspended ? Pause::Reopened : Pause::Cordoned;
  if (step.pause == Pause::Reopened || !state->node->unschedulable) return;
  const auto& name = step.node.name;
  if (schedule_.suspended) {
    waits.push_back({name, wait_reasons::suspended,
                     fmt::format("node {} stays cordoned while the policy is suspended", name)});
  } else {
    waits.push_back({name, wait_reasons::outside_window,
                     fmt::format("node {} stays cordoned, and its drain goes on in a later window", name)});
  }
}

void ScheduleLimits::conclude(ClusterPlan& plan) const {
  plan.schedule = schedule_;
  if (const auto& opening = schedule_.opening) {
    const Time turn = schedule_.closed ? opening->opens : opening->closes;
    plan.changes_at = std::min(plan.changes_at.value_or(turn), turn);
  }
  if (!in_force_) return;
  std::vector<Wait> waits;
  if (schedule_.suspended) {
    // A departed cluster that has no machine left still has its status, and its things at the providers.
    plan.schedule.holds =
        has_work(plan) || (inventory_.spec == nullptr && inventory_.input.record != nullptr);
    if (!plan.schedule.holds) return;
    waits.push_back({.reason = wait_reasons::suspended,
                     .message = "nothing is changed while a RolloutPolicy has suspend: true"});
  } else if (schedule_.holds) {
    waits.push_back({.reason = wait_reasons::outside_window, .message = next_window_text(schedule_)});
  }
  for (auto& step : plan.steps) {
    if (auto* create = step.as<CreateNode>(); create != nullptr && schedule_.suspended)
      create->prepare = false;
    if (auto* remove = step.as<RemoveNode>(); remove != nullptr && schedule_.suspended)
      remove->repel_pods = false;
    if (schedule_.suspended || needs_window(step)) pause(step, waits);
  }
  plan.waits.insert(plan.waits.begin(), waits.begin(), waits.end());
}

}  // namespace repool::diff
