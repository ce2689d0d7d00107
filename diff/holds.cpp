#include "diff/holds.hpp"

#include <fmt/format.h>

#include <algorithm>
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
  const auto dead_after = format_duration(inventory.policy.dead_after);
  const auto state =
      member.joined ? fmt::format("is not Ready; after {} it counts as dead", dead_after)
      : member.health == Health::Dead
          ? fmt::format("has not become Ready in {}; mend its pool, or delete its machine to try again",
                        dead_after)
          : "is not Ready yet";
  return {name, wait_reasons::node_not_ready, fmt::format("node {} {}", name, state)};
}

// Walks the steps in order, each taking its turn from what the earlier ones have left.
class Turns {
 public:
  Turns(const Inventory& inventory, bool full_capacity)
      : inventory_(inventory),
        full_capacity_(full_capacity),
        replacing_(any_member(
            [](const Member& member) { return member.wanted_by == nullptr && member.has_worked(); })),
        has_control_(any_member(
            [](const Member& member) { return member.identity.role == Role::Control && member.joined; })),
        free_drains_(inventory.policy.max_unavailable) {}

  void take(Step& step) {
    const Member* member = inventory_.find(step.node.name);
    if (step.action == Action::UpdateNode) {
      // Kubernetes would throw the pods off for us.
      if (member->locked() && adds_no_execute_taint(member->node->metadata, step.metadata)) {
        step.hold = lock_wait(step.node.name);
      }
    } else if (step.action == Action::CreateNode) {
      step.hold = creation_hold(step, member);
      if (member != nullptr && member->locked() && removing_.contains(step.node.name)) return;
      if (step.node.role == Role::Control) control_busy_ = true;
      pools_starting_.emplace(step.node.role, step.node.pool);
    } else {
      step.hold = removal_hold(step, *member);
      step.repel_pods = step.removal == Removal::Drain && full_capacity_;
      removing_.insert(step.node.name);
      if (step.hold) return;
      if (step.removal == Removal::Drain) --free_drains_;
      if (step.node.role == Role::Control) control_busy_ = true;
    }
  }

 private:
  template <typename Predicate>
  bool any_member(Predicate predicate) const {
    return std::ranges::any_of(inventory_.members, predicate);
  }

  std::optional<Wait> creation_hold(const Step& step, const Member* member) const {
    if (member != nullptr && (member->wanted_by == nullptr || removing_.contains(step.node.name))) {
      return queued(step, "the old node of that name is gone");
    }
    if (member != nullptr && member->node != nullptr) return not_ready(inventory_, *member);
    if (member != nullptr && member->joined) return std::nullopt;
    if (step.node.role == Role::Control && control_busy_)
      return queued(step, "no other control node is changing");
    if (step.node.role == Role::Compute && !has_control_) return queued(step, "the control plane is up");
    if (replacing_ && starts_later_pool(step)) return queued(step, "the pools before its own are Ready");
    return std::nullopt;
  }

  // If one new pool never works, the next is not even begun.
  bool starts_later_pool(const Step& step) const {
    const bool others_starting =
        pools_starting_.size() > pools_starting_.count({step.node.role, step.node.pool});
    return others_starting && !any_member([&](const Member& member) {
             return member.wanted_by != nullptr && member.identity.role == step.node.role &&
                    member.identity.pool == step.node.pool;
           });
  }

  std::optional<Wait> removal_hold(const Step& step, const Member& member) const {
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
    const bool replaced_first = step.removal == Removal::Drain || (!control && member.wanted_by == nullptr);
    if (replaced_first && member.has_worked() && !full_capacity_)
      return queued(step, "all wanted nodes are Ready");
    if (auto wait = quorum_guard(inventory_, member)) return wait;
    if (control && control_busy_) return queued(step, "no other control node is changing");
    if (step.removal == Removal::Drain && free_drains_ <= 0)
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
  bool full_capacity_;
  bool replacing_;
  bool has_control_;
  int free_drains_;
  bool control_busy_ = false;
  std::set<std::string> removing_;
  std::set<std::pair<Role, std::string>> pools_starting_;
};

}  // namespace

void set_holds(const Inventory& inventory, ClusterPlan& plan) {
  const auto capacity = capacity_of(inventory);
  Turns turns(inventory, capacity.full);
  for (auto& step : plan.steps) turns.take(step);
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return drains_node(step) && step.hold; }))
    plan.waits = capacity.cordons;
  for (const auto& member : inventory.members) {
    if (member.wanted_by == nullptr || !member.joined) continue;
    if (member.health == Health::Down || (member.health == Health::Settling && !plan.steps.empty())) {
      plan.waits.push_back(not_ready(inventory, member));
    }
  }
}

}  // namespace repool::diff
