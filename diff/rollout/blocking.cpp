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
#include "diff/rollout/canary_holds.hpp"
#include "diff/rollout/capacity.hpp"
#include "diff/rollout/check_holds.hpp"
#include "diff/rollout/new_node_readiness.hpp"
#include "diff/rollout/rollout_record.hpp"
#include "diff/rollout/rules.hpp"
#include "diff/rollout/urgent_drains.hpp"
#include "diff/rollout/windows.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/addons.hpp"
#include "diff/steps/firewalls.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

bool holds_back_upgrade(const Inventory& inventory, const RolloutPhase& phase) {
  return leads_up_to_upgrade(phase.kind) && inventory.version < inventory.target_version;
}

// A run was killed while it made this server, which will not answer until its creation is taken up again.
bool is_half_made(const NodeState& state) {
  const auto& known = state.known;
  return known.is_server() && known.mesh_key.empty() && !state.joined && !state.answers() &&
         state.machine != nullptr && (!state.machine->running || known.login.endpoint.empty());
}

// Walks the steps in order, and asks the guards and the rules about each.
class StepScheduler {
 public:
  StepScheduler(const Inventory& inventory, const RolloutPhases& phases, RiskHolds& risks,
                ScheduleLimits& schedule_limits, ClusterPlan& plan)
      : inventory_(inventory),
        phases_(phases),
        risks_(risks),
        schedule_limits_(schedule_limits),
        canary_(inventory, urgent_drains_, plan),
        checks_(inventory, urgent_drains_, plan) {}

  void take(Step& step) {
    const NodeState* state = inventory_.find(step.node.name);
    phase_ = phases_.of(step);
    if (step.action() == Action::UpdateNode) {
      step.hold = update_hold(step, *state);
      schedule_limits_.defer(step);
      return one_control_node_.note(step);
    }
    step.hold = step.action() == Action::CreateNode    ? creation_hold(step, state)
                : step.action() == Action::UpgradeNode ? upgrade_hold(step, state)
                                                       : removal_hold(step, *state);
    auto* remove = step.as<RemoveNode>();
    if (!step.hold) {
      step.hold = risks_.hold_of(step);
      if (step.hold && remove != nullptr && urgent_drains_.has_broken_pod(*state)) {
        remove->only_broken_pods = true;
        step.hold.reset();
      }
    }
    bool awaits_verdict = canary_.hold(step);
    // It may wait for days, so growth and repairs in later phases pass it.
    const bool deferred = schedule_limits_.defer(step);
    awaits_verdict |= checks_.hold(step, phase_);
    if (remove != nullptr) note_removal(step, *state);
    if (deferred || holds_only_itself(step)) return;
    awaits_verdict ? phase_order_.note(phase_) : note_turn(step, state);
    is_stalled_ |= awaits_verdict;
  }

  void conclude() {
    canary_.conclude(current_capacity().full);
    checks_.conclude();
  }

  // For a step of a refused commit. It takes no turn, so the creations of all phases go ahead.
  void pass_over(Step& step) {
    step.hold = queued(step, "the commit is accepted");
    if (step.action() == Action::RemoveNode) note_removal(step, *inventory_.find(step.node.name));
  }

  // That of the phase whose turn it is, or else of the last.
  const Capacity& current_capacity() { return capacity(phase_order_.open().value_or(phase_)); }
  PhaseKind current_kind() const { return phase_order_.open().value_or(phase_).kind; }

 private:
  const Capacity& capacity(const RolloutPhase& phase) {
    if (!capacities_.contains(phase)) capacities_[phase] = capacity_for(inventory_, phases_, phase);
    return capacities_[phase];
  }

  bool is_later_phase() const { return phase_order_.is_too_early(phase_); }

