#include "apply/nodes/drain_and_delete.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/nodes/data_check.hpp"
#include "apply/nodes/delete.hpp"
#include "apply/nodes/image_pulls.hpp"
#include "apply/nodes/load_balancers.hpp"
#include "diff/data/host_paths.hpp"
#include "diff/data/volume_nodes.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

class Remover {
 public:
  Remover(Pass& pass, const ActionContext& context, const Policy& policy, DrainMemory& memory)
      : pass_(pass),
        context_(context),
        policy_(policy),
        memory_(memory),
        round_(pass, context.seen().nodes, policy.drain, memory, context.gates) {}

  void advance(std::vector<NodeAction> actions) {
    for (auto& action : actions) {
      if (outlasts_node(*action.step))
        action.node = &*std::ranges::find(memory_.deleted_nodes, action.name(), &Node::name);
    }
    std::vector<DrainTarget> targets;
    const bool stopped = std::ranges::any_of(
        actions, [&](const NodeAction& action) { return has_left_workload_down(action); });
    for (const auto& action : actions) {
      const bool can_wait =
          action.remove().removal == Removal::Drain && !action.remove().superseded && !has_begun(action);
      if ((stopped && can_wait && !is_in_the_way(action)) || !prepare(action)) continue;
      draining_.insert(action.name());
      targets.push_back(target_of(action));
    }
    // A node that is about to drain may hold the highest ordinal, so evictions await the next pass.
    if (!tasks_.empty()) return pass_.change(tasks_);
    const auto drains = round_.evict_from(targets);
    for (const auto& action : actions) {
      if (draining_.contains(action.name())) finish(action, drains.at(action.name()));
    }
    pass_.change(tasks_);
  }

 private:
  DrainTarget target_of(const NodeAction& action) const {
    return {.node = *action.node,
            .powered_off = !action.machine->running,
            .superseded = action.remove().superseded,
            .only_broken_pods = action.remove().only_broken_pods,
            .has_node = !outlasts_node(*action.step),
            .may_go_down = std::bind_front(&Remover::may_stay_unscheduled, this, action)};
  }

  static bool has_begun(const NodeAction& action) {
    return action.node->unschedulable && diff::drain_started(*action.node);
  }

  bool has_left_workload_down(const NodeAction& action) {
    if (!has_begun(action)) return false;
    const auto wait = recovery_wait(action, round_.has_timed_out(*action.node));
    return wait && is_workload_failure(*wait);
  }

  std::optional<Wait> recovery_wait(const NodeAction& action, bool timed_out) const {
    if (memory_.volumes.switching.contains(action.name())) return memory_.volumes.nodes.at(action.name());
    if ((timed_out && gives_up_at_timeout()) || (outlasts_node(*action.step) && has_successor(action)))
      return std::nullopt;
    return round_.recovery_wait(
        *action.node,
        {.later = round_.outgoing_nodes(),
         .is_deleted =
             [&](const std::string& name) { return name != action.name() && draining_.contains(name); },
         .timed_out = timed_out,
         .gives_up = !action.machine->running,
         .makes_room = is_being_repaired(action) || (!can_outlast_node(action) && is_in_the_way(action)),
         .may_stay_unscheduled = std::bind_front(&Remover::may_stay_unscheduled, this, action),
         .needs_lost_data =
             [&](const Pod& pod) { return !pod.claims.empty() && is_tied_to_lost_data(action, pod); },
         .is_revert = action.remove().superseded});
  }

  static bool can_outlast_node(const NodeAction& action) {
    return action.remove().removal == Removal::Drain && action.machine->running;
  }
  bool is_in_the_way(const NodeAction& action) const {
    return !outlasts_node(*action.step) && round_.is_in_the_way(*action.node);
  }

  // Outside a window the timeout pauses the drain, also if it has come since the plan was made.
  bool gives_up_at_timeout() const {
    return policy_.drain.on_timeout == OnDrainTimeout::DeleteNode && !context_.plan.schedule.closed;
  }

  // This node could not take the pod back, or somebody has accepted that.
  bool may_stay_unscheduled(const NodeAction& action, const Pod& pod, const ReplicaGroup& group) const {
    return !action.machine->running || host_returns(action) || is_tied_to_lost_data(action, pod) ||
           diff::is_pinned(pod, *action.node) ||
           diff::acceptance_of(policy_, risk_name("NowhereToGo"), {group.name, "Node " + action.name()}) !=
               Waiver::None;
  }

  // Whether the node is ready for evictions. If not, it has a task or a wait.
  bool prepare(const NodeAction& action) {
    const Node& node = *action.node;
    if (outlasts_node(*action.step)) return true;
    if (!has_begun(action)) {
      if (waits_for_images(action)) return false;
      tasks_.emplace_back(
          [this, &action] { round_.cordon(*action.node, diff::marked_draining, action.step->reason); });
    } else if (action.remove().removal == Removal::Fence && action.machine->running) {
      if (!waits_for_unmanaged_pod(action)) tasks_.emplace_back([this, &action] { power_off(action); });
    } else if (auto after =
                   round_.with_baseline(action.machine->running ? node : diff::marked_out_of_service(node));
               after != node) {
      tasks_.emplace_back([this, &node, after] { pass_.update(node, after); });
    } else {
      return true;
    }
    return false;
  }

