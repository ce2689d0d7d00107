#include "diff/holds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "diff/capacity.hpp"
#include "diff/guards.hpp"
#include "diff/marks.hpp"
#include "diff/metadata.hpp"

namespace repool::diff {
namespace {

Wait queued(const Step& step, std::string_view until) {
  return {step.node.name, wait_reasons::queued, fmt::format("node {} waits until {}", step.node.name, until)};
}

Wait not_ready(const Inventory& inventory, const Member& member) {
  const auto& name = member.identity.name;
  if (member.health == Health::Settling) {
    return {name, wait_reasons::node_not_ready,
            fmt::format("node {} has to stay Ready for {}, and lose its not-ready taint", name,
                        format_duration(inventory.min_ready))};
  }
  if (member.joined && member.health == Health::Dead) {
    return {name, wait_reasons::node_not_ready,
            fmt::format("node {} is dead; mend its host, or take that out of the manifest", name)};
  }
  const auto dead_after = format_duration(inventory.policy.dead_after);
  const auto state =
      member.joined ? fmt::format("is not Ready; after {} it counts as dead", dead_after)
      : member.health == Health::Dead
          ? fmt::format("has not become Ready in {}; mend its pool, or delete its machine to try again",
                        dead_after)
          : "is not Ready yet";
  return {name, wait_reasons::node_not_ready, fmt::format("node {} {}", name, state)};
}

// Such a drain keeps its place of `maxUnavailable` to its end, even if an earlier wave opens again.
bool is_draining(const Member& member) {
  return member.wanted_by == nullptr && member.machine != nullptr && member.node != nullptr &&
         member.has_worked() && member.health != Health::Dead && !member.locked() &&
         drain_started(*member.node);
}

// Walks the steps in order, each taking its turn from what the earlier ones have left.
class Turns {
 public:
  Turns(const Inventory& inventory, const Waves& waves)
      : inventory_(inventory),
        waves_(waves),
        replacing_(any_member(
            [](const Member& member) { return member.wanted_by == nullptr && member.has_worked(); })),
        has_control_(any_member(
            [](const Member& member) { return member.identity.role == Role::Control && member.joined; })),
        free_drains_(inventory.policy.max_unavailable -
                     static_cast<int>(std::ranges::count_if(inventory.members, is_draining))) {}

  void take(Step& step) {
    const Member* member = inventory_.find(step.node.name);
    wave_ = waves_.of(step);
    if (step.action == Action::UpdateNode) {
      // Kubernetes would throw the pods off for us.
      if (member->locked() && adds_no_execute_taint(member->node->metadata, step.metadata)) {
        step.hold = lock_wait(step.node.name);
      }
      return;
    }
    step.hold = step.action == Action::CreateNode    ? creation_hold(step, member)
                : step.action == Action::UpgradeNode ? upgrade_hold(step, member)
                                                     : removal_hold(step, *member);
    if (step.action == Action::RemoveNode) removing_.insert(step.node.name);
    if (holds_only_itself(step, member)) return;
    if (wave_.part != Part::Chores && !open_wave_) open_wave_ = wave_;
    const bool creates = step.action == Action::CreateNode;
    if (creates) pools_starting_.insert(pool_key(step.node));
    if (step.node.role == Role::Control && (creates || !step.hold)) control_busy_ = true;
    const bool drains = step.action == Action::RemoveNode && step.removal == Removal::Drain && !step.hold;
    if (drains && !is_draining(*member)) --free_drains_;
    if (step.action == Action::UpgradeNode) upgrading_ = true;
  }

  // That of the wave whose turn it is, or else of the last.
  const Capacity& current_capacity() { return capacity(open_wave_.value_or(wave_)); }
  Part current_part() const { return open_wave_.value_or(wave_).part; }

 private:
  const Capacity& capacity(const Wave& wave) {
    if (!capacities_.contains(wave)) capacities_[wave] = capacity_for(inventory_, waves_, wave);
    return capacities_[wave];
  }

  bool is_later_wave() const { return open_wave_ && *open_wave_ < wave_; }

  // A node that awaits a person lets later waves pass it, unless it is a control node that holds back an
  // upgrade.
  bool holds_only_itself(const Step& step, const Member* member) const {
    if (step.action == Action::CreateNode) {
      if (inventory_.holder_of_host(step.node.spec_hash) != nullptr) return true;
      return member != nullptr && member->locked() && removing_.contains(step.node.name);
    }
    const bool awaits_person = step.hold && (step.hold->reason == wait_reasons::locked ||
                                             step.hold->reason == wait_reasons::local_volume);
    return awaits_person && !leads_up_to_upgrade(wave_.part);
  }

  std::optional<Wait> upgrade_hold(const Step& step, const Member* member) {
    if (member != nullptr && member->locked()) return lock_wait(step.node.name);
    if (is_later_wave() || upgrading_) return queued(step, "the steps before it are done");
    if (!capacity(wave_).full) return queued(step, "all wanted nodes are Ready");
    return std::nullopt;
  }

