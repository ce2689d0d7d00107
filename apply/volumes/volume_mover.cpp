#include "apply/volumes/volume_mover.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::apply {
namespace {

constexpr Duration survey_lifetime = 5s;

bool has_volume(const VolumeMove& move, const PersistentVolume* volume) {
  return std::ranges::count(move.volumes, volume->name, &MovedVolume::name) > 0;
}

bool shares_volume(const VolumeMove& move, const diff::VolumeGroup& group) {
  return std::ranges::any_of(group.volumes, std::bind_front(has_volume, std::cref(move)));
}

bool is_switching(const VolumeMove& move) {
  return move.stage == MoveStage::LastCopy || move.stage == MoveStage::Verified;
}

// Whether its target has files that no PersistentVolume shows yet.
bool is_writing(const VolumeMove& move) {
  return move.action == VolumeAction::Move && move.stage != MoveStage::Starting &&
         move.stage != MoveStage::Failed;
}

// Why a move whose pods still run cannot go on: empty if the policy or the pods have changed, and nothing if
// it can. A pod that is being replaced splits its group for a moment.
std::optional<std::string> reason_to_cancel(const VolumeMove& move,
                                            const std::vector<diff::VolumeGroup>& groups,
                                            const diff::TargetQuery& query, const Node* target) {
  if (target != nullptr && has_path_of(query.cluster.volumes, *target, move)) return path_taken;
  std::size_t found = 0;
  for (const auto& group : groups) {
    if (!shares_volume(move, group)) continue;
    if (group.rule->action != move.action ||
        !std::ranges::all_of(group.volumes, std::bind_front(has_volume, std::cref(move))))
      return "";
    if (target != nullptr && !diff::fits_on(query, group, *target))
      return "its pods no longer fit on that node";
    found += group.volumes.size();
  }
  return found == move.volumes.size() ? std::nullopt : std::optional<std::string>("");
}

MoveEnd end_at(const MoveView& view, const std::string& node) {
  const auto machine =
      std::ranges::find_if(view.seen.machines, [&](const Machine& one) { return one.identity.name == node; });
  return {node, machine == view.seen.machines.end() ? "" : machine->id};
}

}  // namespace

void VolumeMover::observe(Cluster& api, const ClusterPlan& plan, const ClusterObservation& seen) {
  if (must_read_ || !moves_.empty()) {
    auto moves = api.local_volumes().read_moves();
    if (moves != moves_) volumes_expire_ = {};
    moves_ = std::move(moves);
  }
  must_read_ = false;
  std::erase_if(memories_, [&](const auto& entry) {
    return std::ranges::count(moves_, entry.first, &VolumeMove::name) == 0;
  });
  leaving_.clear();
  paused_.clear();
  for (const auto& step : plan.steps) {
    if (step.action() == Action::RemoveNode) leaving_.insert(step.node.name);
  }
  std::erase_if(unbegun_, [&](const Wait& wait) { return !leaving_.contains(wait.node); });
  if (moves_.empty()) return;
  workloads_ = api.workloads();
  for (const auto& move : moves_) {
    if (is_paused(move, {seen, workloads_, leaving_}, plan)) paused_.insert(move.name);
  }
}

// A lock or a closed window stops all but what gives a pod its volume back.
bool VolumeMover::is_paused(const VolumeMove& move, const MoveView& view, const ClusterPlan& plan) const {
  if (move.stage == MoveStage::Starting) {
    const auto* node = view.node(move.source.node);
    return plan.schedule.suspended || (node != nullptr && is_locked(*node));
  }
  if (move.action == VolumeAction::Recreate) return false;
  const bool is_held = std::ranges::any_of(plan.steps, [&](const Step& step) {
    return step.action() == Action::RemoveNode && step.node.name == move.source.node && step.hold;
  });
  const auto pods = view.pods_of(move);
  const bool is_down =
      std::ranges::any_of(pods, [](const Pod* pod) { return pod->node.empty() || pod->terminates_at; }) ||
      (pods.empty() && move.awaits_pod);
  return is_held && !is_down && !leaving_.contains(move.target.node) &&
         (move.stage == MoveStage::Preparing || move.stage == MoveStage::Failed);
}