  // A check or a canary may hold a phase for good. Only what would stand beside a working node waits for
  // that.
  bool passes_stalled_phase(const Step& step) const {
    if (!is_stalled_) return false;
    if (step.action() == Action::RemoveNode) return is_superseded(step);
    return std::ranges::none_of(inventory_.states_of(pool_key(step.node)), [&](const NodeState& state) {
      return state.wanted_by == nullptr && state.identity.ordinal == step.node.ordinal && state.ready();
    });
  }

  void note_turn(const Step& step, const NodeState* state) {
    phase_order_.note(phase_);
    one_control_node_.note(step);
    if (step.action() == Action::CreateNode) one_new_pool_.note_creation(step);
    if (step.action() == Action::UpgradeNode) one_upgrade_.note(step, state);
    if (removal_of(step) != Removal::Drain || step.hold) return;
    max_unavailable_.note_drain(*state);
    one_open_node_.note_drain(*state);
  }

  void note_removal(Step& step, const NodeState& state) {
    one_repair_.note_removal(step, state);
    // The cluster may need its API server for as long as the removal stands still.
    step.as<RemoveNode>()->host_tasks.reinstate |=
        step.hold && state.withdrawn() && state.etcd != nullptr && !state.busy();
  }

  // A node that awaits a person lets later phases pass it, unless it is a control node that holds back an
  // upgrade.
  bool holds_only_itself(const Step& step) const {
    if (step.action() == Action::CreateNode) {
      const NodeState* broken = one_repair_.predecessor(step);
      return inventory_.holder_of_host(step.node.spec_hash) != nullptr ||
             (broken != nullptr && broken->locked());
    }
    const bool awaits_person = step.hold && (step.hold->reason == wait_reasons::locked ||
                                             step.hold->reason == wait_reasons::local_volume ||
                                             step.hold->reason == wait_reasons::risk);
    const NodeState* state = inventory_.find(step.node.name);
    return (awaits_person || (state != nullptr && only_waits_for_jobs(*state))) &&
           !holds_back_upgrade(inventory_, phase_);
  }

  // Two nodes can have begun, if one was locked meanwhile. Both go on, since either may hold a replica that
  // the other waits for; but a host is worked on only while all other nodes are Ready.
  std::optional<Wait> upgrade_hold(const Step& step, const NodeState* state) const {
    if (state == nullptr || state->node == nullptr || !state->joined ||
        one_repair_.predecessor(step) != nullptr)
      return queued(step, "it has joined");
    if (state->locked() && maintenance_of(step).any() && !state->busy()) return lock_wait(*state->node);
    const bool begun = is_in_maintenance(*state->node);
    // Certificates expire whatever else is stuck, so their renewal waits for control nodes alone.
    const bool urgent = phase_.kind == PhaseKind::Unordered;
    if (!begun && (is_later_phase() || !one_upgrade_.allows_another(urgent)))
      return queued(step, "the steps before it are done");
    if (auto wait = host_guard(*state)) return wait;
    if (!maintenance_of(step).any()) {
      const bool is_back = state->health == Health::Healthy || reopens_early(inventory_, *state);
      return is_back ? std::nullopt : std::optional(not_ready(inventory_, *state));
    }
    if (auto wait = skew_hold(step)) return wait;
    if (auto wait = etcd_first_.hold(step)) return wait;
    if (!begun && !urgent && !max_unavailable_.allows_another())
      return queued(step, "maxUnavailable allows its drain");
    if (auto wait = one_open_node_.hold(step, *state); wait && !begun) return wait;
    const auto is_lacking = [&](const NodeState& other) {
      // A compute node that is down must not hold the upgrade which its repair waits for.
      const bool counts = other.wanted_by != nullptr && other.joined && !(begun && &other == state) &&
                          (other.is_control() || phase_.kind == PhaseKind::Upgrade);
      return counts && (other.busy() || (other.health != Health::Healthy && !other.locked()));
    };
    if (any_node(is_lacking)) return queued(step, "all wanted nodes are Ready");
    if (auto wait = outage_guard(inventory_, *state, accepts_api_downtime(inventory_))) return wait;
    return one_control_node_.hold(step, !begun);
  }