  template <typename Predicate>
  bool any_member(Predicate predicate) const {
    return std::ranges::any_of(inventory_.members, predicate);
  }

  std::optional<Wait> creation_hold(const Step& step, const Member* member) const {
    if (member != nullptr && (member->wanted_by == nullptr || removing_.contains(step.node.name))) {
      return queued(step, "the old node of that name is gone");
    }
    if (inventory_.holder_of_host(step.node.spec_hash) != nullptr)
      return queued(step, "its host has left its old pool");
    if (member != nullptr && member->node != nullptr) return not_ready(inventory_, *member);
    if (member != nullptr && member->joined) return std::nullopt;
    if (is_later_wave()) return queued(step, "the steps before it are done");
    if (step.node.role == Role::Control && control_busy_)
      return queued(step, "no other control node is changing");
    if (step.node.role != Role::Control && !has_control_) return queued(step, "the control plane is up");
    if (replacing_ && starts_later_pool(step)) return queued(step, "the pools before its own are Ready");
    return std::nullopt;
  }

  // If one new pool never works, the next is not even begun.
  bool starts_later_pool(const Step& step) const {
    const bool others_starting = pools_starting_.size() > pools_starting_.count(pool_key(step.node));
    return others_starting && !any_member([&](const Member& member) {
             return member.wanted_by != nullptr && pool_key(member.identity) == pool_key(step.node);
           });
  }

  std::optional<Wait> removal_hold(const Step& step, const Member& member) {
    if (member.locked()) return lock_wait(step.node.name);
    // It registers again, with its lock.
    if (member.was_locked) return std::nullopt;
    if (step.removal == Removal::Destroy) return destruction_hold(step);
    if (const auto& pinned = inventory_.facts.observation.pinned; pinned.contains(step.node.name))
      return pinned.at(step.node.name);
    if (member.machine == nullptr) return leftover_node_hold(member);
    if (step.removal == Removal::Fence) {
      if (auto wait = repair_brake(inventory_, member)) return wait;
    }
    const bool control = step.node.role == Role::Control;
    if (wave_.part != Part::Chores && !capacity(wave_).full)
      return queued(step, "all wanted nodes are Ready");
    if (is_later_wave() && !is_draining(member)) return queued(step, "the steps before it are done");
    if (auto wait = quorum_guard(inventory_, member)) return wait;
    if (control && control_busy_) return queued(step, "no other control node is changing");
    if (step.removal == Removal::Drain && free_drains_ <= 0 && !is_draining(member))
      return queued(step, "maxUnavailable allows its drain");
    return std::nullopt;
  }

  // A kubelet that still reports contradicts the list of machines, unless it was we who deleted the machine.
  static std::optional<Wait> leftover_node_hold(const Member& member) {
    if (member.node->readiness != Readiness::Ready || removal_has_begun(*member.node)) return std::nullopt;
    return Wait{member.identity.name, wait_reasons::node_not_ready,
                fmt::format("node {} has no machine, yet still reports Ready; it is replaced once it stops",
                            member.identity.name)};
  }

  // The API has to outlive every other node, or their locks could not be read.
  std::optional<Wait> destruction_hold(const Step& step) const {
    const bool api_needed = any_member([](const Member& member) {
      return member.identity.role != Role::Control || member.locked() || member.was_locked;
    });
    if (step.node.role == Role::Control && api_needed)
      return queued(step, "only unlocked control nodes are left");
    return std::nullopt;
  }

  const Inventory& inventory_;
  const Waves& waves_;
  bool replacing_;
  bool has_control_;
  int free_drains_;
  bool control_busy_ = false;
  std::set<std::string> removing_;
  std::set<PoolKey> pools_starting_;
  bool upgrading_ = false;
  Wave wave_;                      // Of the step at hand.
  std::optional<Wave> open_wave_;  // The first that has not ended.
  std::map<Wave, Capacity> capacities_;
};

}  // namespace

void set_holds(const Inventory& inventory, const Waves& waves, ClusterPlan& plan) {
  Turns turns(inventory, waves);
  for (auto& step : plan.steps) turns.take(step);
  const auto& capacity = turns.current_capacity();
  const auto part = turns.current_part();
  for (auto& step : plan.steps) {
    // All at once, those of later waves too, or a pod could move from one outgoing node to another.
    const bool draining =
        part >= Part::Rolling || (leads_up_to_upgrade(part) && step.node.role == Role::Control);
    step.repel_pods = drains_node(step) && step.removal == Removal::Drain && draining && capacity.full;
    if (drains_node(step) && step.hold) plan.waits = capacity.cordons;
  }
  for (const auto& member : inventory.members) {
    if (member.wanted_by == nullptr || !member.joined) continue;
    const bool dead_host = member.health == Health::Dead && is_static(*member.wanted_by);
    if (dead_host || member.health == Health::Down ||
        (member.health == Health::Settling && !plan.steps.empty())) {
      plan.waits.push_back(not_ready(inventory, member));
    }
  }
}

}  // namespace repool::diff
