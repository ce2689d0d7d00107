#include "apply/nodes/in_place.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "apply/nodes/etcd_membership.hpp"
#include "apply/nodes/load_balancers.hpp"
#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

class InPlace {
 public:
  InPlace(Pass& pass, const ActionContext& context, const NodeAction& action, const DrainPolicy& policy,
          DrainMemory& memory)
      : pass_(pass),
        context_(context),
        action_(action),
        step_(*action.step),
        node_(*action.node),
        policy_(policy),
        round_(pass, context.seen().nodes, policy, memory, context.gates) {}

  void advance() {
    if (!maintenance_of(step_).any()) return put_back();
    if (maintenance_of(step_).upgrade && has_failed_before(pass_, context_, action_)) return;
    if (!node_.unschedulable || !diff::drain_started(node_) || !diff::is_in_maintenance(node_)) {
      if (maintenance_of(step_).upgrade) prepare_hosts();
      if (pass_.has_changed()) return;
      return pass_.change({[&] { round_.cordon(node_, diff::marked_in_maintenance, step_.reason); }});
    }
    if (const auto after = round_.with_baseline(node_); after != node_) return edit(after, "");

    if (!keeps_its_pods() && !is_drained()) return;
    // A new kubelet leaves its Services' rules in place.
    if (const auto wait =
            reboots() ? leave_load_balancers(pass_, node_, context_.seen().nodes, round_.workloads(), policy_)
                      : std::nullopt)
      return pass_.wait(*wait);
    pass_.change({[&] { work_on_host(); }});
  }

 private:
  void edit(const Node& after, const std::string& summary) { make_edits(pass_, {{&node_, after, summary}}); }

  // All that have an upgrade coming, so that what would fail on the last shows before the first is drained.
  void prepare_hosts() {
    const auto& seen = context_.seen();
    std::map<std::string_view, const Step*> steps;
    std::set<std::string_view> ready;
    for (const auto& node : seen.nodes) {
      if (node.readiness == Readiness::Ready && !is_locked(node)) ready.insert(node.name);
    }
    for (const auto& step : context_.plan.steps) {
      // Certificates wait for no other host, and an upgrade waits for none that is down.
      const bool counts =
          &step == &step_ || (ready.contains(step.node.name) && !maintenance_of(step_).renew_certificates);
      if (counts && maintenance_of(step).upgrade) steps[step.node.name] = &step;
    }
    Tasks tasks;
    for (const auto& machine : seen.machines) {
      const auto step = steps.find(machine.identity.name);
      const auto host = seen.hosts.states.find(machine.identity.name);
      if (step == steps.end() || host == seen.hosts.states.end() || !host->second.says(&HostState::set_up) ||
          host->second.busy)
        continue;
      tasks.emplace_back([this, &machine, version = version_of(*step->second)] {
        if (context_.hosts().kubeadm.prepare_upgrade(machine, version))
          pass_.did(fmt::format("prepared the upgrade of {}", machine.identity.name));
      });
    }
    pass_.change(tasks);
  }

  void announce(const char* reason, const std::string& what) const {
    pass_.note(what);
    pass_.tell(&node_, reason, what);
  }

  // The other nodes may have been cordoned since a pod entered its gate.
  bool keeps_its_pods() const { return skips_drain(step_) && !context_.gates.is_under_way_on(node_.name); }

  bool reboots() const { return !maintenance_of(step_).upgrade && !maintenance_of(step_).renew_certificates; }

  bool is_drained() {
    const DrainTarget target{.node = node_, .comes_back = true, .may_keep_pods = !reboots()};
    const auto drain = round_.evict_from({target}).at(node_.name);
    if (drain.has_only_jobs() && !diff::waits_for_jobs(node_) && !round_.has_left_any_down(node_))
      edit(diff::marked_waiting_for_jobs(node_), "");
    const bool leaves_pods = !drain.empty() && may_leave(drain);
    const auto wait = drain.empty() || leaves_pods ? round_.last_obstacle(target, leaves_pods)
                                                   : round_.wait_of(node_, drain);
    if (wait) pass_.wait(*wait);
    if (!wait && !leaves_pods) pass_.tell(&node_, event_reasons::drained, "drained node " + node_.name);
    if (leaves_pods) left_ = drain.stranded;
    return !wait;
  }

