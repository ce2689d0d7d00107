#include "diff/rollout/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "diff/guards/control_plane.hpp"
#include "diff/guards/health.hpp"
#include "diff/guards/hosts.hpp"
#include "diff/guards/queued.hpp"
#include "diff/guards/repairs.hpp"
#include "diff/rollout/capacity.hpp"
#include "diff/rollout/new_node_readiness.hpp"
#include "diff/rollout/windows.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

bool is_held_by_lock(const Step& step) { return step.hold && step.hold->reason == wait_reasons::locked; }

bool holds_back_upgrade(const Inventory& inventory, const RolloutPhase& phase) {
  return leads_up_to_upgrade(phase.kind) && inventory.version < inventory.target_version;
}

// Such a drain keeps its place of `maxUnavailable` to its end, even if an earlier phase opens again.
bool is_draining(const NodeState& state) {
  return state.wanted_by == nullptr && state.machine != nullptr && state.node != nullptr &&
         state.has_worked() && state.health != Health::Dead && !state.locked() && drain_started(*state.node);
}

// A job may run for days, so its node holds no other. Control nodes change one at a time whatever they wait
// for.
bool is_set_aside(const NodeState& state) {
  return !state.is_control() && state.node != nullptr && waits_for_jobs(*state.node);
}

int drains_under_way(const Inventory& inventory) {
  return static_cast<int>(std::ranges::count_if(inventory.node_states, [&](const NodeState& state) {
    if (state.node == nullptr) return state.wanted_by == nullptr && !inventory.drain_marks(state).empty();
    return is_draining(state) && !is_set_aside(state);
  }));
}

// Likewise work in place.
bool is_under_maintenance(const NodeState& state) {
  return state.wanted_by != nullptr && state.machine != nullptr && state.node != nullptr &&
         state.health != Health::Dead && is_in_maintenance(*state.node) && !is_set_aside(state) &&
         (!state.locked() || state.busy());
}

bool is_open_compute_node(const NodeState& state) {
  return state.identity.role == Role::Compute && state.ready() && !state.node->unschedulable;
}

// A run was killed while it made this server, which will not answer until its creation is taken up again.
bool is_half_made(const NodeState& state) {
  const auto& known = state.known;
  return known.is_server() && known.mesh_key.empty() && !state.joined && !state.answers() &&
         state.machine != nullptr && (!state.machine->running || known.login.endpoint.empty());
}

// Walks the steps in order, each taking its turn from what the earlier ones have left.
class StepScheduler {
 public:
  StepScheduler(const Inventory& inventory, const RolloutPhases& phases, RiskHolds& risks,
                ScheduleLimits& schedule_limits)
      : inventory_(inventory),
        phases_(phases),
        risks_(risks),
        schedule_limits_(schedule_limits),
        replacing_(any_node(
            [](const NodeState& state) { return state.wanted_by == nullptr && state.has_worked(); })),
        has_control_(any_node(
            [](const NodeState& state) { return state.identity.role == Role::Control && state.joined; })),
        serving_(any_node(is_under_maintenance)),
        free_drains_(inventory.policy.max_unavailable - (serving_ ? 1 : 0) - drains_under_way(inventory)),
        open_nodes_(std::ranges::count_if(inventory.node_states, is_open_compute_node)) {
    for (const auto& state : inventory.node_states) {
      if (state.wanted_by != nullptr) pools_begun_.insert(pool_key(state.identity));
    }
  }