bool VolumeMover::has_work() const {
  return std::ranges::any_of(moves_, [&](const VolumeMove& move) { return !paused_.contains(move.name); });
}

bool VolumeMover::has_pod_down(const std::set<std::string>& evicted) const {
  return std::ranges::any_of(moves_, [&](const VolumeMove& move) {
    if (move.stage != MoveStage::Preparing) return is_switching(move);
    return std::ranges::any_of(workloads_.pods, [&](const Pod& pod) {
      const auto is_used = [&](const MovedVolume& volume) { return diff::uses_claim(pod, volume.claim); };
      return (pod.node.empty() || pod.terminates_at || evicted.contains(pod.uid)) &&
             std::ranges::any_of(move.volumes, is_used);
    });
  });
}

VolumeHolds VolumeMover::advance(Pass& pass, const ActionContext& context,
                                 const std::vector<NodeAction>& drains) {
  VolumeHolds holds;
  unbegun_.clear();
  if (moves_.empty() && (policy_.local_volumes.empty() || drains.empty())) return holds;
  workloads_ = pass.api().workloads();
  const MoveView view{context.seen(), workloads_, leaving_};
  const std::vector<Controller> no_jobs;
  const diff::ClusterData cluster{view.seen.nodes, workloads_, volumes_, no_jobs};
  const diff::TargetQuery query{cluster, policy_, leaving_, moves_, pass.now()};
  groups_ = find_groups(pass, cluster, drains);
  take_on(pass, context, view, query, groups_);
  for (const auto& [name, groups] : groups_) {
    for (const auto& group : groups) {
      if (const auto awaited = begin(pass, view, query, *view.node(name), group); !awaited.empty()) {
        unbegun_.push_back(
            {name, wait_reasons::volume_moving,
             fmt::format("claim {} on node {} waits {}", group.volumes.front()->claim, name, awaited)});
        holds.nodes.emplace(name, unbegun_.back());
        if (!pass.has_changed() && std::ranges::any_of(group.pods, is_stranded))
          pass.change({[&, node = view.node(name)] { return_pods(pass, group.pods, node); }});
      }
      hold_pods(*view.node(name), group, holds);
    }
  }
  for (const auto& action : drains) {
    if (action.remove().removal == Removal::Drain || outlasts_node(*action.step))
      hold_machine(action.name(), holds);
  }
  holds.prepare_eviction = [this, &pass, view](const Pod& pod) { return note_eviction(pass, view, pod); };
  return holds;
}

VolumeMover::Groups VolumeMover::find_groups(Pass& pass, const diff::ClusterData& cluster,
                                             const std::vector<NodeAction>& drains) {
  Groups groups;
  for (const auto& action : drains) {
    if (action.remove().removal != Removal::Drain || action.node == nullptr) continue;
    if (pass.now() >= volumes_expire_) {
      volumes_ = pass.api().read_persistent_volumes();
      volumes_expire_ = pass.now() + survey_lifetime;
    }
    auto& own = groups[action.name()] = diff::volume_groups(cluster, policy_, *action.node);
    std::erase_if(own, [](const diff::VolumeGroup& group) { return !group.obstacle.empty(); });
  }
  return groups;
}

void VolumeMover::take_on(Pass& pass, const ActionContext& context, const MoveView& view,
                          const diff::TargetQuery& query, const Groups& groups) {
  Tasks tasks;
  std::set<std::string> ended;
  const auto before = moves_;
  for (auto& move : moves_) {
    auto& memory = memories_[move.name];
    if (paused_.contains(move.name)) {
      memory.has_caught_up = false;
      continue;
    }
    std::optional<std::string> reason;
    const auto own = groups.find(move.source.node);
    if (move.stage == MoveStage::Preparing && move.action == VolumeAction::Move && own != groups.end() &&
        pass.now() >= memory.ask_again_at)
      reason = reason_to_cancel(move, own->second, query,
                                view.can_be_target(move.target.node) ? view.node(move.target.node) : nullptr);
    tasks.emplace_back([&, reason] {
      MoveSteps steps(pass, context, view, move, memory);
      reason ? steps.cancel(*reason) : steps.advance();
      const std::lock_guard lock(mutex_);
      if (!move.failure.empty()) avoided_.insert(move.target.node);
      if (steps.has_ended()) ended.insert(move.name);
    });
  }
  pass.change(tasks);
  std::erase_if(moves_, [&](const VolumeMove& move) { return ended.contains(move.name); });
  if (moves_ == before) return;
  has_changed_ = true;
  volumes_expire_ = {};
}

