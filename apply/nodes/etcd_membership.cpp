#include "apply/nodes/etcd_membership.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/etcd_quorum.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::apply {
namespace {

constexpr Duration backup_life = 10min;

class EtcdChange {
 public:
  EtcdChange(Pass& pass, const ActionContext& context, const NodeAction& action)
      : pass_(pass), context_(context), action_(action) {}

  bool concerns_etcd() const { return action_.step->node.role == Role::Control && context_.seen().etcd; }
  const EtcdMember* planned_member() const {
    return diff::member_of(context_.seen().etcd->members, action_.name());
  }

  // Measures, and asks `rule`. The plan accounted for every member, so it holds only for the same ones.
  template <typename Rule>
  bool is_allowed(Rule rule) {
    members_ = context_.etcd().members();
    if (!std::ranges::equal(members_, context_.seen().etcd->members, {}, &EtcdMember::id, &EtcdMember::id)) {
      pass_.observe_again();
      return false;
    }
    const auto wait = rule(members_, action_.name());
    if (wait) {
      pass_.wait(*wait);
      pass_.observe_again();
    }
    return !wait && pass_.may_go_on();
  }

  bool is_unlocked() {
    return action_.node == nullptr ? pass_.still_has_no_node(action_.name())
                                   : pass_.read_unlocked(*action_.node).has_value();
  }

  void back_up(const std::string& occasion, bool on_another) {
    const auto last = context_.backups.find(occasion);
    if (last != context_.backups.end() && pass_.now() < last->second + backup_life) return;
    const auto& name = on_another ? heir().name : action_.name();
    const auto& machines = context_.seen().machines;
    const auto keeper =
        std::ranges::find(machines, name, [](const Machine& machine) { return machine.identity.name; });
    if (keeper == machines.end()) throw Unavailable("the etcd member " + name + " has no machine to back up");
    context_.hosts().backups.back_up(*keeper, occasion);
    context_.backups[occasion] = pass_.now();
    pass_.did(fmt::format("took an etcd snapshot on {}: {}", name, occasion));
  }

  // After `prepare_removal`.
  void remove_member() {
    if (!is_allowed(diff::removal_quorum) || !is_unlocked()) return;
    if (diff::member_of(members_, action_.name())->leader) {
      const auto successor = heir();
      context_.etcd().move_leader(successor);
      pass_.did(fmt::format("moved etcd's leadership from {} to {}", action_.name(), successor.name));
      if (!is_allowed(diff::removal_quorum) || !is_unlocked()) return;
    }
    const auto& member = *diff::member_of(members_, action_.name());
    context_.etcd().remove_member(member);
    pass_.did(action_.node, event_reasons::etcd_member_removed,
              fmt::format("removed etcd member {:x} of {}", member.id, action_.name()));
  }

  // Whether its member may be removed. If that reports, etcd is backed up.
  bool prepare_removal() {
    if (!is_allowed(diff::removal_quorum)) return false;
    if (!diff::member_of(members_, action_.name())->learner)
      back_up("before-removing-" + action_.name(), true);
    return true;
  }

 private:
  // Another healthy voter; one that stays, if there is any.
  const EtcdMember& heir() const {
    const auto rank = [&](const EtcdMember& member) {
      const bool goes = std::ranges::any_of(context_.plan.steps, [&](const Step& step) {
        return step.action() == Action::RemoveNode && step.node.name == member.name;
      });
      return std::pair(member.name == action_.name() || !member.healthy, goes);
    };
    return *std::ranges::min_element(members_, {}, rank);
  }

  Pass& pass_;
  const ActionContext& context_;
  const NodeAction& action_;
  diff::Membership members_;
};

bool serves_api(const NodeAction& action) {
  const auto* host = action.host;
  return action.machine != nullptr && action.machine->running && host != nullptr &&
         host->says(&HostState::set_up) && !host->withdrawn;
}

// Its host has been worked on, and its Node still says what the kubelet before said.
bool has_yet_to_report(const Node& node, const HostSurvey& hosts) {
  const auto entry = hosts.states.find(node.name);
  if (entry == hosts.states.end() || !diff::is_in_maintenance(node) || node.readiness != Readiness::Ready)
    return false;
  const auto& host = entry->second;
  // An upgrade that has broken off restarts nothing more.
  return host.contact == Contact::Answers && host.api_server && (!host.upgrading || host.busy) &&
         (parse_version(node.kubelet_version) < host.api_server || node.boot_id != host.boot_id);
}

// The plan lets the others go past a locked control node, also one that was locked as it restarted.
bool others_are_back(Pass& pass, const ActionContext& context, const NodeAction& action) {
  const auto& nodes = context.seen().nodes;
  const auto other = std::ranges::find_if(nodes, [&](const Node& node) {
    return node.name != action.name() && has_yet_to_report(node, context.seen().hosts);
  });
  if (other == nodes.end()) return true;
  pass.wait({action.name(), wait_reasons::control_plane,
             fmt::format("control node {} waits until {} has reported after its restart", action.name(),
                         other->name)});
  return false;
}

}  // namespace

bool leave_control_plane(Pass& pass, const ActionContext& context, const NodeAction& action) {
  EtcdChange change(pass, context, action);
  if (!change.concerns_etcd()) return true;
  if (change.planned_member() == nullptr) {
    // A Node alone can go whatever etcd says.
    return action.machine == nullptr || change.is_allowed(diff::removal_quorum);
  }
  if (serves_api(action) && !others_are_back(pass, context, action)) return false;
  if (!change.prepare_removal()) return false;
  if (!serves_api(action)) {
    change.remove_member();
  } else if (change.is_allowed(diff::removal_quorum) && change.is_unlocked()) {
    // It talks only to its own member, so it would fail its clients once that is gone.
    context.hosts().mesh.withdraw(*action.machine);
    pass.did(fmt::format("took the API server of {} out of the proxies, and stopped it", action.name()));
  }
  return false;
}

bool may_take_down(Pass& pass, const ActionContext& context, const NodeAction& action) {
  EtcdChange change(pass, context, action);
  if (!change.concerns_etcd()) return true;
  if (!others_are_back(pass, context, action)) return false;
  const auto rule = [&](const diff::Membership& members, const std::string& node) {
    return diff::outage_quorum(members, node, may_stop_api(*action.step));
  };
  if (maintenance_of(*action.step).upgrade || etcd_upgrade_of(*action.step)) {
    if (!change.is_allowed(rule)) return false;
    const auto* own = change.planned_member();
    change.back_up("before-upgrading-" + action.name(), own == nullptr || !own->healthy);
  }
  return change.is_allowed(rule);
}

bool has_failed_before(Pass& pass, const ActionContext& context, const NodeAction& action) {
  for (const auto& [name, host] : context.seen().hosts.states) {
    if (!host.failed_change || host.failed_change->commit != context.commit) continue;
    pass.wait({action.name(), wait_reasons::change_failed,
               fmt::format("this commit took the control plane of {} down, so it is not tried again; "
                           "push a fix or a revert, or any commit to retry. {}",
                           name, host.failed_change->cause)});
    return true;
  }
  return false;
}

bool may_join(Pass& pass, const ActionContext& context, const NodeAction& action) {
  EtcdChange change(pass, context, action);
  // One that is set up only registers its Node again.
  if (!change.concerns_etcd() || (action.host != nullptr && action.host->set_up)) return true;
  if (change.planned_member() == nullptr) return change.is_allowed(diff::admission_quorum);
  if (change.prepare_removal()) change.remove_member();
  return false;
}

}  // namespace repool::apply
