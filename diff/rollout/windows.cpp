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
DestroyRules rules_for_departed(const Facts& facts) {
  const auto& all = facts.desired.destroy_rules;
  const auto own = facts.record == nullptr ? all.end() : all.find(facts.record->manifest);
  DestroyRules result;
  for (const auto& [manifest, rules] : all) {
    result.suspended |= rules.suspended;
    if (rules.allowed.contains(facts.name))
      result.windows.insert(result.windows.end(), rules.windows.begin(), rules.windows.end());
  }
  if (own != all.end() && !own->second.windows.empty()) result.windows = own->second.windows;
  return result;
}

bool takes_no_steps(const Inventory& inventory) {
  return inventory.spec == nullptr ? inventory.facts.desired.any_checks_only : inventory.policy.checks_only;
}

bool is_in_service(const Member& member) {
  return member.machine != nullptr && member.node != nullptr && member.has_worked() &&
         member.health != Health::Dead;
}

}  // namespace

Schedule schedule_of(const Inventory& inventory) {
  const auto& seen = inventory.facts.observation;
  const auto now = seen.assumed ? std::nullopt : std::optional(seen.at);
  if (inventory.spec != nullptr)
    return schedule_at(inventory.policy.suspended, inventory.policy.windows, now);
  auto rules = rules_for_departed(inventory.facts);
  return schedule_at(rules.suspended, std::move(rules.windows), now);
}

Restraint::Restraint(const Inventory& inventory)
    : inventory_(inventory),
      schedule_(schedule_of(inventory)),
      in_force_((schedule_.suspended || schedule_.closed) && !takes_no_steps(inventory)) {}

bool Restraint::defer(Step& step) {
  if (!in_force_ || !(schedule_.suspended || needs_window(step))) return false;
  if (step.hold) return true;
  schedule_.holds = true;
  // One wait speaks for them all.
  step.hold =
      queued(step, schedule_.suspended ? "the policy is no longer suspended" : "a maintenance window opens");
  return true;
}

bool Restraint::needs_window(const Step& step) const {
  const Member* member = inventory_.find(step.node.name);
  switch (step.action) {
    case Action::CreateNode:
      // A static host costs nothing more, and one that changes its pool has to come back.
      return member == nullptr && step.machine.endpoint.empty() && is_surplus(step.node);
    case Action::UpdateNode:
      return adds_no_execute_taint(member->node->metadata, step.metadata);
    case Action::UpgradeNode:
      return step.service.any() && (member == nullptr || !(may_go_on(*member) || cannot_wait(step, *member)));
    case Action::RemoveNode:
      break;
  }
  if (step.removal == Removal::Destroy) {
    const auto* record = inventory_.facts.record;
    return member->machine != nullptr && (record == nullptr || !record->dismantled);
  }
  return step.removal == Removal::Drain && !may_go_on(*member) && !member->lost_etcd;
}

// Whether it would only stand beside the working node that it replaces, at a price, until a window opens.
bool Restraint::is_surplus(const MachineIdentity& node) const {
  bool pool_exists = false;
  std::ptrdiff_t machines = 0;
  for (const auto& member : inventory_.members) {
    if (member.identity.role != node.role) continue;
    const bool outgoing = member.wanted_by == nullptr;
    if (!outgoing || is_in_service(member)) ++machines;
    if (pool_key(member.identity) != pool_key(node)) continue;
    pool_exists = true;
    if (outgoing && member.identity.ordinal == node.ordinal && is_in_service(member)) return true;
  }
  const auto role_of = [](const Slot& slot) { return slot.pool->role; };
  return !pool_exists && machines >= std::ranges::count(inventory_.slots, node.role, role_of);
}

// A node is not left half done. But a drain that is stuck must not come loose days later, at any hour.
bool Restraint::may_go_on(const Member& member) const {
  if (member.node == nullptr || !member.node->unschedulable) return false;
  const auto started = drain_started(*member.node);
  return started && inventory_.facts.observation.at < *started + inventory_.policy.drain.timeout;
}

bool Restraint::cannot_wait(const Step& step, const Member& member) const {
  if (member.busy() || member.upgrading()) return true;
  if (!step.service.renew_certificates) return false;
  const auto& expiry = member.known.certificates_expire;
  return expiry && (!schedule_.opening || *expiry < schedule_.opening->opens + 24h);
}

void Restraint::pause(Step& step, std::vector<Wait>& waits) const {
  const Member* member = inventory_.find(step.node.name);
  const bool takes_node = step.action == Action::UpgradeNode || drains_node(step);
  if (!takes_node || member == nullptr || member->node == nullptr || member->locked() ||
      !removal_has_begun(*member->node))
    return;
  // Nothing stands in for such a node, and some of its pods may fit nowhere else.
  const bool has_no_successor = step.action == Action::UpgradeNode ||
                                (is_host_hash(step.node.spec_hash) && !inventory_.has_left_manifest(*member));
  // A host that does not answer may be in the middle of its upgrade.
  const bool can_work = member->answers() && member->ready();
  step.pause = has_no_successor && can_work && !schedule_.suspended ? Pause::Reopened : Pause::Cordoned;
  if (step.pause == Pause::Reopened || !member->node->unschedulable) return;
  const auto& name = step.node.name;
  if (schedule_.suspended) {
    waits.push_back({name, wait_reasons::suspended,
                     fmt::format("node {} stays cordoned while the policy is suspended", name)});
  } else {
    waits.push_back({name, wait_reasons::outside_window,
                     fmt::format("node {} stays cordoned, and its drain goes on in a later window", name)});
  }
}

void Restraint::conclude(ClusterPlan& plan) const {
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
        has_work(plan) || (inventory_.spec == nullptr && inventory_.facts.record != nullptr);
    if (!plan.schedule.holds) return;
    waits.push_back({.reason = wait_reasons::suspended,
                     .message = "nothing is changed while a RolloutPolicy has suspend: true"});
  } else if (schedule_.holds) {
    waits.push_back({.reason = wait_reasons::outside_window, .message = next_window_text(schedule_)});
  }
  for (auto& step : plan.steps) {
    if (schedule_.suspended) step.prepare = step.repel_pods = false;
    if (schedule_.suspended || needs_window(step)) pause(step, waits);
  }
  plan.waits.insert(plan.waits.begin(), waits.begin(), waits.end());
}

}  // namespace repool::diff