std::string VolumeMover::begin(Pass& pass, const MoveView& view, const diff::TargetQuery& query,
                               const Node& node, const diff::VolumeGroup& group) {
  if (move_of(node.name, group) != nullptr) return "";
  if (group.rule->action == VolumeAction::Recreate) return "for its pod to pass its gates";
  // The volumes that were read may be those from before a move that has just ended.
  if (!node.unschedulable || volumes_expire_ == Time{}) return "for its turn";
  auto& retry_at = no_target_until_[group.volumes.front()->name];
  std::vector<const Node*> nodes;
  for (const auto& other : view.seen.nodes) {
    if (view.can_be_target(other.name) && view.answers(other.name)) nodes.push_back(&other);
  }
  const auto* target =
      pass.now() < retry_at ? nullptr : diff::choose_target(query, group, std::move(nodes), avoided_);
  if (target == nullptr) {
    if (pass.now() >= retry_at) retry_at = pass.now() + survey_lifetime;
    pass.observe_again_by(retry_at);
    return "for a Ready node on which its pods fit, and where no other volume has its path";
  }
  // Each copy checks the free space only for itself.
  if (std::ranges::any_of(moves_, [&](const VolumeMove& move) {
        return move.target.node == target->name && move.stage == MoveStage::Preparing &&
               !paused_.contains(move.name) && !memories_[move.name].has_caught_up;
      }))
    return fmt::format("until another copy to node {} has caught up", target->name);
  const VolumeMove* stored = nullptr;
  pass.change({[&] {
    stored = store(
        pass, view, node, group,
        {.target = end_at(view, target->name), .mebibytes_per_second = group.rule->mebibytes_per_second});
  }});
  if (stored == nullptr) return "for its turn";
  pass.did(&node, event_reasons::volume_move,
           fmt::format("copying {} from node {} to node {}", claims_of(*stored), node.name, target->name));
  return "";
}

VolumeMove* VolumeMover::store(Pass& pass, const MoveView& view, const Node& node,
                               const diff::VolumeGroup& group, VolumeMove move) {
  auto& port = pass.api().local_volumes();
  move.source = end_at(view, node.name);
  // Two runs choose the same name, so that only one can create it.
  move.name =
      "repool-move-" + sha256(move.source.machine_id + "/" + group.volumes.front()->name).substr(0, 16);
  move.action = group.rule->action;
  move.awaits_pod = std::ranges::any_of(group.pods, [](const Pod* pod) { return is_replica(*pod); });
  bool are_there = true;
  for (const auto* volume : group.volumes) {
    auto& moved =
        move.volumes.emplace_back(MovedVolume{volume->name, volume->claim, volume->path, volume->uid});
    const auto object = port.read_volume(moved);
    are_there &= object.uid == moved.uid;
    moved.object = object.object;
  }
  // Whatever comes of the call, a later pass has to find out.
  must_read_ = has_changed_ = true;
  pass.observe_again_by(pass.now() + 1s);
  const auto stored = are_there && pass.may_go_on() ? port.write_move(move) : std::nullopt;
  return stored ? &moves_.emplace_back(*stored) : nullptr;
}

// A pod that is deleted past its gates may be the primary, so the record names the pod that has passed them.
bool VolumeMover::note_eviction(Pass& pass, const MoveView& view, const Pod& pod) {
  const std::lock_guard lock(mutex_);
  const auto own = groups_.find(pod.node);
  if (own == groups_.end()) return true;
  return std::ranges::all_of(own->second, [&](const diff::VolumeGroup& group) {
    if (group.rule->action != VolumeAction::Recreate || group.pods.front()->uid != pod.uid) return true;
    const auto* move = move_of(pod.node, group);
    if (move == nullptr) move = store(pass, view, *view.node(pod.node), group, {.pod_uid = pod.uid});
    return move != nullptr && move->pod_uid == pod.uid;
  });
}

