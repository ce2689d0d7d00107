#include "apply/nodes/drain_and_delete.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/nodes/data_check.hpp"
#include "apply/nodes/delete.hpp"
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
  Remover(Pass& pass, const Plant& plant, const Policy& policy, DrainMemory& memory)
      : pass_(pass),
        plant_(plant),
        policy_(policy),
        memory_(memory),
        round_(pass, plant.seen().nodes, policy.drain, memory, plant.gates) {}

  void advance(std::vector<Job> jobs) {
    for (auto& job : jobs) {
      if (outlasts_node(*job.step))
        job.node = &*std::ranges::find(memory_.deleted_nodes, job.name(), &Node::name);
    }
    std::vector<DrainTarget> targets;
    const bool stopped =
        std::ranges::any_of(jobs, [&](const Job& job) { return has_left_workload_down(job); });
    for (const auto& job : jobs) {
      const bool can_wait = job.step->removal == Removal::Drain && !job.step->superseded && !has_begun(job);
      if ((stopped && can_wait && !is_in_the_way(job)) || !prepare(job)) continue;
      draining_.insert(job.name());
      targets.push_back(target_of(job));
    }
    // A node that is about to drain may hold the highest ordinal, so evictions await the next pass.
    if (!tasks_.empty()) return pass_.change(tasks_);
    const auto drains = round_.evict_from(targets);
    for (const auto& job : jobs) {
      if (draining_.contains(job.name())) finish(job, drains.at(job.name()));
    }
    pass_.change(tasks_);
  }

 private:
  static DrainTarget target_of(const Job& job) {
    return {.node = *job.node,
            .powered_off = !job.machine->running,
            .superseded = job.step->superseded,
            .only_broken_pods = job.step->only_broken_pods,
            .has_node = !outlasts_node(*job.step)};
  }

  static bool has_begun(const Job& job) { return job.node->unschedulable && diff::drain_started(*job.node); }

  bool has_left_workload_down(const Job& job) {
    if (!has_begun(job)) return false;
    const auto wait = recovery_wait(job, round_.has_timed_out(*job.node));
    return wait && wait->reason == wait_reasons::workload_down;
  }

  std::optional<Wait> recovery_wait(const Job& job, bool timed_out) const {
    if ((timed_out && gives_up_at_timeout()) || (outlasts_node(*job.step) && has_successor(job)))
      return std::nullopt;
    return round_.recovery_wait(
        *job.node,
        {.later = round_.outgoing_nodes(),
         .is_deleted =
             [&](const std::string& name) { return name != job.name() && draining_.contains(name); },
         .timed_out = timed_out,
         .gives_up = !job.machine->running,
         .makes_room = is_being_repaired(job) || (!can_outlast_node(job) && is_in_the_way(job)),
         .may_stay_unscheduled = std::bind_front(&Remover::may_stay_unscheduled, this, job),
         .needs_lost_data =
             [&](const Pod& pod) { return !pod.claims.empty() && is_tied_to_lost_data(job, pod); },
         .is_revert = job.step->superseded});
  }

  static bool can_outlast_node(const Job& job) {
    return job.step->removal == Removal::Drain && job.machine->running;
  }
  bool is_in_the_way(const Job& job) const {
    return !outlasts_node(*job.step) && round_.is_in_the_way(*job.node);
  }

  // Outside a window the timeout pauses the drain, also if it has come since the plan was made.
  bool gives_up_at_timeout() const {
    return policy_.drain.on_timeout == OnDrainTimeout::DeleteNode && !plant_.plan.schedule.closed;
  }

  // This node could not take the pod back, or somebody has accepted that.
  bool may_stay_unscheduled(const Job& job, const Pod& pod, const ReplicaGroup& group) const {
    return !job.machine->running || host_returns(job) || is_tied_to_lost_data(job, pod) ||
           diff::is_pinned(pod, *job.node) ||
           diff::acceptance_of(policy_, risk_names::nowhere_to_go, {group.name, "Node " + job.name()}) !=
               Waiver::None;
  }

  // Whether the node is ready for evictions. If not, it has a task or a wait.
  bool prepare(const Job& job) {
    const Node& node = *job.node;
    if (outlasts_node(*job.step)) return true;
    if (!has_begun(job)) {
      tasks_.emplace_back(
          [this, &job] { round_.cordon(*job.node, diff::marked_draining, job.step->reason); });
    } else if (job.step->removal == Removal::Fence && job.machine->running) {
      if (!waits_for_unmanaged_pod(job)) tasks_.emplace_back([this, &job] { power_off(job); });
    } else if (auto after =
                   round_.with_baseline(job.machine->running ? node : diff::marked_out_of_service(node));
               after != node) {
      tasks_.emplace_back([this, &node, after] { pass_.update(node, after); });
    } else {
      return true;
    }
    return false;
  }

  // Only a machine that is off can be said to have let go of its volumes.
  void power_off(const Job& job) {
    const auto is_still_dead = [&] {
      const auto fresh = pass_.read_unlocked(*job.node);
      return fresh && fresh->readiness != Readiness::Ready;
    };
    if (!is_still_dead()) return;
    plant_.machines().power_off(*job.machine, pass_.only_while(is_still_dead));
    const bool is_host = is_host_hash(job.step->node.spec_hash);
    pass_.did(job.node, event_reasons::powered_off,
              fmt::format("{} {}", is_host ? "gave up the dead host of" : "powered off machine", job.name()));
  }

  bool waits_for_unmanaged_pod(const Job& job) {
    if (policy_.drain.allow_unmanaged_pods) return false;
    NodeDrain drain;
    for (const auto& pod : round_.pods_on(job.name())) {
      if (!pod.owner && !pod.terminates_at && !stays_on_node(pod))
        drain.obstacles.push_back(unmanaged_obstacle(pod));
    }
    if (!drain.empty()) pass_.wait(drain_wait(job.name(), drain, std::nullopt));
    return !drain.empty();
  }

  void finish(const Job& job, const NodeDrain& drain) {
    const bool timed_out = round_.has_timed_out(*job.node);
    const bool gives_up = timed_out && gives_up_at_timeout();
    if (gives_up && round_.evicted_from(job.name()) && !outlasts_node(*job.step)) {
      // It is moving after all: the time went by while no run was at work.
      edit(job, diff::marked_draining(*job.node, pass_.now()));
    }
    const bool stuck = has_seen_it_stuck(job, drain);
    const bool abandon = gives_up && stuck;
    if (drain.empty() && can_outlast_node(job) && (!drain.returned.empty() || is_in_the_way(job)))
      return delete_node_first(job, drain);
    auto recovery = recovery_wait(job, timed_out);
    // It is the cause of whatever else the node waits for.
    if (recovery && recovery->reason == wait_reasons::workload_down) {
      if (!drain.empty()) recovery->message += "; " + round_.wait_of(*job.node, drain).message;
      return pass_.wait(*recovery);
    }
    if (drain.has_only_jobs() && !recovery && !gate_wait(job) && !diff::waits_for_jobs(*job.node))
      edit(job, diff::marked_waiting_for_jobs(*job.node));
    if (!drain.empty() && !abandon) return pass_.wait(round_.wait_of(*job.node, drain));
    if (auto wait = gate_wait(job)) return pass_.wait(*wait);
    if (recovery) return pass_.wait(*recovery);
    if (auto wait = last_obstacle(job, abandon)) return pass_.wait(*wait);
    remove(job, abandon ? std::optional(round_.wait_of(*job.node, drain)) : std::nullopt);
  }

  // `abandoned` is what its drain still waited for.
  void remove(const Job& job, const std::optional<Wait>& abandoned) {
    if (job.step->removal != Removal::Fence) round_.pass_on_baseline(*job.node);
    Job last = job;
    if (outlasts_node(*job.step)) last.node = nullptr;
    pass_.tell(last.node, abandoned ? event_reasons::drain_abandoned : event_reasons::drained,
               abandoned ? abandoned->message : fmt::format("drained node {}", job.name()));
    tasks_.emplace_back([this, last] { delete_machine(pass_, plant_, last); });
  }

  void edit(const Job& job, Node after) {
    tasks_.emplace_back([this, &job, after = std::move(after)] { pass_.update(*job.node, after); });
  }

  std::optional<Wait> last_obstacle(const Job& job, bool abandon) {
    return round_.last_obstacle(target_of(job), abandon, [&](const std::vector<Pod>& pods) {
      return check_local_data(pass_.api(), plant_.hosts_to_read(), plant_.seen().nodes, job, policy_, pods);
    });
  }

  // The mark brings its baseline into the status, which is stored before the next pass acts.
  void delete_node_first(const Job& job, const NodeDrain& drain) {
    if (auto wait = last_obstacle(job, false)) return pass_.wait(*wait);
    if (job.step->drain_marks.empty()) return edit(job, diff::marked_delete_first(*job.node));
    const auto cause = drain.returned.empty()
                           ? "it counts in the topology spread of a Pending replica"
                           : list_some(drain.returned) + " tolerates its cordon, and comes back to it";
    tasks_.emplace_back([this, &job, cause] {
      const auto fresh = pass_.read_unlocked(*job.node);
      if (!fresh || diff::drain_marks(*fresh) != job.step->drain_marks)
        return pass_.look_again_by(pass_.now() + 1s);
      if (!pass_.api().delete_node(*fresh)) return wait_for_finalizer(pass_, *fresh, "is empty");
      pass_.did(job.node, event_reasons::removed,
                fmt::format("deleted Node {} before its machine, since {}", job.name(), cause));
    });
  }

  // Its successor takes its name, so cannot come first, and may be the only place where its replicas fit.
  bool is_being_repaired(const Job& job) const { return !job.machine->running && has_successor(job); }

  bool has_successor(const Job& job) const {
    return std::ranges::any_of(plant_.plan.steps, [&](const Step& step) {
      return step.action == Action::CreateNode && step.node.name == job.name();
    });
  }

  // What is on its disk may be the last good copy, until the workload has settled.
  std::optional<Wait> gate_wait(const Job& job) const {
    if (!job.machine->running) return std::nullopt;
    return plant_.gates.wait_after(job.name(), [&](const Pod& replacement) {
      return host_returns(job) || is_tied_to_lost_data(job, replacement);
    });
  }

  bool host_returns(const Job& job) const {
    const auto& hash = job.step->node.spec_hash;
    return is_host_hash(hash) && std::ranges::any_of(plant_.plan.steps, [&](const Step& step) {
             return step.action == Action::CreateNode && step.node.spec_hash == hash;
           });
  }

  // The plan has let the removal through, so the loss of that data is accepted or guarded.
  bool is_tied_to_lost_data(const Job& job, const Pod& pod) const {
    const auto& contents = plant_.seen().contents;
    if (!contents) return false;
    const diff::NodesByLabel nodes(plant_.seen().nodes);
    const auto is_its_volume = [&](const PersistentVolume& volume) {
      const auto is_its_claim = [&](const std::string& claim) {
        return volume.claim == pod.ns + "/" + claim;
      };
      return std::ranges::any_of(pod.claims, is_its_claim) && diff::lives_only_on(volume, *job.node, nodes);
    };
    return std::ranges::any_of(contents->fixtures.volumes, is_its_volume) ||
           (!diff::data_paths(pod).empty() &&
            nodes.admits_only(diff::affinity_of(pod.needs.node_selector, pod.needs.node_affinity),
                              *job.node));
  }

  // The drain's clock also runs between runs, so one refusal after a long break proves nothing.
  bool has_seen_it_stuck(const Job& job, const NodeDrain& drain) {
    if (drain.empty() || drain.must_not_be_abandoned || drain.moving > 0) {
      memory_.stuck_since.erase(job.name());
      return false;
    }
    const Time since = memory_.stuck_since.try_emplace(job.name(), pass_.now()).first->second;
    const Time proven_at = since + std::min<Duration>(policy_.drain.timeout, 1min);
    if (pass_.now() < proven_at) pass_.look_again_by(proven_at);
    return pass_.now() >= proven_at;
  }

  Pass& pass_;
  const Plant& plant_;
  const Policy& policy_;
  DrainMemory& memory_;
  DrainRound round_;
  std::set<std::string> draining_;
  Tasks tasks_;
};

}  // namespace

void drain_and_remove(Pass& pass, const Plant& plant, const std::vector<Job>& jobs, const Policy& policy,
                      DrainMemory& memory) {
  if (!jobs.empty()) Remover(pass, plant, policy, memory).advance(jobs);
}

}  // namespace repool::apply