  bool waits_for_images(const NodeAction& action) {
    if (!memory_.runs_containers || !can_outlast_node(action) || action.remove().superseded) return false;
    const auto wait =
        pull_images_for(pass_, round_, *action.node, context_.seen().nodes, policy_, memory_, tasks_);
    if (wait) pass_.wait(*wait);
    return wait.has_value();
  }

  // Only a machine that is off can be said to have let go of its volumes.
  void power_off(const NodeAction& action) {
    const auto is_still_dead = [&] {
      const auto fresh = pass_.read_unlocked(*action.node);
      return fresh && fresh->readiness != Readiness::Ready;
    };
    if (!is_still_dead()) return;
    context_.machines().power_off(*action.machine, pass_.only_while(is_still_dead));
    const bool is_host = is_on_static_host(action.step->node);
    pass_.did(
        action.node, event_reasons::powered_off,
        fmt::format("{} {}", is_host ? "gave up the dead host of" : "powered off machine", action.name()));
  }

  bool waits_for_unmanaged_pod(const NodeAction& action) {
    if (policy_.drain.allow_unmanaged_pods) return false;
    NodeDrain drain;
    for (const auto& pod : round_.pods_on(action.name())) {
      if (!pod.owner && !pod.terminates_at && !stays_on_node(pod))
        drain.obstacles.push_back(unmanaged_obstacle(pod));
    }
    if (!drain.empty()) pass_.wait(drain_wait(action.name(), drain, std::nullopt));
    return !drain.empty();
  }

  void finish(const NodeAction& action, const NodeDrain& drain) {
    const bool timed_out = round_.has_timed_out(*action.node);
    const bool gives_up = timed_out && gives_up_at_timeout();
    if (gives_up && round_.evicted_from(action.name()) && !outlasts_node(*action.step)) {
      // It is moving after all: the time went by while no run was at work.
      edit(action, diff::marked_draining(*action.node, pass_.now()));
    }
    const bool stuck = has_seen_it_stuck(action, drain);
    const bool abandon = gives_up && stuck;
    if (drain.empty() && can_outlast_node(action) && (!drain.returned.empty() || is_in_the_way(action)))
      return delete_node_first(action, drain);
    auto recovery = recovery_wait(action, timed_out);
    // It is the cause of whatever else the node waits for.
    if (recovery && is_workload_failure(*recovery)) {
      if (!drain.empty()) recovery->message += "; " + round_.wait_of(*action.node, drain).message;
      return pass_.wait(*recovery);
    }
    if (drain.has_only_jobs() && !recovery && !gate_wait(action) && !diff::waits_for_jobs(*action.node))
      edit(action, diff::marked_waiting_for_jobs(*action.node));
    if (!drain.empty() && !abandon) return pass_.wait(round_.wait_of(*action.node, drain));
    if (auto wait = gate_wait(action)) return pass_.wait(*wait);
    if (recovery) return pass_.wait(*recovery);
    if (auto wait = last_obstacle(action, abandon)) return pass_.wait(*wait);
    if (auto wait = load_balancer_wait(action)) return pass_.wait(*wait);
    remove(action, abandon ? std::optional(round_.wait_of(*action.node, drain)) : std::nullopt);
  }

  std::optional<Wait> load_balancer_wait(const NodeAction& action) {
    if (!action.machine->running || outlasts_node(*action.step)) return std::nullopt;
    return leave_load_balancers(pass_, *action.node, context_.seen().nodes, round_.workloads(),
                                policy_.drain);
  }

  // `abandoned` is what its drain still waited for.
  void remove(const NodeAction& action, const std::optional<Wait>& abandoned) {
    if (action.remove().removal != Removal::Fence) round_.pass_on_baseline(*action.node);
    NodeAction last = action;
    if (outlasts_node(*action.step)) last.node = nullptr;
    pass_.tell(last.node, abandoned ? event_reasons::drain_abandoned : event_reasons::drained,
               abandoned ? abandoned->message : fmt::format("drained node {}", action.name()));
    tasks_.emplace_back([this, last] { delete_machine(pass_, context_, last); });
  }

  void edit(const NodeAction& action, Node after) {
    tasks_.emplace_back([this, &action, after = std::move(after)] { pass_.update(*action.node, after); });
  }

