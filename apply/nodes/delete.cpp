#include "apply/nodes/delete.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/drain/eviction_filter.hpp"
#include "apply/drain/volumes.hpp"
#include "apply/nodes/data_check.hpp"
#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/etcd_quorum.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

bool is_dismantling(const NodeAction& action) {
  return action.remove().removal == Removal::Destroy && action.step->node.role == Role::Control;
}

bool may_delete(Pass& pass, const NodeAction& action) {
  if (!pass.has_api()) return true;
  if (action.node == nullptr) return pass.still_has_no_node(action.name());
  const auto fresh = pass.read_unlocked(*action.node);
  // Uncordoned since its drain, it may have new pods.
  return fresh && (fresh->unschedulable || action.remove().removal == Removal::Destroy);
}

void destroy_machine(Pass& pass, const ActionContext& context, const NodeAction& action,
                     std::function<bool()> is_still_allowed) {
  context.machines().destroy(*action.machine, pass.only_while(std::move(is_still_allowed)));
  const bool is_host = is_on_static_host(action.step->node);
  pass.did(action.node, event_reasons::machine_removed,
           fmt::format("{} {}: {}", is_host ? "released the host of" : "deleted machine", action.name(),
                       action.step->reason));
}

// A destroy may be called off, and nothing would then explain the member of a machine that has gone.
void remove_destroyed_member(Pass& pass, const ActionContext& context, const NodeAction& action) {
  const auto etcd = context.hosts().connector.connect_etcd(context.plan.name);
  const auto members = etcd->members();
  const auto* member = diff::member_of(members, action.name());
  if (member == nullptr) return;
  if (action.node == nullptr ? !pass.still_has_no_node(action.name()) : !pass.read_unlocked(*action.node))
    return;
  etcd->remove_member(*member);
  pass.did(fmt::format("removed etcd member {:x} of {}", member->id, action.name()));
}

void delete_node(Pass& pass, const ActionContext& context, const NodeAction& action) {
  if (!leave_control_plane(pass, context, action) || action.node == nullptr) return;
  if (is_dismantling(action)) remove_destroyed_member(pass, context, action);
  const auto fresh = pass.read_unlocked(*action.node);
  if (!fresh) return;
  if (pass.api().delete_node(*fresh))
    return pass.did(action.node, event_reasons::removed, fmt::format("deleted Node {}", action.name()));
  wait_for_finalizer(pass, *fresh, "has no machine now");
}

bool is_healthy_voter(const diff::Membership& members, const NodeAction& action) {
  const auto* member = diff::member_of(members, action.name());
  return member != nullptr && member->healthy;
}

// Those that the API does not need go first. So it lasts as long as it can, and none of them revives it.
const NodeAction& next_to_dismantle(const std::vector<const NodeAction*>& actions,
                                    const diff::Membership& members) {
  return **std::ranges::min_element(actions, {}, [&](const NodeAction* action) {
    return std::pair(is_healthy_voter(members, *action), action->host == nullptr || !action->host->withdrawn);
  });
}

bool has_quorum_without(const diff::Membership& members, const std::string& node) {
  const auto healthy = std::ranges::count_if(
      members, [&](const EtcdMember& member) { return member.healthy && member.name != node; });
  return healthy * 2 > std::ranges::count(members, false, &EtcdMember::learner);
}

// An API that answers has a quorum. If none is seen, nobody can tell which deletion would end it.
diff::Membership measure_for_destroy(const ActionContext& context) {
  auto members = context.hosts().connector.connect_etcd(context.plan.name)->members();
  if (!has_quorum_without(members, ""))
    throw Unavailable("too few etcd members answer to tell which control machine the API needs");
  return members;
}

