#include "apply/drain/drain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/drain/surge.hpp"
#include "apply/drain/volumes.hpp"
#include "diff/data/data_markers.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/workloads/operator_budgets.hpp"

namespace repool::apply {
namespace {

constexpr Duration refusal_retry = 5s;
constexpr Duration admission_lifetime = 10s;
constexpr Duration scheduler_backoff = 3s;

void forget_departed(DrainMemory& memory, const Workloads& workloads, Time now) {
  std::set<std::string_view> present;
  for (const auto& pod : workloads.pods) {
    if (memory.evicted.contains(pod.uid) || memory.refused.contains(pod.uid)) present.insert(pod.uid);
  }
  std::erase_if(memory.evicted, [&](const std::string& uid) { return !present.contains(uid); });
  std::erase_if(memory.refused, [&](const auto& entry) { return !present.contains(entry.first); });
  std::erase_if(memory.admissions, [&](const auto& entry) { return entry.second.until <= now; });
  std::erase_if(memory.sizes, [&](const auto& entry) { return entry.second.until <= now; });
}

std::string unasked_obstacle(const Pod& pod) {
  return fmt::format("pod {} has a gate to pass", full_name(pod));
}

}  // namespace

DrainRound::DrainRound(Pass& pass, const std::vector<Node>& nodes, const DrainPolicy& policy,
                       DrainMemory& memory, GateRunner& gates)
    : pass_(pass),
      nodes_(nodes),
      policy_(policy),
      memory_(memory),
      gates_(gates),
      workloads_(pass.api().workloads()),
      replicas_(workloads_, nodes, memory, policy, pass.now()),
      backends_(diff::webhook_backends(workloads_)) {
  forget_departed(memory_, workloads_, pass.now());
}

Node DrainRound::with_baseline(const Node& node) const {
  std::vector<const Pod*> moving;
  for (const auto& pod : workloads_.pods) {
    if (pod.node == node.name && !stays_on_node(pod)) moving.push_back(&pod);
  }
  // An operator's pod that is made for this node comes back only if the node does.
  auto replicas = moving;
  std::erase_if(replicas, [&](const Pod* pod) {
    return !diff::is_in_maintenance(node) && pod->owner && diff::is_operators_kind(*pod->owner) &&
           diff::is_pinned(*pod, node);
  });
  Node after = node;
  const auto has_to_end = [&](const Pod* pod) {
    return awaited_until(*pod, {node}, policy_, pass_.now()).has_value();
  };
  if (std::ranges::none_of(moving, has_to_end)) after.metadata.annotations.erase(keys::waits_for_jobs);
  // A repair waits for no other node's workloads.
  const auto& moved =
      node.readiness == Readiness::Ready && !memory_.is_revert ? memory_.moved : std::vector<std::string>();
  return diff::with_data_marks(replicas_.with_baseline(std::move(after), replicas, moved), nodes_,
                               workloads_);
}

void DrainRound::pass_on_baseline(const Node& node) {
  for (const auto* group : replicas_.groups_drained_from(node)) {
    if (group->down() == 0) {
      note_moved(group->uid, memory_.moved);
    } else {
      std::erase(memory_.moved, group->uid);
    }
  }
}

// The scheduler may not try a Pending pod again for five minutes after the Node or the pod in its way has
// gone.
void DrainRound::requeue_pending(const DrainTarget& target) {
  const auto is_overlooked = [&](const Pod& pod) {
    return diff::is_pending_for_own_kind(pod) ||
           (!target.has_node && pod.unschedulable && !pod.needs.spread.empty());
  };
  Tasks tasks;
  for (const auto* group : replicas_.groups_drained_from(target.node)) {
    if (group->unschedulable == 0 || !is_overlooked(*group->unschedulable_pod)) continue;
    auto& due =
        memory_.requeue_at.try_emplace({target.node.name, group->uid}, pass_.now() + scheduler_backoff)
            .first->second;
    if (pass_.now() < due) {
      pass_.observe_again_by(due);
      continue;
    }
    due = Time::max();
    for (const auto& pod : workloads_.pods) {
      if (!pod.unschedulable || replicas_.group_of(pod) != group) continue;
      tasks.emplace_back([this, &pod] {
        if (pass_.api().evict_if_unready(pod).outcome == Eviction::Outcome::Accepted)
          pass_.did(
              fmt::format("evicted the Pending pod {}, for the scheduler to try again", full_name(pod)));
      });
    }
  }
  pass_.change(tasks);
}

void DrainRound::cordon(const Node& node, Node (*mark)(Node, Time), const std::string& reason) {
  const auto fresh = pass_.read_unlocked(node);
  if (!fresh || !pass_.update(*fresh, mark(with_baseline(*fresh), pass_.now()))) return;
  pass_.did(fresh->unschedulable ? nullptr : &node, event_reasons::cordoned,
            fmt::format("cordoned node {}: {}", node.name, reason));
  pass_.tell(&node, event_reasons::drain_started, fmt::format("draining node {}: {}", node.name, reason));
}

bool DrainRound::has_timed_out(const Node& node) {
  const Time deadline = *diff::drain_started(node) + policy_.timeout;
  if (pass_.now() >= deadline) return true;
  pass_.observe_again_by(deadline);
  return false;
}

Wait DrainRound::wait_of(const Node& node, const NodeDrain& drain) {
  return drain_wait(node.name, drain, has_timed_out(node) ? std::optional(policy_.timeout) : std::nullopt);
}

void DrainRound::note_first_pods(const DrainTarget& target) {
  const auto started = diff::drain_started(target.node);
  const auto [entry, is_new] = memory_.first_pods.try_emplace(target.node.name);
  if (!is_new && entry->second.drain_started == started) return;
  entry->second = {started};
  for (const auto& pod : workloads_.pods) {
    if (pod.node == target.node.name) entry->second.uids.insert(pod.uid);
  }
}

// A refusal frees a turn for another pod, which has to be asked about as well.
EvictionChoice DrainRound::choose_admitted(const std::vector<DrainTarget>& targets) {
  const Time now = pass_.now();
  while (true) {
    auto choice =
        choose_evictions(targets, {nodes_, workloads_, replicas_, backends_, memory_, policy_, gates_, now});
    auto chosen = choice.evict;
    chosen.insert(chosen.end(), choice.surge.begin(), choice.surge.end());
    for (const auto& gated : choice.gated) chosen.push_back(gated.pod);
    std::map<std::string, DrainMemory::Admission> answers;
    Tasks tasks;
    for (const auto* pod : chosen) {
      if (!pod->ready || !is_replica(*pod) || memory_.admissions.contains(pod->owner->uid)) continue;
      const auto [entry, is_new] = answers.try_emplace(pod->owner->uid);
      if (!is_new) continue;
      tasks.emplace_back([this, pod, &answer = entry->second] {
        answer.refusal = pass_.api().read_admission(*pod);
        answer.until = pass_.now() + (answer.refusal.empty() ? admission_lifetime : refusal_retry);
      });
    }
    if (!tasks.empty()) pass_.read_together(tasks);
    const bool all_admitted =
        std::ranges::all_of(answers, [](const auto& entry) { return entry.second.refusal.empty(); });
    memory_.admissions.merge(answers);
    if (all_admitted) return choice;
  }
}

std::map<std::string, NodeDrain> DrainRound::evict_from(const std::vector<DrainTarget>& targets) {
  for (const auto& target : targets) note_first_pods(target);
  auto choice = choose_admitted(targets);
  if (choice.changes_at) pass_.observe_again_by(*choice.changes_at);
  const auto target_of = [&](const Pod& pod) -> const DrainTarget& {
    return *std::ranges::find_if(targets,
                                 [&](const DrainTarget& target) { return target.node.name == pod.node; });
  };
  // Pods of one rank go together, and their replacements reach the scheduler before those of the next.
  std::vector<Tasks> stages(1);
  const Pod* last = nullptr;
  auto moving = choice.evict;
  moving.insert(moving.end(), choice.surge.begin(), choice.surge.end());
  if (!choice.surge.empty())
    std::ranges::stable_sort(moving, {}, [](const Pod* pod) { return eviction_rank(*pod); });
  const std::set<const Pod*> surging(choice.surge.begin(), choice.surge.end());
  for (const auto* pod : moving) {
    if (last != nullptr && placing_rank(last->needs) != placing_rank(pod->needs)) stages.emplace_back();
    last = pod;
    stages.back().emplace_back([&, pod] {
      if (!surging.contains(pod)) return evict(*pod, target_of(*pod), choice.nodes.at(pod->node));
      if (is_still_draining(target_of(*pod)))
        start_surge(pass_, *pod, *replicas_.group_of(*pod), memory_, mutex_);
    });
  }
  for (const auto* pod : choice.undo_surge)
    stages.back().emplace_back([&, pod] { undo_surge(pass_, *pod, memory_, mutex_); });
  // Each stays an obstacle until its task says otherwise, since a stop keeps tasks from running.
  for (const auto& gated : choice.gated) {
    auto& drain = choice.nodes.at(gated.pod->node);
    drain.obstacles.push_back(unasked_obstacle(*gated.pod));
    stages.back().emplace_back([&] { pass_gates(gated, target_of(*gated.pod), targets, drain); });
  }
  pass_.change_in_stages(stages);
  for (const auto& [pod, cause] : choice.surge_given_up) {
    if (memory_.evicted.contains(pod->uid))
      pass_.warn(
          fmt::format("pod {} was evicted with no Ready replacement, since {}", full_name(*pod), cause));
  }
  for (const auto& target : targets) {
    if (choice.nodes.at(target.node.name).empty()) requeue_pending(target);
  }
  return std::move(choice.nodes);
}

bool DrainRound::is_still_draining(const DrainTarget& target) {
  if (!target.has_node) return pass_.still_has_no_node(target.node.name);
  const auto fresh = pass_.read_unlocked(target.node);
  return fresh && fresh->unschedulable;
}

void DrainRound::pass_gates(const GatedPod& gated, const DrainTarget& target,
                            const std::vector<DrainTarget>& targets, NodeDrain& drain) {
  const Pod& pod = *gated.pod;
  auto obstacle =
      gates_.admit(pass_, pod, workloads_, !gated.obstacle, [&] { return is_still_draining(target); });
  if (!obstacle) obstacle = gated.obstacle;
  Pod current = pod;
  if (!obstacle) {
    // A gate may have taken minutes to answer, in which another replica can fail.
    const auto workloads = pass_.api().workloads();
    if (!could_still_go(pod, workloads, targets) || !gates_.confirm(pass_, pod, workloads)) return;
    // Asking may itself have changed the pod.
    current = *std::ranges::find(workloads.pods, pod.uid, &Pod::uid);
    if (!note_passed_gates(pod, target.node)) return;
  }
  std::unique_lock lock(mutex_);
  std::erase(drain.obstacles, unasked_obstacle(pod));
  if (obstacle) return drain.obstacles.push_back(fmt::format("pod {} {}", full_name(pod), *obstacle));
  ++drain.moving;
  lock.unlock();
  evict(current, target, drain);
}

// Once the pod is gone, nothing else shows that the node's data is guarded.
bool DrainRound::note_passed_gates(const Pod& pod, const Node& node) {
  const auto guarding = gates_.gates_guarding_data(pod);
  return guarding.empty() || pass_.amend(node.name, [&](Node fresh) {
    for (const auto& gate : guarding) fresh = diff::marked_gate_passed(std::move(fresh), gate);
    return fresh;
  });
}

bool DrainRound::could_still_go(const Pod& pod, const Workloads& workloads,
                                const std::vector<DrainTarget>& targets) {
  const std::lock_guard lock(mutex_);
  const Replicas replicas(workloads, nodes_, memory_, policy_, pass_.now());
  const auto choice =
      choose_evictions(targets, {nodes_, workloads, replicas, diff::webhook_backends(workloads), memory_,
                                 policy_, gates_, pass_.now()});
  const bool chosen = std::ranges::any_of(
      choice.gated, [&](const GatedPod& gated) { return gated.pod->uid == pod.uid && !gated.obstacle; });
  if (!chosen) pass_.observe_again_by(pass_.now() + 1s);
  return chosen;
}

void DrainRound::evict(const Pod& pod, const DrainTarget& target, NodeDrain& drain) {
  if (!memory_.volumes.prepare_eviction(pod) || !is_still_draining(target)) return;
  // Assumed before the call: if its reply is lost, the pod may be going although no view shows it yet.
  std::unique_lock lock(mutex_);
  const auto budgets = replicas_.budgets_of(pod);
  memory_.refused[pod.uid] = {"the server did not answer", "", pass_.now() + refusal_retry, true};
  lock.unlock();

  // A replica that is not Ready goes out of turn. Where no budget would, this notices that it has got Ready.
  const bool out_of_turn = !pod.ready && budgets.empty();
  // One that goes past its gates may do so only while it is down.
  const bool is_stuck = is_stuck_on(pod, target, policy_, pass_.now());
  auto answer = out_of_turn || is_stuck ? pass_.api().evict_if_unready(pod) : pass_.api().evict(pod);
  // A budget does not release an unready pod whose workload it wants to be healthy first, which only its
  // going can bring about.
  const bool deleted = answer.by_budget && is_stuck && pod.never_ready && is_still_draining(target) &&
                       pass_.may_go_on() && pass_.api().delete_if_unready(pod);
  if (deleted) answer = {};
  lock.lock();
  pass_.observe_again();
  if (answer.outcome == Eviction::Outcome::Refused) {
    const bool shedding = answer.retry_after > 0s;
    memory_.refused[pod.uid] = {answer.message,
                                budgets.empty() || shedding ? "" : budgets.front()->resource_version,
                                pass_.now() + (shedding ? answer.retry_after : refusal_retry), shedding};
    drain.must_not_be_abandoned |= shedding;
    --drain.moving;
    drain.obstacles.push_back(
        fmt::format("pod {} {}", full_name(pod),
                    refusal_obstacle(budgets.empty() ? nullptr : budgets.front(), answer.message)));
    return;
  }
  memory_.refused.erase(pod.uid);
  memory_.evicted.insert(pod.uid);
  if (answer.outcome == Eviction::Outcome::Gone) return;
  evicted_from_.insert(pod.node);
  // Its webhook has to be seen to answer again before the next pod goes.
  if (std::ranges::any_of(backends_, [&](const auto& backend) { return backend.first->uid == pod.uid; }))
    memory_.admissions.clear();
  // The pod may be gone before any view has shown it leaving.
  if (const auto* group = replicas_.group_of(pod))
    memory_.sizes[group->uid] = {group->size, pass_.now() + successor_delay};
  pass_.did(fmt::format("{} pod {} from node {}{}", deleted ? "deleted" : "evicted", full_name(pod), pod.node,
                        deleted ? ", where it has never been Ready" : ""));
}

std::optional<Wait> DrainRound::last_obstacle(const DrainTarget& target, bool abandon_pods,
                                              const LastCheck& last_check) {
  const auto& name = target.node.name;
  // Every event in the cluster brings a pass, and these lists are dear.
  if (const auto known = memory_.attached.find(name);
      known != memory_.attached.end() && pass_.now() < known->second.at) {
    pass_.observe_again_by(known->second.at);
    return known->second.wait;
  }
  const auto pods = pass_.api().read_pods_on(name);
  for (const auto& pod : pods) {
    if (!blocks_drain(pod, target, policy_, pass_.now())) continue;
    const bool was_seen = std::ranges::count(workloads_.pods, pod.uid, &Pod::uid) > 0;
    if (was_seen && (abandon_pods || has_returned(pod, target, memory_))) continue;
    pass_.observe_again_by(pass_.now() + 1s);
    return Wait{name, wait_reasons::draining,
                fmt::format("node {} is draining: pod {} is on it", name, full_name(pod))};
  }
  auto wait = attachment_wait(pass_.api(), name, pods, abandon_pods);
  if (!wait && last_check) wait = last_check(pods);
  if (!wait) return std::nullopt;
  memory_.attached[name] = {*wait, pass_.now() + 1s};
  pass_.observe_again_by(pass_.now() + 1s);
  return wait;
}

std::set<std::string> DrainRound::outgoing_nodes() const {
  std::set<std::string> outgoing;
  for (const auto& node : nodes_) {
    if (diff::is_marked_outgoing(node)) outgoing.insert(node.name);
  }
  return outgoing;
}

std::vector<Pod> DrainRound::pods_on(const std::string& node) const {
  std::vector<Pod> pods;
  std::ranges::copy_if(workloads_.pods, std::back_inserter(pods),
                       [&](const Pod& pod) { return pod.node == node; });
  return pods;
}

}  // namespace repool::apply