  void take(Step& step) {
    const NodeState* state = inventory_.find(step.node.name);
    phase_ = phases_.of(step);
    if (step.action == Action::UpdateNode) {
      if (step.restart != Restart::None) {
        step.hold = restart_hold(step, *state);
      } else if (state->locked() && adds_no_execute_taint(state->node->metadata, step.metadata)) {
        // Kubernetes would throw the pods off for us.
        step.hold = lock_wait(*state->node);
      }
      schedule_limits_.defer(step);
      control_busy_ |= step.restart == Restart::Reboot && state->is_control() && !step.hold;
      return;
    }
    step.hold = step.action == Action::CreateNode    ? creation_hold(step, state)
                : step.action == Action::UpgradeNode ? upgrade_hold(step, state)
                                                     : removal_hold(step, *state);
    if (!step.hold) {
      step.hold = risks_.hold_of(step);
      step.only_broken_pods = step.hold && step.action == Action::RemoveNode && has_stuck_pod(*state);
      if (step.only_broken_pods) step.hold.reset();
    }
    // It may wait for days, so growth and repairs in later phases pass it.
    const bool deferred = schedule_limits_.defer(step);
    if (step.action == Action::RemoveNode) note_removal(step, *state);
    if (deferred || holds_only_itself(step)) return;
    if (phase_.kind != PhaseKind::Unordered && !open_phase_) open_phase_ = phase_;
    const bool creates = step.action == Action::CreateNode;
    if (creates) pools_starting_.insert(pool_key(step.node));
    if (step.action == Action::UpgradeNode) {
      upgrading_ |= !is_held_by_lock(step) && (state == nullptr || !is_set_aside(*state));
      return;
    }
    if (step.node.role == Role::Control && (creates || !step.hold)) control_busy_ = true;
    if (creates || step.removal != Removal::Drain || step.hold) return;
    if (!is_draining(*state)) --free_drains_;
    if (is_open_compute_node(*state)) --open_nodes_;
  }

  // For a step of a refused commit. It takes no turn, so the creations of all phases go ahead.
  void pass_over(Step& step) {
    step.hold = queued(step, "the commit is accepted");
    if (step.action == Action::RemoveNode) note_removal(step, *inventory_.find(step.node.name));
  }

  // That of the phase whose turn it is, or else of the last.
  const Capacity& current_capacity() { return capacity(open_phase_.value_or(phase_)); }
  PhaseKind current_kind() const { return open_phase_.value_or(phase_).kind; }

 private:
  const Capacity& capacity(const RolloutPhase& phase) {
    if (!capacities_.contains(phase)) capacities_[phase] = capacity_for(inventory_, phases_, phase);
    return capacities_[phase];
  }

  bool is_later_phase() const { return open_phase_ && *open_phase_ < phase_; }

  void note_removal(Step& step, const NodeState& state) {
    repairing_ |= state.wanted_by != nullptr && !step.hold;
    if (state.wanted_by != nullptr) repairs_[{pool_key(state.identity), state.identity.ordinal}] = &state;
    // The cluster may need its API server for as long as the removal stands still.
    step.reinstate |= step.hold && state.withdrawn() && state.etcd != nullptr && !state.busy();
  }

  // The broken member whose place the step fills. Since an upgrade in place, it may have another name.
  const NodeState* predecessor(const Step& step) const {
    const auto repair = repairs_.find({pool_key(step.node), step.node.ordinal});
    return repair == repairs_.end() ? nullptr : repair->second;
  }

  // A node that awaits a person lets later phases pass it, unless it is a control node that holds back an
  // upgrade.
  bool holds_only_itself(const Step& step) const {
    if (step.action == Action::CreateNode) {
      const NodeState* broken = predecessor(step);
      return inventory_.holder_of_host(step.node.spec_hash) != nullptr ||
             (broken != nullptr && broken->locked());
    }
    const bool awaits_person = step.hold && (step.hold->reason == wait_reasons::locked ||
                                             step.hold->reason == wait_reasons::local_volume ||
                                             step.hold->reason == wait_reasons::risk);
    const NodeState* state = inventory_.find(step.node.name);
    return (awaits_person || (state != nullptr && is_set_aside(*state))) &&
           !holds_back_upgrade(inventory_, phase_);
  }