  std::optional<Wait> update_hold(const Step& step, const NodeState& state) const {
    if (restart_of(step) != Restart::None) return restart_hold(step, state);
    if (etcd_upgrade_of(step)) return etcd_upgrade_hold(step, state);
    // Kubernetes would throw the pods off for us.
    const bool evicts =
        state.locked() && adds_no_execute_taint(state.node->metadata, step.get<UpdateNode>().metadata);
    return evicts ? std::optional(lock_wait(*state.node)) : std::nullopt;
  }

  std::optional<Wait> restart_hold(const Step& step, const NodeState& state) const {
    if (state.locked()) return lock_wait(*state.node);
    if (auto wait = repair_brake(inventory_, state)) return wait;
    if (state.busy()) return host_guard(state);
    if (restart_of(step) == Restart::Kubelet) return std::nullopt;
    if (auto wait = outage_guard(inventory_, state, false)) return wait;
    return one_control_node_.hold(step, false);
  }

  std::optional<Wait> etcd_upgrade_hold(const Step& step, const NodeState& state) const {
    if (state.locked()) return lock_wait(*state.node);
    if (auto wait = host_guard(state)) return wait;
    // Its API server restarts too.
    const auto is_lacking = [&](const NodeState& other) {
      return &other != &state && other.is_control() && other.wanted_by != nullptr && other.joined &&
             other.health != Health::Healthy && !other.locked();
    };
    if (any_node(is_lacking)) return queued(step, "the other control nodes are Ready");
    if (auto wait = outage_guard(inventory_, state, may_stop_api(step))) return wait;
    return one_control_node_.hold(step, false);
  }

  std::optional<Wait> skew_hold(const Step& step) const {
    if (step.node.role != Role::Compute || version_of(step) <= inventory_.version) return std::nullopt;
    return queued(step, "every API server has its version");
  }

  template <typename Predicate>
  bool any_node(Predicate predicate) const {
    return std::ranges::any_of(inventory_.node_states, predicate);
  }

  std::optional<Wait> creation_hold(Step& step, const NodeState* state) {
    if (one_repair_.predecessor(step) != nullptr || (state != nullptr && state->wanted_by == nullptr))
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
    if (is_later_phase() && !pool_keeps_pod_pending(step) && !passes_stalled_phase(step))
      return queued(step, "the steps before it are done");
    if (auto wait = skew_hold(step)) return wait;
    if (auto wait = candidate_guard(inventory_, step.node.name, machine_of(step).endpoint)) return wait;
    if (auto wait = one_new_pool_.hold(step)) return wait;
    auto wait = one_control_node_.hold(step, false);
    if (step.node.role != Role::Control && !has_control_) wait = queued(step, "the control plane is up");
    // A static host is there anyway, so nothing is lost by installing on it early.
    const bool bare = state == nullptr || (state->host != nullptr && !state->host->prepared);
    step.as<CreateNode>()->prepare = wait && bare && !machine_of(step).endpoint.empty();
    if (!wait) wait = mesh_guard(inventory_, step.node.name);
    return wait ? wait : admission_guard(inventory_, step.node);
  }

