// The stages that end a move: giving up the source, or going back to the source.
#include <fmt/format.h>

#include <algorithm>

#include "apply/volumes/move_steps.hpp"
#include "diff/data/volume_groups.hpp"

namespace repool::apply {
namespace {

// A pod without a readiness probe is Ready for a moment even if it crashes on its data.
constexpr Duration steady_after = 10s;

}  // namespace

bool MoveSteps::are_pods_steady() {
  auto pods = view_.pods_of(move_);
  std::erase_if(pods, [](const Pod* pod) { return !is_replica(*pod); });
  if (pods.empty()) {
    return !move_.awaits_pod || (move_.action == VolumeAction::Move &&
                                 std::ranges::none_of(read_volumes(), &VolumeObject::claim_exists));
  }
  return std::ranges::all_of(pods, [&](const Pod* pod) {
    if (!pod->ready || pod->terminates_at || pod->uid == move_.pod_uid) return false;
    const Time steady_at = pod->ready_changed + steady_after;
    if (pass_.now() < steady_at) pass_.observe_again_by(steady_at);
    return pass_.now() >= steady_at;
  });
}

bool MoveSteps::await_pods() {
  if (move_.action == VolumeAction::Recreate &&
      std::ranges::any_of(read_volumes(), &VolumeObject::is_bound)) {
    pass_.observe_again_by(pass_.now() + 1s);
    return false;
  }
  const auto is_its_pod = [](const Pod&) { return false; };
  if (are_pods_steady() && !context_.gates.wait_after(move_.source.node, is_its_pod)) {
    release_source(MovedFiles::Delete);
  } else if (view_.leaving.contains(move_.target.node) && !view_.leaving.contains(move_.source.node)) {
    // A revert brings the copy back, since the pod may have written to it.
    release_source(MovedFiles::Rename);
  }
  return false;
}

// Somebody may have bound them again.
bool MoveSteps::are_old_files_in_use() {
  const auto* seen = view_.node(move_.source.node);
  const Node node = seen != nullptr ? *seen
                                    : Node{.name = move_.source.node,
                                           .metadata = {.labels = {{keys::hostname, move_.source.node}}}};
  const auto volumes = pass_.api().read_persistent_volumes();
  return std::ranges::any_of(move_.volumes, [&](const MovedVolume& moved) {
    const auto own = std::ranges::find(volumes, moved.name, &PersistentVolume::name);
    return diff::is_path_taken(volumes, node, moved.path, moved.name) ||
           (own != volumes.end() && own->state == PersistentVolume::State::Bound &&
            admits(own->affinity, node.name, node.metadata.labels));
  });
}

void MoveSteps::release_source(MovedFiles files) {
  const auto* source = view_.machine(move_.source);
  const auto* target = view_.machine(move_.target);
  const auto* node = view_.node(move_.source.node);
  if (target != nullptr && view_.answers(move_.target.node) &&
      !on_hosts([&](VolumeCopier& copier) { copier.release(move_, *target, MovedFiles::Keep); }))
    return;
  const bool is_dead =
      !view_.answers(move_.source.node) && (node == nullptr || node->readiness != Readiness::Ready);
  if (source == nullptr || is_dead) {
    files = MovedFiles::Keep;
  } else {
    if (are_old_files_in_use()) files = MovedFiles::Keep;
    const bool is_unlocked =
        node != nullptr ? pass_.read_unlocked(*node).has_value() : pass_.still_has_no_node(move_.source.node);
    if (!is_unlocked || !on_hosts([&](VolumeCopier& copier) { copier.release(move_, *source, files); }))
      return;
    // The data disk may be empty now.
    context_.hosts();
  }
  if (move_.action == VolumeAction::Recreate) {
    for (const auto& volume : move_.volumes) changing().remove_volume(volume);
  }
  const auto* verb = files == MovedFiles::Delete   ? "deleted"
                     : files == MovedFiles::Rename ? "renamed"
                                                   : "left";
  end(fmt::format("{} the old files of {} on node {}", verb, claims_of(move_), move_.source.node));
}

bool MoveSteps::undo() {
  if (move_.removes_volumes) {
    const auto objects = read_volumes();
    if (std::ranges::any_of(objects, std::bind_front(&MoveSteps::is_copy, this)))
      return enter(MoveStage::Verified,
                   fmt::format("another run has bound {} to the copy", claims_of(move_)));
    for (std::size_t index = 0; index < objects.size(); ++index) {
      const auto& object = objects[index];
      if (object.is_removing) changing().remove_volume(move_.volumes[index]);
      if (object.is_removing || object.uid.empty()) changing().restore_volume(move_.volumes[index]);
    }
    if (!rebind_claims()) return false;
    // That other run may have got in between.
    if (std::ranges::any_of(read_volumes(), std::bind_front(&MoveSteps::is_copy, this))) return true;
  }
  return_to_source();
  const auto* source = view_.machine(move_.source);
  const auto* target = view_.machine(move_.target);
  // Unless the source is there, the copy is all that is left of the data.
  const bool deletes_copy = source != nullptr && !is_target_path_taken();
  const bool released = on_hosts([&](VolumeCopier& copier) {
    if (source != nullptr) copier.release(move_, *source, MovedFiles::Keep);
    if (target != nullptr)
      copier.release(move_, *target, deletes_copy ? MovedFiles::DeleteCopy : MovedFiles::Keep);
  });
  if (!released) return false;
  if (source == nullptr && target != nullptr) {
    pass_.warn(fmt::format("node {} is gone, and an unverified copy of {} stays on node {}",
                           move_.source.node, claims_of(move_), move_.target.node));
  }
  return enter(MoveStage::Failed, fmt::format("undid the move of {}", claims_of(move_)));
}

bool MoveSteps::await_retry() {
  return_to_source();
  if (pass_.now() < move_.retry_at && view_.leaving.contains(move_.source.node)) {
    pass_.observe_again_by(move_.retry_at);
  } else {
    end("");
  }
  return false;
}

void return_pods(Pass& pass, const std::vector<const Pod*>& pods, const Node* node) {
  if (node == nullptr || !node->unschedulable || node->readiness != Readiness::Ready) return;
  for (const auto* pod : pods) {
    if (!is_stranded(pod) || !pass.may_go_on()) continue;
    pass.api().local_volumes().bind_pod(*pod, node->name);
    pass.note(
        fmt::format("started pod {} on node {} again, where its volume is", full_name(*pod), node->name));
  }
}

void MoveSteps::end(const std::string& news) {
  has_ended_ = changing().delete_move(move_);
  pass_.observe_again();
  if (has_ended_ && !news.empty()) pass_.did(view_.node(move_.source.node), event_reasons::volume_move, news);
}

}  // namespace repool::apply
