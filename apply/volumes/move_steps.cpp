// The stages that lead to the copy. Those that end a move are in move_endings.cpp.
#include "apply/volumes/move_steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/data/volume_groups.hpp"
#include "model/error.hpp"

namespace repool::apply {
namespace {

constexpr Duration progress_interval = 2s;
// How long pods stay down for a host that does not answer, or for another pod of their claim.
constexpr Duration longest_stall = 1min;
constexpr Duration retry_soon = 1min;
// Each such attempt takes the pods down.
constexpr Duration retry_after_downtime = 30min;

constexpr const char* recreated_volume =
    "something else has created its PersistentVolume again, as a GitOps tool would";

}  // namespace

void MoveSteps::advance() {
  for (bool goes_on = true; goes_on;) {
    switch (move_.stage) {
      case MoveStage::Preparing:
        goes_on = move_.action == VolumeAction::Move ? prepare() : recreate_claims();
        break;
      case MoveStage::LastCopy:
        goes_on = copy_last();
        break;
      case MoveStage::Verified:
        goes_on = switch_to_copy();
        break;
      case MoveStage::Starting:
        goes_on = await_pods();
        break;
      case MoveStage::Undoing:
        goes_on = undo();
        break;
      case MoveStage::Failed:
        goes_on = await_retry();
        break;
    }
  }
}

void MoveSteps::cancel(const std::string& failure) {
  if (move_.action == VolumeAction::Recreate) return advance();
  if (fail(failure, retry_soon)) advance();
}

bool MoveSteps::prepare() {
  const auto* source = view_.machine(move_.source);
  if (source == nullptr || !view_.leaving.contains(move_.source.node) || is_target_lost())
    return fail("", 0s);
  const auto pods = view_.pods_of(move_);
  const bool has_stopped = std::ranges::all_of(pods, [](const Pod* pod) { return pod->node.empty(); });
  if (pass_.now() >= memory_.ask_again_at) {
    CopyProgress progress;
    on_hosts([&](VolumeCopier& copier) {
      progress = copier.copy(move_, *source, *view_.machine(move_.target), CopyKind::BesidePods);
    });
    memory_.ask_again_at = pass_.now() + progress_interval;
    memory_.has_caught_up = progress.state == CopyProgress::State::Done;
    if (progress.state == CopyProgress::State::Failed) return fail(progress.detail, retry_soon);
    if (!progress.detail.empty()) memory_.size = progress.detail;
  }
  pass_.observe_again_by(memory_.ask_again_at);
  if (memory_.has_caught_up) return has_stopped ? begin_last_copy() : watch_for_partial_stop();
  // One call that fails is no reason to start a pod that was evicted for the last copy.
  if (!memory_.problem_since) return_to_source();
  return std::ranges::any_of(pods, [](const Pod* pod) { return pod->node.empty(); }) &&
         fail_if_hosts_stay_silent();
}

// A budget or a gate may hold one pod of a claim for as long as the other is down.
bool MoveSteps::watch_for_partial_stop() {
  const auto pods = view_.pods_of(move_);
  const auto running =
      std::ranges::find_if(pods, [](const Pod* pod) { return !pod->node.empty() && !pod->terminates_at; });
  if (running == pods.end() || std::ranges::none_of(pods, [](const Pod* pod) { return pod->node.empty(); })) {
    memory_.partly_down_since.reset();
    return false;
  }
  if (!memory_.partly_down_since) memory_.partly_down_since = pass_.now();
  return pass_.now() >= *memory_.partly_down_since + longest_stall &&
         fail(fmt::format("pod {} could not be evicted while another pod of the claim was down",
                          full_name(**running)),
              retry_after_downtime);
}

bool MoveSteps::begin_last_copy() {
  if (has_pod_on_source()) return false;
  if (is_target_path_taken()) return fail(path_taken, retry_soon);
  const auto objects = read_volumes();
  for (std::size_t index = 0; index < objects.size(); ++index) {
    const auto& object = objects[index];
    if (object.uid != move_.volumes[index].uid || !object.is_bound || !object.claim_is_bound)
      return fail("", 0s);
    move_.volumes[index].object = object.object;
  }
  move_.awaits_pod |=
      std::ranges::any_of(view_.pods_of(move_), [](const Pod* pod) { return is_replica(*pod); });
  move_.removes_volumes = true;
  return enter(MoveStage::LastCopy, fmt::format("copying the last changes of {}", claims_of(move_)));
}

bool MoveSteps::copy_last() {
  const auto* source = view_.machine(move_.source);
  if (source == nullptr || !view_.leaving.contains(move_.source.node) || is_target_lost())
    return fail("", 0s);
  const auto objects = read_volumes();
  for (std::size_t index = 0; index < objects.size(); ++index) {
    if (objects[index].uid.empty()) continue;
    if (objects[index].uid != move_.volumes[index].uid) return fail(recreated_volume, retry_after_downtime);
    changing().remove_volume(move_.volumes[index]);
  }
  // A kubelet that has read the volume before its removal had been given its pod before that.
  if (has_pod_on_source()) return fail("a pod has come back to the old node", retry_soon);
  CopyProgress progress;
  const bool answered = on_hosts([&](VolumeCopier& copier) {
    progress = copier.copy(move_, *source, *view_.machine(move_.target), CopyKind::Last);
  });
  if (!answered) return fail_if_hosts_stay_silent();
  if (progress.state == CopyProgress::State::Failed) return fail(progress.detail, retry_after_downtime);
  pass_.observe_again_by(pass_.now() + 100ms);
  return progress.state == CopyProgress::State::Done &&
         enter(MoveStage::Verified,
               fmt::format("verified the copy of {} on node {}{}", claims_of(move_), move_.target.node,
                           progress.detail.empty() ? "" : " (" + progress.detail + ")"));
}

// Once one volume is on the target a pod may have written there, so there is no way back.
bool MoveSteps::switch_to_copy() {
  const auto objects = read_volumes();
  if (std::ranges::none_of(objects, std::bind_front(&MoveSteps::is_copy, this))) {
    if (is_target_lost()) return fail("", 0s);
    if (std::ranges::any_of(objects, [](const VolumeObject& object) { return !object.uid.empty(); }))
      return fail(recreated_volume, retry_after_downtime);
    if (is_target_path_taken()) return fail(path_taken, retry_soon);
    if (!on_hosts([&](VolumeCopier& copier) { copier.seal(move_, *view_.machine(move_.target)); }))
      return fail_if_hosts_stay_silent();
  }
  const auto* target = view_.node(move_.target.node);
  for (std::size_t index = 0; index < objects.size(); ++index) {
    if (is_copy(objects[index])) continue;
    auto volume = move_.volumes[index];
    volume.uid = objects[index].uid;
    if (!volume.uid.empty()) changing().remove_volume(volume);
    changing().create_copy(volume, move_.name, target != nullptr ? *target : Node{.name = move_.target.node});
  }
  return rebind_claims() &&
         std::ranges::all_of(
             read_volumes(),
             [&](const VolumeObject& object) { return is_copy(object) || !object.claim_exists; }) &&
         enter(MoveStage::Starting,
               fmt::format("bound {} to the copy on node {}", claims_of(move_), move_.target.node));
}

// Only the pod that its gates have let go loses its data.
bool MoveSteps::recreate_claims() {
  const auto objects = read_volumes();
  const bool has_begun =
      std::ranges::any_of(objects, [](const VolumeObject& object) { return !object.claim_exists; });
  const auto* node = view_.node(move_.source.node);
  if (!has_begun) {
    // One whose gates have given it up may have become the primary since.
    const auto stays = [&](const Pod* pod) {
      if (pod->uid != move_.pod_uid) return !pod->node.empty();
      return pod->ready && !pod->terminates_at && !context_.gates.is_under_way(*pod);
    };
    if (node == nullptr || !node->unschedulable || !view_.leaving.contains(node->name) ||
        std::ranges::any_of(view_.pods_of(move_), stays)) {
      end(fmt::format("kept {}, since its pod stays on node {}", claims_of(move_), move_.source.node));
      return false;
    }
    if (std::ranges::count(view_.workloads.pods, move_.pod_uid, &Pod::uid) > 0 || has_pod_on_source())
      return false;
  }
  for (const auto& volume : move_.volumes) changing().delete_claim(volume);
  return enter(MoveStage::Starting,
               fmt::format("deleted {}, for its pod to start with an empty volume", claims_of(move_)));
}

bool MoveSteps::rebind_claims() {
  bool are_bound = true;
  for (const auto& volume : move_.volumes) {
    const auto object = pass_.api().local_volumes().read_volume(volume);
    if (!object.claim_exists || (object.claim_is_bound && object.is_bound)) continue;
    are_bound = false;
    if (object.is_bound) changing().touch_claim(volume);
  }
  if (!are_bound) pass_.observe_again_by(pass_.now() + 100ms);
  return are_bound;
}

bool MoveSteps::fail(const std::string& failure, Duration retry_after) {
  move_.failure = failure;
  move_.retry_at = pass_.now() + (failure.empty() ? 0s : retry_after);
  return enter(MoveStage::Undoing, fmt::format("undoing the move of {} to node {}{}", claims_of(move_),
                                               move_.target.node, failure.empty() ? "" : ": " + failure));
}

bool MoveSteps::fail_if_hosts_stay_silent() {
  return memory_.problem_since && pass_.now() >= *memory_.problem_since + longest_stall &&
         fail(memory_.problem, retry_after_downtime);
}

bool MoveSteps::enter(MoveStage stage, const std::string& news) {
  auto next = move_;
  next.stage = stage;
  const auto stored = changing().write_move(next);
  pass_.observe_again();
  if (!stored) return false;
  move_ = *stored;
  memory_ = {.size = memory_.size};
  pass_.did(view_.node(move_.source.node), event_reasons::volume_move, news);
  return true;
}

bool MoveSteps::has_pod_on_source() {
  const bool has_pod = std::ranges::any_of(pass_.api().read_pods_on(move_.source.node), [&](const Pod& pod) {
    return std::ranges::any_of(
        move_.volumes, [&](const MovedVolume& volume) { return diff::uses_claim(pod, volume.claim); });
  });
  if (has_pod) pass_.observe_again_by(pass_.now() + 1s);
  return has_pod;
}

bool MoveSteps::is_target_path_taken() {
  const auto* target = view_.node(move_.target.node);
  return target != nullptr && has_path_of(pass_.api().read_persistent_volumes(), *target, move_);
}

bool MoveSteps::is_target_lost() const {
  return view_.machine(move_.target) == nullptr || !view_.can_be_target(move_.target.node);
}

std::vector<VolumeObject> MoveSteps::read_volumes() {
  std::vector<VolumeObject> objects;
  objects.reserve(move_.volumes.size());
  for (const auto& volume : move_.volumes) objects.push_back(pass_.api().local_volumes().read_volume(volume));
  return objects;
}

bool MoveSteps::on_hosts(const std::function<void(VolumeCopier&)>& call) {
  pass_.only_while()();
  try {
    call(context_.copier());
  } catch (const Error& error) {
    memory_.problem = error.what();
    if (!memory_.problem_since) memory_.problem_since = pass_.now();
    pass_.observe_again_by(pass_.now() + progress_interval);
    return false;
  }
  memory_.problem.clear();
  memory_.problem_since.reset();
  return true;
}

Volumes& MoveSteps::changing() {
  pass_.only_while()();
  return pass_.api().local_volumes();
}

}  // namespace repool::apply
