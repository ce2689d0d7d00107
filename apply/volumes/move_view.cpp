// Lookups for the moves of local volumes.
#include <algorithm>

#include "apply/volumes/move_steps.hpp"
#include "diff/data/volume_groups.hpp"
#include "model/text.hpp"

namespace repool::apply {

const Node* MoveView::node(const std::string& name) const {
  const auto found = std::ranges::find(seen.nodes, name, &Node::name);
  return found == seen.nodes.end() ? nullptr : &*found;
}

const Machine* MoveView::machine(const MoveEnd& end) const {
  const auto found =
      std::ranges::find_if(seen.machines, [&](const Machine& one) { return one.identity.name == end.node; });
  // Only a static host itself can tell its ID.
  return found == seen.machines.end() || (found->id != end.machine_id && answers(end.node)) ? nullptr
                                                                                            : &*found;
}

bool MoveView::answers(const std::string& node) const {
  const auto host = seen.hosts.states.find(node);
  return host != seen.hosts.states.end() && host->second.contact == Contact::Answers;
}

std::vector<const Pod*> MoveView::pods_of(const VolumeMove& move) const {
  std::vector<const Pod*> pods;
  for (const auto& pod : workloads.pods) {
    const auto is_used = [&](const MovedVolume& volume) { return diff::uses_claim(pod, volume.claim); };
    if (std::ranges::any_of(move.volumes, is_used)) pods.push_back(&pod);
  }
  return pods;
}

bool MoveView::can_be_target(const std::string& name) const {
  const auto* found = node(name);
  return found != nullptr && found->readiness == Readiness::Ready && !found->unschedulable &&
         !leaving.contains(name);
}

bool has_path_of(const std::vector<PersistentVolume>& volumes, const Node& node, const VolumeMove& move) {
  return std::ranges::any_of(move.volumes, [&](const MovedVolume& moved) {
    return diff::is_path_taken(volumes, node, moved.path, moved.name);
  });
}

std::string claims_of(const VolumeMove& move) {
  std::vector<std::string> claims;
  claims.reserve(move.volumes.size());
  for (const auto& volume : move.volumes) claims.push_back(volume.claim);
  return (claims.size() == 1 ? "claim " : "claims ") + printable(list_some(claims));
}

}  // namespace repool::apply