  std::optional<Wait> removal_hold(const Step& step, const NodeState& state) {
    if (state.locked()) return lock_wait(*state.node);
    // It registers again, with its lock.
    if (state.was_locked) return std::nullopt;
    if (auto wait = outgoing_host_guard(inventory_, state)) return wait;
    if (removal_of(step) == Removal::Destroy) return destruction_guard(inventory_, state);
    if (auto wait = risks_.data_hold(step.node.name)) return wait;
    if (state.machine == nullptr) {
      if (auto wait = leftover_node_guard(state); wait || !state.is_control()) return wait;
    }
    if (removal_of(step) == Removal::Fence) {
      if (auto wait = repair_brake(inventory_, state)) return wait;
    }
    if (deletes_for_repair(state)) {
      if (inventory_.policy.repairs != Repairs::Replace) return not_replaced(state);
      if (!one_repair_.allows_another()) return queued(step, "the repair before it is done");
    }
    // It is empty, and waits only for the pods that have left it.
    const bool is_done = outlasts_node(step);
    if (!is_done && phase_.kind != PhaseKind::Unordered && !capacity(phase_).full)
      return queued(step, "all wanted nodes are Ready");
    if (is_later_phase() && !is_draining(state) && !is_done && !keeps_pod_pending(state) &&
        !passes_stalled_phase(step))
      return queued(step, "the steps before it are done");
    if (auto wait = removal_guard(inventory_, state)) return wait;
    if (auto wait = one_control_node_.hold(step, removal_of(step) == Removal::Drain)) return wait;
    if (state.is_control() && removal_of(step) == Removal::Drain) {
      if (auto wait = mesh_guard(inventory_, step.node.name)) return wait;
    }
    if (removal_of(step) == Removal::Drain && !max_unavailable_.allows_another() && !is_draining(state) &&
        !urgent_drains_.has_broken_pod(state) && !keeps_pod_pending(state))
      return queued(step, "maxUnavailable allows its drain");
    return one_open_node_.hold(step, state);
  }

  // One such node at a time goes beyond `maxUnavailable`.
  bool keeps_pod_pending(const NodeState& state) {
    return !max_unavailable_.is_exceeded() && urgent_drains_.skews_spread_of_pending_pod(state);
  }

  // The old node that is in the pod's way goes only once its pool's new nodes are Ready.
  bool pool_keeps_pod_pending(const Step& creation) {
    return phase_.kind == PhaseKind::Rolling && any_node([&](const NodeState& state) {
             return pool_key(state.identity) == pool_key(creation.node) && keeps_pod_pending(state);
           });
  }

  const Inventory& inventory_;
  const RolloutPhases& phases_;
  RiskHolds& risks_;
  ScheduleLimits& schedule_limits_;
  const bool has_control_ =
      any_node([](const NodeState& state) { return state.is_control() && state.has_worked(); });
  PhasesInOrder phase_order_;
  MaxUnavailable max_unavailable_{inventory_};
  OneNodeStaysOpen one_open_node_{inventory_};
  OneControlNodeAtATime one_control_node_{inventory_};
  OneUpgradeAtATime one_upgrade_{inventory_};
  EtcdPatchesFirst etcd_first_{inventory_};
  OneRepairAtATime one_repair_;
  OneNewPoolAtATime one_new_pool_{inventory_};
  UrgentDrains urgent_drains_{inventory_};
  CanaryHolds canary_;
  CheckHolds checks_;
  bool is_stalled_ = false;  // By one of those two.
  RolloutPhase phase_;       // Of the step at hand.
  std::map<RolloutPhase, Capacity> capacities_;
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
  if (!plan.creates_only) plan.rollout.record = rollout_record(inventory, plan.steps);
  StepScheduler scheduler(inventory, phases, risks, schedule_limits, plan);
  for (auto& step : plan.steps) {
    if (plan.creates_only && step.action() != Action::CreateNode) {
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
    if (auto* remove = step.as<RemoveNode>())
      remove->repel_pods =
          remove->removal == Removal::Drain && draining && capacity.full && !plan.creates_only;
  }
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return drains_node(step) && step.hold; }))
    plan.waits = capacity.waits;
  if (auto wait = held_upgrade(inventory, phases, plan.steps)) plan.waits.push_back(std::move(*wait));
  for (auto& wait : risks.waits()) plan.waits.push_back(std::move(wait));
  for (auto& wait : health_waits(inventory, plan)) plan.waits.push_back(std::move(wait));
  scheduler.conclude();
  add_firewall_steps(inventory, plan);
  add_addon_steps(inventory, plan);
  for (auto& step : plan.cluster_steps) schedule_limits.defer(step);
  schedule_limits.conclude(plan);
}

}  // namespace repool::diff