  // Two nodes can have begun, if one was locked meanwhile. Both go on, since either may hold a replica that
  // the other waits for; but a host is worked on only while all other nodes are Ready.
  std::optional<Wait> upgrade_hold(const Step& step, const NodeState* state) const {
    if (state == nullptr || state->node == nullptr || !state->joined || predecessor(step) != nullptr)
      return queued(step, "it has joined");
    if (state->locked() && step.maintenance.any() && !state->busy()) return lock_wait(*state->node);
    const bool begun = is_in_maintenance(*state->node);
    // Certificates expire whatever else is stuck, so their renewal waits for control nodes alone.
    const bool urgent = phase_.kind == PhaseKind::Unordered;
    if (!begun && (is_later_phase() || upgrading_ || (serving_ && !urgent)))
      return queued(step, "the steps before it are done");
    if (auto wait = host_guard(*state)) return wait;
    if (!step.maintenance.any())
      return state->health == Health::Healthy ? std::nullopt : std::optional(not_ready(inventory_, *state));
    if (auto wait = skew_hold(step)) return wait;
    if (!begun && !urgent && free_drains_ <= 0) return queued(step, "maxUnavailable allows its drain");
    if (!begun && is_last_open_node(*state)) return queued(step, "another node can take its pods");
    const auto is_lacking = [&](const NodeState& other) {
      // A compute node that is down must not hold the upgrade which its repair waits for.
      const bool counts = other.wanted_by != nullptr && other.joined && !(begun && &other == state) &&
                          (other.is_control() || phase_.kind == PhaseKind::Upgrade);
      return counts && (other.busy() || (other.health != Health::Healthy && !other.locked()));
    };
    if (any_node(is_lacking)) return queued(step, "all wanted nodes are Ready");
    if (auto wait = outage_guard(inventory_, *state, accepts_api_downtime(inventory_))) return wait;
    return control_turn(step, !begun);
  }

  std::optional<Wait> restart_hold(const Step& step, const NodeState& state) const {
    if (state.locked()) return lock_wait(*state.node);
    if (auto wait = repair_brake(inventory_, state)) return wait;
    if (state.busy()) return host_guard(state);
    if (step.restart == Restart::Kubelet) return std::nullopt;
    if (auto wait = outage_guard(inventory_, state, false)) return wait;
    return control_turn(step, false);
  }

  std::optional<Wait> skew_hold(const Step& step) const {
    if (step.node.role != Role::Compute || step.version <= inventory_.version) return std::nullopt;
    return queued(step, "every API server has its version");
  }

  std::optional<Wait> control_turn(const Step& step, bool takes_one_down) const {
    if (step.node.role != Role::Control) return std::nullopt;
    const auto is_changing = [&](const NodeState& other) {
      const bool under_way =
          is_under_maintenance(other) || (step.action == Action::UpgradeNode && is_draining(other));
      return other.is_control() && other.identity.name != step.node.name &&
             (other.busy() || (takes_one_down && under_way));
    };
    if (control_busy_ || any_node(is_changing)) return queued(step, "no other control node is changing");
    return std::nullopt;
  }

  template <typename Predicate>
  bool any_node(Predicate predicate) const {
    return std::ranges::any_of(inventory_.node_states, predicate);
  }

  std::optional<Wait> creation_hold(Step& step, const NodeState* state) const {
    if (predecessor(step) != nullptr || (state != nullptr && state->wanted_by == nullptr))
      return queued(step, "the old node in its place is gone");
    if (inventory_.holder_of_host(step.node.spec_hash) != nullptr)
      return queued(step, "its host has left its old pool");
    if (state != nullptr) {
      if (state->node != nullptr && !state->unfinished()) return not_ready(inventory_, *state);
      if (auto wait = host_guard(*state); wait && !is_half_made(*state)) return wait;
      if (state->locked()) return lock_wait(*state->node);
      // It only has to register its Node.
      if (state->joined || state->host_says(&HostState::set_up)) return std::nullopt;
    }
    if (is_later_phase()) return queued(step, "the steps before it are done");
    if (auto wait = skew_hold(step)) return wait;
    if (auto wait = candidate_guard(inventory_, step.node.name, step.machine.endpoint)) return wait;
    if (replacing_ && starts_later_pool(step)) return queued(step, "the pools before its own are Ready");
    auto wait = control_turn(step, false);
    if (step.node.role != Role::Control && !has_control_) wait = queued(step, "the control plane is up");
    // A static host is there anyway, so nothing is lost by installing on it early.
    const bool bare = state == nullptr || (state->host != nullptr && !state->host->prepared);
    step.prepare = wait && bare && !step.machine.endpoint.empty();
    if (!wait) wait = mesh_guard(inventory_, step.node.name);
    return wait ? wait : admission_guard(inventory_, step.node);
  }