// One machine a pass. All their locks are read each time, since the API that holds the locks goes with them.
void dismantle_control_plane(Pass& pass, const ActionContext& context,
                             const std::vector<const NodeAction*>& actions,
                             const std::function<void()>& before_api_goes) {
  const auto is_control = [](const Machine& machine) { return machine.identity.role == Role::Control; };
  // One that is held has its own wait.
  if (actions.empty() || std::ssize(actions) < std::ranges::count_if(context.seen().machines, is_control))
    return;
  const auto all_may_go = [&] {
    return std::ranges::all_of(actions, [&](const NodeAction* action) { return may_delete(pass, *action); });
  };
  pass.change({[&] {
    const auto members =
        pass.has_api() && actions.size() > 1 ? measure_for_destroy(context) : diff::Membership();
    const NodeAction& next = next_to_dismantle(actions, members);
    const bool ends_api = !has_quorum_without(members, next.name());
    if (ends_api && !all_may_go()) return;
    if (ends_api) before_api_goes();
    // Another member may die while the deletion waits its turn at the provider.
    const auto is_still_allowed = [&] {
      if (ends_api || has_quorum_without(measure_for_destroy(context), next.name())) return all_may_go();
      pass.observe_again();
      return false;
    };
    if (!all_may_go() || !pass.may_go_on()) return;
    destroy_machine(pass, context, next, is_still_allowed);
    // With no Node it has no later step.
    if (!ends_api && next.node == nullptr) remove_destroyed_member(pass, context, next);
  }});
}

enum class Decision { Delete, Wait, RegisterAgain };

// Somebody deleted its Node, but its pods may run on. Only as a Node can it be drained, or show its lock.
Decision decision_without_node(Pass& pass, const ActionContext& context, const NodeAction& action,
                               const Policy& policy) {
  if (!pass.has_api()) return Decision::Delete;
  if (action.remove().registration.was_locked) return Decision::RegisterAgain;
  if (action.remove().removal == Removal::Destroy) return Decision::Delete;
  const bool can_register =
      action.machine->running && (action.host == nullptr || action.host->contact == Contact::Answers);
  const auto pods = pass.api().read_pods_on(action.name());
  if (can_register && !std::ranges::all_of(pods, stays_on_node)) return Decision::RegisterAgain;
  auto wait = check_local_data(pass.api(), context.inspector(), context.seen().nodes, action, policy, pods);
  if (!wait) wait = attachment_wait(pass.api(), action.name(), pods, false);
  if (!wait && action.machine->running) wait = context.gates.wait_after(action.name(), &Pod::unschedulable);
  if (wait) pass.wait(*wait);
  return wait ? Decision::Wait : Decision::Delete;
}

}  // namespace

void wait_for_finalizer(Pass& pass, const Node& node, const char* state) {
  const auto cause = node.finalizers.empty()
                         ? "a finalizer may hold it"
                         : "it is held by the finalizer " + printable(list_some(node.finalizers));
  pass.wait({node.name, wait_reasons::draining,
             fmt::format("node {} {}, but its Node is not gone; {}", node.name, state, cause)});
  pass.observe_again_by(pass.now() + 1s);
}

void delete_machine(Pass& pass, const ActionContext& context, const NodeAction& action) {
  // The first look spares a node that is uncordoned or locked by now; the second follows etcd's slow answers.
  if (action.step->node.role == Role::Control &&
      !(may_delete(pass, action) && leave_control_plane(pass, context, action)))
    return;
  const auto may_go = [&] { return may_delete(pass, action); };
  if (may_go()) destroy_machine(pass, context, action, may_go);
}

std::vector<NodeAction> delete_undrained(Pass& pass, const ActionContext& context,
                                         const std::vector<NodeAction>& actions, const Policy& policy,
                                         const std::function<void()>& before_api_goes) {
  Tasks tasks;
  std::vector<const NodeAction*> control_plane;
  std::vector<NodeAction> to_register;
  for (const auto& action : actions) {
    const auto decision = action.node == nullptr && action.machine != nullptr
                              ? decision_without_node(pass, context, action, policy)
                              : Decision::Delete;
    if (decision == Decision::RegisterAgain) to_register.push_back(action);
    if (decision != Decision::Delete) continue;
    if (action.machine == nullptr) {
      tasks.emplace_back([&] { delete_node(pass, context, action); });
    } else if (is_dismantling(action)) {
      control_plane.push_back(&action);
    } else {
      tasks.emplace_back([&] { delete_machine(pass, context, action); });
    }
  }
  pass.change(tasks);
  // A control node that is on record with no machine is the sign that the API has gone, so none may be left
  // from before.
  if (tasks.empty()) dismantle_control_plane(pass, context, control_plane, before_api_goes);
  return to_register;
}

}  // namespace repool::apply
