#include "diff/rollout/rules.hpp"

#include <algorithm>

#include "diff/guards/hosts.hpp"
#include "diff/guards/queued.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/etcd_upgrade.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

bool is_under_maintenance(const NodeState& state) {
  return state.wanted_by != nullptr && state.machine != nullptr && state.node != nullptr &&
         state.health != Health::Dead && is_in_maintenance(*state.node) && !only_waits_for_jobs(state) &&
         (!state.locked() || state.busy());
}

bool is_open_compute_node(const NodeState& state) {
  return state.identity.role == Role::Compute && state.ready() && !state.node->unschedulable;
}

int count_unavailable(const Inventory& inventory) {
  const auto drains = std::ranges::count_if(inventory.node_states, [&](const NodeState& state) {
    if (state.node == nullptr) return state.wanted_by == nullptr && !inventory.drain_marks(state).empty();
    return is_draining(state) && !only_waits_for_jobs(state);
  });
  return static_cast<int>(drains) +
         (std::ranges::any_of(inventory.node_states, is_under_maintenance) ? 1 : 0);
}

}  // namespace

bool is_draining(const NodeState& state) {
  return state.wanted_by == nullptr && state.machine != nullptr && state.node != nullptr &&
         state.has_worked() && state.health != Health::Dead && !state.locked() && drain_started(*state.node);
}

bool only_waits_for_jobs(const NodeState& state) {
  return !state.is_control() && state.node != nullptr && waits_for_jobs(*state.node);
}

void PhasesInOrder::note(const RolloutPhase& phase) {
  if (phase.kind != PhaseKind::Unordered && !open_) open_ = phase;
}

MaxUnavailable::MaxUnavailable(const Inventory& inventory)
    : free_(inventory.max_unavailable() - count_unavailable(inventory)) {}

void MaxUnavailable::note_drain(const NodeState& state) {
  if (!is_draining(state)) --free_;
}

OneNodeStaysOpen::OneNodeStaysOpen(const Inventory& inventory)
    : inventory_(inventory), open_(std::ranges::count_if(inventory.node_states, is_open_compute_node)) {}

std::optional<Wait> OneNodeStaysOpen::hold(const Step& step, const NodeState& state) const {
  if (open_ != 1 || !is_open_compute_node(state)) return std::nullopt;
  const auto comes_back = [&](const NodeState& other) {
    if (&other == &state || other.identity.role != Role::Compute || other.machine == nullptr) return false;
    if (other.wanted_by != nullptr)
      return other.node != nullptr && other.node->unschedulable && is_in_maintenance(*other.node);
    return is_on_static_host(other.identity) && !inventory_.has_left_manifest(other);
  };
  if (std::ranges::none_of(inventory_.node_states, comes_back)) return std::nullopt;
  return queued(step, "another node can take its pods");
}

void OneNodeStaysOpen::note_drain(const NodeState& state) {
  if (is_open_compute_node(state)) --open_;
}

std::optional<Wait> OneControlNodeAtATime::hold(const Step& step, bool takes_one_down) const {
  if (step.node.role != Role::Control) return std::nullopt;
  const auto is_changing = [&](const NodeState& other) {
    const bool under_way =
        is_under_maintenance(other) || (step.action() == Action::UpgradeNode && is_draining(other));
    return other.is_control() && other.identity.name != step.node.name &&
           (other.busy() || (takes_one_down && under_way));
  };
  if (!is_changing_ && std::ranges::none_of(inventory_.node_states, is_changing)) return std::nullopt;
  return queued(step, "no other control node is changing");
}

void OneControlNodeAtATime::note(const Step& step) {
  const bool takes_it_down = !step.hold && (step.action() == Action::RemoveNode ||
                                            restart_of(step) == Restart::Reboot || etcd_upgrade_of(step));
  is_changing_ |= step.node.role == Role::Control && (step.action() == Action::CreateNode || takes_it_down);
}

OneUpgradeAtATime::OneUpgradeAtATime(const Inventory& inventory)
    : has_begun_(std::ranges::any_of(inventory.node_states, is_under_maintenance)) {}

void OneUpgradeAtATime::note(const Step& step, const NodeState* state) {
  is_taken_ |= !is_held_by_lock(step) && (state == nullptr || !only_waits_for_jobs(*state));
}

std::optional<Wait> EtcdPatchesFirst::hold(const Step& step) const {
  if (step.node.role != Role::Control || !maintenance_of(step).upgrade || !awaits_etcd_patches(inventory_))
    return std::nullopt;
  const auto* silent = unknown_etcd_patch(inventory_);
  return silent != nullptr ? host_guard(*silent) : queued(step, "every etcd member has its patch release");
}

const NodeState* OneRepairAtATime::predecessor(const Step& step) const {
  const auto entry = broken_.find({pool_key(step.node), step.node.ordinal});
  return entry == broken_.end() ? nullptr : entry->second;
}

void OneRepairAtATime::note_removal(const Step& step, const NodeState& state) {
  if (state.wanted_by == nullptr) return;
  is_taken_ |= !step.hold;
  broken_[{pool_key(state.identity), state.identity.ordinal}] = &state;
}

OneNewPoolAtATime::OneNewPoolAtATime(const Inventory& inventory) {
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by != nullptr) begun_.insert(pool_key(state.identity));
    is_replacing_ |= state.wanted_by == nullptr && state.has_worked();
  }
}

std::optional<Wait> OneNewPoolAtATime::hold(const Step& step) const {
  if (!is_replacing_) return std::nullopt;
  const auto pool = pool_key(step.node);
  if (starting_.size() == starting_.count(pool) || begun_.contains(pool)) return std::nullopt;
  return queued(step, "the pools before its own are Ready");
}

}  // namespace repool::diff
