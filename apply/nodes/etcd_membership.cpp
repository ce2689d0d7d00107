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
  EtcdChange(Pass& pass, const Plant& plant, const Job& job) : pass_(pass), plant_(plant), job_(job) {}

  bool concerns_etcd() const { return job_.step->node.role == Role::Control && plant_.seen().etcd; }
  const EtcdMember* planned_member() const {
    return diff::member_of(plant_.seen().etcd->members, job_.name());
  }

  // Measures, and asks `rule`. The plan accounted for every member, so it holds only for the same ones.
  template <typename Rule>
  bool is_allowed(Rule rule) {
    members_ = plant_.etcd().members();
    if (!std::ranges::equal(members_, plant_.seen().etcd->members, {}, &EtcdMember::id, &EtcdMember::id)) {
      pass_.look_again();
      return false;
    }
    const auto wait = rule(members_, job_.name());
    if (wait) {
      pass_.wait(*wait);
      pass_.look_again();
    }
    return !wait && pass_.may_go_on();
  }

  bool is_unlocked() {
    return job_.node == nullptr ? pass_.still_has_no_node(job_.name())
                                : pass_.read_unlocked(*job_.node).has_value();
  }

  void back_up(const std::string& occasion, bool on_another) {
    const auto last = plant_.backups.find(occasion);
    if (last != plant_.backups.end() && pass_.now() < last->second + backup_life) return;
    const auto& name = on_another ? heir().name : job_.name();
    const auto& machines = plant_.seen().machines;
    const auto keeper =
        std::ranges::find(machines, name, [](const Machine& machine) { return machine.identity.name; });
    if (keeper == machines.end()) throw Unavailable("the etcd member " + name + " has no machine to back up");
    plant_.hosts().back_up(*keeper, occasion);
    plant_.backups[occasion] = pass_.now();
    pass_.did(fmt::format("took an etcd snapshot on {}: {}", name, occasion));
  }

  // After `prepare_removal`.
  void remove_member() {
    if (!is_allowed(diff::removal_quorum) || !is_unlocked()) return;
    if (diff::member_of(members_, job_.name())->leader) {
      const auto successor = heir();
      plant_.etcd().move_leader(successor);
      pass_.did(fmt::format("moved etcd's leadership from {} to {}", job_.name(), successor.name));
      if (!is_allowed(diff::removal_quorum) || !is_unlocked()) return;
    }
    const auto& member = *diff::member_of(members_, job_.name());
    plant_.etcd().remove_member(member);
    pass_.did(job_.node, event_reasons::etcd_member_removed,
              fmt::format("removed etcd member {:x} of {}", member.id, job_.name()));
  }

  // Whether its member may be removed. If that votes, etcd is backed up.
  bool prepare_removal() {
    if (!is_allowed(diff::removal_quorum)) return false;
    if (!diff::member_of(members_, job_.name())->learner) back_up("before-removing-" + job_.name(), true);
    return true;
  }

 private:
  // Another healthy voter; one that stays, if there is any.
  const EtcdMember& heir() const {
    const auto rank = [&](const EtcdMember& member) {
      const bool goes = std::ranges::any_of(plant_.plan.steps, [&](const Step& step) {
        return step.action == Action::RemoveNode && step.node.name == member.name;
      });
      return std::pair(member.name == job_.name() || !member.healthy, goes);
    };
    return *std::ranges::min_element(members_, {}, rank);
  }

  Pass& pass_;
  const Plant& plant_;
  const Job& job_;
  diff::Membership members_;
};

bool serves_api(const Job& job) {
  const auto* host = job.host;
  return job.machine != nullptr && job.machine->running && host != nullptr &&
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
bool others_are_back(Pass& pass, const Plant& plant, const Job& job) {
  const auto& nodes = plant.seen().nodes;
  const auto other = std::ranges::find_if(nodes, [&](const Node& node) {
    return node.name != job.name() && has_yet_to_report(node, plant.seen().hosts);
  });
  if (other == nodes.end()) return true;
  pass.wait({job.name(), wait_reasons::control_plane,
             fmt::format("control node {} waits until {} has reported after its restart", job.name(),
                         other->name)});
  return false;
}

}  // namespace

bool leave_control_plane(Pass& pass, const Plant& plant, const Job& job) {
  EtcdChange change(pass, plant, job);
  if (!change.concerns_etcd()) return true;
  if (change.planned_member() == nullptr) {
    // A Node alone can go whatever etcd says.
    return job.machine == nullptr || change.is_allowed(diff::removal_quorum);
  }
  if (serves_api(job) && !others_are_back(pass, plant, job)) return false;
  if (!change.prepare_removal()) return false;
  if (!serves_api(job)) {
    change.remove_member();
  } else if (change.is_allowed(diff::removal_quorum) && change.is_unlocked()) {
    // It talks only to its own member, so it would fail its clients once that is gone.
    plant.hosts().withdraw(*job.machine);
    pass.did(fmt::format("took the API server of {} out of the proxies, and stopped it", job.name()));
  }
  return false;
}

bool may_take_down(Pass& pass, const Plant& plant, const Job& job) {
  EtcdChange change(pass, plant, job);
  if (!change.concerns_etcd()) return true;
  if (!others_are_back(pass, plant, job)) return false;
  const auto rule = [&](const diff::Membership& members, const std::string& node) {
    return diff::outage_quorum(members, node, job.step->may_stop_api);
  };
  if (job.step->service.upgrade) {
    if (!change.is_allowed(rule)) return false;
    const auto* own = change.planned_member();
    change.back_up("before-upgrading-" + job.name(), own == nullptr || !own->healthy);
  }
  return change.is_allowed(rule);
}

bool may_join(Pass& pass, const Plant& plant, const Job& job) {
  EtcdChange change(pass, plant, job);
  // One that is set up only registers its Node again.
  if (!change.concerns_etcd() || (job.host != nullptr && job.host->set_up)) return true;
  if (change.planned_member() == nullptr) return change.is_allowed(diff::admission_quorum);
  if (change.prepare_removal()) change.remove_member();
  return false;
}

}  // namespace repool::apply
