// The hosts' part in the move of a volume.
#include <algorithm>

#include "model/error.hpp"
#include "tests/support/fakes/fake_cloud.hpp"

namespace repool::test {

FakeVolumes& FakeCopier::disks_of(const Machine& machine) {
  const auto& name = machine.identity.name;
  if (!cloud_.machines.contains(name) || cloud_.host(name).contact != Contact::Answers)
    throw Unavailable("the host of " + name + " does not answer");
  return cloud_.cluster(machine.identity.cluster).volume_port;
}

apply::CopyProgress FakeCopier::copy(const VolumeMove& move, const Machine& source, const Machine& target,
                                     apply::CopyKind kind) {
  using State = apply::CopyProgress::State;
  const auto& from = source.identity.name;
  const auto& to = target.identity.name;
  const bool is_last = kind == apply::CopyKind::Last;
  return timeline_.call(is_last ? "copy-last" : "copy", to, [&]() -> apply::CopyProgress {
    auto& folders = disks_of(source).folders;
    traces.insert({from, move.name});
    disks_of(target);
    const auto is_taken = [&](const MovedVolume& volume) { return folders.contains({to, volume.path}); };
    if (!jobs_.contains({to, move.name}) && std::ranges::any_of(move.volumes, is_taken))
      return {State::Failed, "it has files already"};
    auto& job = jobs_.try_emplace({to, move.name}, Job{timeline_.now() + first_copy_time}).first->second;
    traces.insert({to, move.name});
    if (job.is_sealed && !is_last) return {State::Failed, "the copy is sealed"};
    if (job.is_verified && is_last) return {State::Done, "1.0GiB"};
    if (full_disks.contains(alias(to)) || (is_last && filling_disks.contains(alias(to))))
      return {State::Failed, "no space left on device"};
    const bool is_done = timeline_.now() >= job.caught_up_at;
    for (const auto& volume : move.volumes)
      folders[{to, volume.path}] = {is_done ? folders.at({from, volume.path}).lines : Lines(), volume.claim};
    job.is_verified = is_done && is_last;
    return {is_done ? State::Done : State::Running, "1.0GiB"};
  });
}

void FakeCopier::seal(const VolumeMove& move, const Machine& target) {
  timeline_.call("seal", target.identity.name, [&] {
    disks_of(target);
    const auto job = jobs_.find({target.identity.name, move.name});
    if (job == jobs_.end() || !job->second.is_verified) throw Error("its copy is not verified");
    job->second.is_sealed = true;
  });
}

void FakeCopier::release(const VolumeMove& move, const Machine& machine, apply::MovedFiles files) {
  using apply::MovedFiles;
  const auto& node = machine.identity.name;
  timeline_.call("release-files", node, [&] {
    auto& disks = disks_of(machine);
    const bool has_made_them = jobs_.erase({node, move.name}) > 0;
    traces.erase({node, move.name});
    if (files == MovedFiles::Keep || (files == MovedFiles::DeleteCopy && !has_made_them)) return;
    for (const auto& volume : move.volumes) {
      auto folder = disks.folders.extract({node, volume.path});
      if (folder.empty()) continue;
      timeline_.effects.push_back((files == MovedFiles::Rename ? "rename-files " : "delete-files ") +
                                  alias(node));
      if (files == MovedFiles::Rename) {
        disks.folders[{node, volume.path + ".before-move"}] = folder.mapped();
      } else if (folder.mapped().is_needed) {
        disks.broken_promises.emplace_back("S40: files are deleted before a pod is Ready on their copy");
      }
    }
  });
}

}  // namespace repool::test