  // If one new pool never works, the next is not even begun.
  bool starts_later_pool(const Step& step) const {
    const bool others_starting = pools_starting_.size() > pools_starting_.count(pool_key(step.node));
    return others_starting && !pools_begun_.contains(pool_key(step.node));
  }

  std::optional<Wait> removal_hold(const Step& step, const NodeState& state) {
    if (state.locked()) return lock_wait(*state.node);
    // It registers again, with its lock.
    if (state.was_locked) return std::nullopt;
    if (auto wait = outgoing_host_guard(inventory_, state)) return wait;
    if (step.removal == Removal::Destroy) return destruction_guard(inventory_, state);
    if (auto wait = risks_.data_hold(step.node.name)) return wait;
    if (state.machine == nullptr) {
      if (auto wait = leftover_node_guard(state); wait || !state.is_control()) return wait;
    }
    if (step.removal == Removal::Fence) {
      if (auto wait = repair_brake(inventory_, state)) return wait;
    }
    if (deletes_for_repair(state)) {
      if (inventory_.policy.repairs != Repairs::Replace) return not_replaced(state);
      if (repairing_) return queued(step, "the repair before it is done");
    }
    // It is empty, and waits only for the pods that have left it.
    const bool is_done = outlasts_node(step);
    if (!is_done && phase_.kind != PhaseKind::Unordered && !capacity(phase_).full)
      return queued(step, "all wanted nodes are Ready");
    if (is_later_phase() && !is_draining(state) && !is_done && !keeps_pod_pending(state))
      return queued(step, "the steps before it are done");
    if (auto wait = removal_guard(inventory_, state)) return wait;
    if (auto wait = control_turn(step, step.removal == Removal::Drain)) return wait;
    if (state.is_control() && step.removal == Removal::Drain) {
      if (auto wait = mesh_guard(inventory_, step.node.name)) return wait;
    }
    if (step.removal == Removal::Drain && free_drains_ <= 0 && !is_draining(state) && !has_stuck_pod(state) &&
        !keeps_pod_pending(state))
      return queued(step, "maxUnavailable allows its drain");
    if (is_last_open_node(state)) return queued(step, "another node can take its pods");
    return std::nullopt;
  }

  // The drains whose turn it is may be waiting for that very pod.
  bool has_stuck_pod(const NodeState& state) {
    if (!state.superseded) return false;
    if (!with_broken_pods_) with_broken_pods_ = nodes_with_broken_pods(inventory_);
    return with_broken_pods_->contains(state.identity.name);
  }

  // Likewise for a replica that its topology spread keeps Pending for as long as this Node is there.
  // One such node at a time goes beyond `maxUnavailable`.
  bool keeps_pod_pending(const NodeState& state) {
    const auto& seen = inventory_.input.observation;
    if (free_drains_ < 0 || !seen.contents || state.node == nullptr || !is_marked_outgoing(*state.node))
      return false;
    if (!pending_) pending_ = pods_pending_for_spread(seen.contents->workloads);
    const auto is_awaited = [&](const Pod* pod) {
      return skews_spread(*state.node, *pod, seen.nodes, seen.contents->workloads);
    };
    return std::ranges::any_of(*pending_, is_awaited);
  }