  // The old files of a volume that has moved keep the machine, but not its Node.
  std::optional<Wait> last_obstacle(const NodeAction& action, bool abandon, bool only_node = false) {
    const bool keeps_old_files = only_node && memory_.volumes.vacated.contains(action.name());
    if (memory_.volumes.nodes.contains(action.name()) && !keeps_old_files)
      return memory_.volumes.nodes.at(action.name());
    return round_.last_obstacle(target_of(action), abandon, [&](const std::vector<Pod>& pods) {
      return check_local_data(pass_.api(), context_.inspector(), context_.seen().nodes, action, policy_, pods,
                              keeps_old_files);
    });
  }

  // The mark brings its baseline into the status, which is stored before the next pass acts.
  void delete_node_first(const NodeAction& action, const NodeDrain& drain) {
    if (auto wait = last_obstacle(action, false, true)) return pass_.wait(*wait);
    if (action.remove().drain_marks.empty()) return edit(action, diff::marked_delete_first(*action.node));
    const auto cause = drain.returned.empty()
                           ? "it counts in the topology spread of a Pending replica"
                           : list_some(drain.returned) + " tolerates its cordon, and comes back to it";
    tasks_.emplace_back([this, &action, cause] {
      const auto fresh = pass_.read_unlocked(*action.node);
      if (!fresh || diff::drain_marks(*fresh) != action.remove().drain_marks)
        return pass_.observe_again_by(pass_.now() + 1s);
      if (!pass_.api().delete_node(*fresh)) return wait_for_finalizer(pass_, *fresh, "is empty");
      pass_.did(action.node, event_reasons::removed,
                fmt::format("deleted Node {} before its machine, since {}", action.name(), cause));
    });
  }

  // Its successor takes its name, so cannot come first, and may be the only place where its replicas fit.
  bool is_being_repaired(const NodeAction& action) const {
    return !action.machine->running && has_successor(action);
  }

  bool has_successor(const NodeAction& action) const {
    return std::ranges::any_of(context_.plan.steps, [&](const Step& step) {
      return step.action() == Action::CreateNode && step.node.name == action.name();
    });
  }

  // What is on its disk may be the last good copy, until the workload has settled.
  std::optional<Wait> gate_wait(const NodeAction& action) const {
    if (!action.machine->running) return std::nullopt;
    return context_.gates.wait_after(action.name(), [&](const Pod& replacement) {
      if (!replacement.unschedulable) return host_returns(action) && is_broken_by_reverted_pool(replacement);
      return host_returns(action) || is_tied_to_lost_data(action, replacement);
    });
  }

  bool is_broken_by_reverted_pool(const Pod& pod) const {
    return is_broken(pod, policy_.drain.broken_after, pass_.now()) &&
           std::ranges::any_of(context_.plan.steps, [&](const Step& step) {
             return step.node.name == pod.node && is_superseded(step);
           });
  }

  bool host_returns(const NodeAction& action) const {
    const auto& hash = action.step->node.spec_hash;
    return is_host_hash(hash) && std::ranges::any_of(context_.plan.steps, [&](const Step& step) {
             return step.action() == Action::CreateNode && step.node.spec_hash == hash;
           });
  }

  // The plan has let the removal through, so the loss of that data is accepted or guarded.
  bool is_tied_to_lost_data(const NodeAction& action, const Pod& pod) const {
    const auto& contents = context_.seen().contents;
    if (!contents) return false;
    const diff::NodesByLabel nodes(context_.seen().nodes);
    const auto is_its_volume = [&](const PersistentVolume& volume) {
      const auto is_its_claim = [&](const std::string& claim) {
        return volume.claim == pod.ns + "/" + claim;
      };
      return std::ranges::any_of(pod.claims, is_its_claim) &&
             diff::lives_only_on(volume, *action.node, nodes);
    };
    return std::ranges::any_of(contents->cluster_objects.volumes, is_its_volume) ||
           (!diff::data_paths(pod).empty() &&
            nodes.admits_only(diff::affinity_of(pod.needs.node_selector, pod.needs.node_affinity),
                              *action.node));
  }

  // The drain's clock also runs between runs, so one refusal after a long break proves nothing.
  bool has_seen_it_stuck(const NodeAction& action, const NodeDrain& drain) {
    if (drain.empty() || drain.must_not_be_abandoned || drain.moving > 0) {
      memory_.stuck_since.erase(action.name());
      return false;
    }
    const Time since = memory_.stuck_since.try_emplace(action.name(), pass_.now()).first->second;
    const Time proven_at = since + std::min<Duration>(policy_.drain.timeout, 1min);
    if (pass_.now() < proven_at) pass_.observe_again_by(proven_at);
    return pass_.now() >= proven_at;
  }

  Pass& pass_;
  const ActionContext& context_;
  const Policy& policy_;
  DrainMemory& memory_;
  DrainRound round_;
  std::set<std::string> draining_;
  Tasks tasks_;
};

}  // namespace

void drain_and_remove(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions,
                      const Policy& policy, DrainMemory& memory) {
  if (!actions.empty()) Remover(pass, context, policy, memory).advance(actions);
}

}  // namespace repool::apply