  // Pods that wait for a replica which can only come back here would wait for ever. They outlive a new
  // kubelet, but not a reboot; and the replica could as well be waiting for another node that is cordoned.
  bool may_leave(const NodeDrain& drain) const {
    const bool alone = std::ranges::none_of(context_.seen().nodes, [&](const Node& other) {
      return other.name != node_.name && other.unschedulable && diff::removal_has_begun(other);
    });
    return alone && !reboots() && drain.moving == 0 && drain.jobs.empty() &&
           drain.stranded.size() == drain.obstacles.size();
  }

  void work_on_host() {
    if (!may_take_down(pass_, context_, action_)) return;
    const auto fresh = pass_.read_unlocked(node_);
    if (!fresh || !fresh->unschedulable) return;
    if (keeps_its_pods()) {
      pass_.warn(fmt::format("node {} is not drained, since no other node can take its pods", node_.name));
    } else if (!left_.empty()) {
      pass_.warn(fmt::format("node {} keeps {}, since another replica can run nowhere else", node_.name,
                             list_some(left_)));
    }
    if (maintenance_of(step_).upgrade) {
      announce(event_reasons::upgrading, fmt::format("upgrading node {}: {}", node_.name, step_.reason));
      context_.hosts().kubeadm.upgrade(*action_.machine, version_of(step_));
      pass_.did(&node_, event_reasons::upgraded,
                fmt::format("upgraded node {} to {}", node_.name, to_string(version_of(step_))));
    } else if (maintenance_of(step_).renew_certificates) {
      context_.hosts().kubeadm.renew_certificates(*action_.machine);
      pass_.did(&node_, event_reasons::certificates_renewed,
                fmt::format("renewed the certificates of node {}", node_.name));
    } else {
      announce(event_reasons::rebooting, fmt::format("rebooting node {}", node_.name));
      context_.hosts().restarts.reboot(*action_.machine);
      pass_.did(fmt::format("rebooted node {}", node_.name));
    }
    // Without the stamp, a new kubelet that is slow to report would be upgraded twice.
    pass_.amend(node_.name, [&](const Node& node) { return stamped(node); });
  }

  Node stamped(const Node& node) const {
    return diff::marked_serviced(node, {version_of(step_), pass_.now()});
  }

  // The plan holds this until the node has been Ready for long enough since its stamp. If a pod
  // waits for the node, the plan lets the uncordon alone through earlier.
  void put_back() {
    const auto serviced = diff::last_service(node_);
    if (!serviced) return edit(stamped(node_), "");
    if (const auto after = diff::marked_reopened(node_); after != node_)
      return edit(after, fmt::format("uncordoned node {}", node_.name));
    if (const auto after = round_.with_lowered_baseline(node_); after != node_) return edit(after, "");
    if (const auto wait = context_.gates.wait_after(node_.name, [](const Pod&) { return false; }))
      return pass_.wait(*wait);
    std::set<std::string> later;
    for (const auto& step : context_.plan.steps) {
      if (&step != &step_ && (maintenance_of(step).any() || drains_node(step))) later.insert(step.node.name);
    }
    const Time deadline = serviced->at + policy_.timeout;
    const RecoveryTerms terms{
        .later = std::move(later), .timed_out = pass_.now() >= deadline, .is_back = true};
    if (const auto wait = round_.recovery_wait(node_, terms)) {
      if (!terms.timed_out) pass_.observe_again_by(deadline);
      return pass_.wait(*wait);
    }
    round_.pass_on_baseline(node_);
    edit(diff::without_marks(node_), fmt::format("node {} is back in service", node_.name));
  }

  Pass& pass_;
  const ActionContext& context_;
  const NodeAction& action_;
  const Step& step_;
  const Node& node_;
  const DrainPolicy& policy_;
  DrainRound round_;
  std::vector<std::string> left_;
};

}  // namespace

void maintain_in_place(Pass& pass, const ActionContext& context, const NodeAction& action,
                       const DrainPolicy& policy, DrainMemory& memory) {
  InPlace(pass, context, action, policy, memory).advance();
}

}  // namespace repool::apply