  // Neither work in place nor a host that changes its pool adds a node first. So with all of them cordoned,
  // as after a lock in mid-drain, no drain would ever end.
  bool is_last_open_node(const NodeState& state) const {
    if (open_nodes_ != 1 || !is_open_compute_node(state)) return false;
    return any_node([&](const NodeState& other) {
      if (&other == &state || other.identity.role != Role::Compute || other.machine == nullptr) return false;
      if (other.wanted_by != nullptr)
        return other.node != nullptr && other.node->unschedulable && is_in_maintenance(*other.node);
      return is_host_hash(other.identity.spec_hash) && !inventory_.has_left_manifest(other);
    });
  }

  const Inventory& inventory_;
  const RolloutPhases& phases_;
  RiskHolds& risks_;
  ScheduleLimits& schedule_limits_;
  bool replacing_;
  bool has_control_;
  bool serving_;
  int free_drains_;
  std::ptrdiff_t open_nodes_;  // The compute nodes that take pods, and whose drain is not about to begin.
  bool control_busy_ = false;
  bool repairing_ = false;                                       // An earlier step removes a wanted node.
  std::map<std::pair<PoolKey, int>, const NodeState*> repairs_;  // By pool and ordinal.
  std::set<PoolKey> pools_begun_;                                // Those that have a wanted member.
  std::set<PoolKey> pools_starting_;
  bool upgrading_ = false;                  // An earlier step has the turn for work in place.
  RolloutPhase phase_;                      // Of the step at hand.
  std::optional<RolloutPhase> open_phase_;  // The first that has not ended.
  std::map<RolloutPhase, Capacity> capacities_;
  std::optional<std::vector<const Pod*>> pending_;
  std::optional<std::set<std::string_view>> with_broken_pods_;
};

// Its queued steps are not in the status, so this says what the lock costs.
std::optional<Wait> held_upgrade(const Inventory& inventory, const RolloutPhases& phases,
                                 const std::vector<Step>& steps) {
  const auto locked = std::ranges::find_if(steps, [&](const Step& step) {
    return is_held_by_lock(step) && holds_back_upgrade(inventory, phases.of(step));
  });
  if (locked == steps.end()) return std::nullopt;
  std::set<std::string_view> held;
  for (const auto& step : steps) {
    if (step.hold && phases.of(step) > phases.of(*locked)) held.insert(step.node.name);
  }
  if (held.empty()) return std::nullopt;
  return Wait{
      .reason = wait_reasons::upgrade_held,
      .message = fmt::format("the locked control node {} holds back the upgrade, and with it {}, since "
                             "no kubelet may be newer than an API server",
                             locked->node.name, counted(held.size(), "other node"))};
}

}  // namespace

void set_holds(const Inventory& inventory, const RolloutPhases& phases, RiskHolds risks, ClusterPlan& plan) {
  ScheduleLimits schedule_limits(inventory);
  StepScheduler scheduler(inventory, phases, risks, schedule_limits);
  for (auto& step : plan.steps) {
    if (plan.creates_only && step.action != Action::CreateNode) {
      scheduler.pass_over(step);
    } else {
      scheduler.take(step);
    }
  }
  await_replacements(inventory, plan.steps);
  const auto& capacity = scheduler.current_capacity();
  const auto kind = scheduler.current_kind();
  for (auto& step : plan.steps) {
    // All at once, those of later phases too, or a pod could move from one outgoing node to another.
    const bool draining =
        kind >= PhaseKind::Rolling || (leads_up_to_upgrade(kind) && step.node.role == Role::Control);
    step.repel_pods = drains_node(step) && step.removal == Removal::Drain && draining && capacity.full &&
                      !plan.creates_only;
  }
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return drains_node(step) && step.hold; }))
    plan.waits = capacity.waits;
  if (auto wait = held_upgrade(inventory, phases, plan.steps)) plan.waits.push_back(std::move(*wait));
  for (auto& wait : risks.waits()) plan.waits.push_back(std::move(wait));
  for (auto& wait : health_waits(inventory, plan)) plan.waits.push_back(std::move(wait));
  schedule_limits.conclude(plan);
}

}  // namespace repool::diff