void VolumeMover::hold_pods(const Node& node, const diff::VolumeGroup& group, VolumeHolds& holds) {
  if (group.rule->action == VolumeAction::Recreate) return;
  const auto* move = move_of(node.name, group);
  const auto job = std::ranges::find_if(
      group.pods, [&](const Pod* pod) { return pod->node == node.name && is_awaited(*pod, policy_.drain); });
  const bool is_copied =
      move != nullptr && move->stage == MoveStage::Preparing && memories_[move->name].has_caught_up;
  if (is_copied && job == group.pods.end()) return;
  for (const auto* volume : group.volumes) {
    holds.claims[volume->claim] = is_copied ? fmt::format("stays until pod {} has finished with claim {}",
                                                          full_name(**job), volume->claim)
                                            : fmt::format("stays until claim {} is copied", volume->claim);
  }
}

void VolumeMover::hold_machine(const std::string& node, VolumeHolds& holds) const {
  bool is_vacated = !holds.nodes.contains(node);
  for (const auto& move : moves_) {
    if (move.source.node != node && !(move.target.node == node && is_writing(move))) continue;
    holds.nodes.insert_or_assign(node, wait_of(move)).first->second.node = node;
    if (is_switching(move)) holds.switching.insert(node);
    is_vacated &= move.stage == MoveStage::Starting;
  }
  if (is_vacated && holds.nodes.contains(node)) holds.vacated.insert(node);
}

const VolumeMove* VolumeMover::move_of(const std::string& node, const diff::VolumeGroup& group) const {
  const auto found = std::ranges::find_if(
      moves_, [&](const VolumeMove& move) { return move.source.node == node && shares_volume(move, group); });
  return found == moves_.end() ? nullptr : &*found;
}

Wait VolumeMover::wait_of(const VolumeMove& move) const {
  const auto known = memories_.find(move.name);
  const auto memory = known == memories_.end() ? MoveMemory() : known->second;
  const auto claims = claims_of(move);
  const auto route =
      fmt::format("{}{} from node {} to node {}", claims, memory.size.empty() ? "" : " (" + memory.size + ")",
                  move.source.node, move.target.node);
  const auto deletion = "kubectl delete persistentvolume " + move.name;
  Wait wait{move.source.node, wait_reasons::volume_moving};
  if (move.stage == MoveStage::Starting) {
    wait.message = fmt::format("node {} keeps the old files of {} until the pods are Ready on the new volume",
                               move.source.node, claims);
    if (move.action == VolumeAction::Move)
      wait.message += fmt::format(". If no pod is to come back, run `{}`", deletion);
  } else if (move.action == VolumeAction::Recreate) {
    wait.message = fmt::format("{} is deleted once its pod has ended", claims);
  } else if (move.stage == MoveStage::Failed) {
    wait.message = fmt::format("cannot move {}: {}. The next attempt is at {}", route, move.failure,
                               format_time(move.retry_at));
    wait.command = deletion;
  } else {
    const auto* activity = move.stage == MoveStage::Undoing ? "undoing the move of"
                           : is_switching(move)             ? "finishing the copy of"
                                                            : "copying";
    wait.message = fmt::format("{} {}", activity, route);
  }
  if (!memory.problem.empty()) wait.message += ": " + memory.problem;
  return wait;
}

void VolumeMover::add_waits(std::vector<Wait>& waits) const {
  const auto add = [&](const Wait& wait) {
    if (std::ranges::count(waits, wait) == 0) waits.push_back(wait);
  };
  for (const auto& move : moves_) {
    if (!paused_.contains(move.name) || move.stage != MoveStage::Preparing) add(wait_of(move));
  }
  std::ranges::for_each(unbegun_, add);
}

}  // namespace repool::apply
