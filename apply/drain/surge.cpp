#include "apply/drain/surge.hpp"

#include <fmt/format.h>

namespace repool::apply {
namespace {

// For the views to show a change, and before a refused one is tried again.
constexpr Duration surge_change_time = 5s;

// Noted before the call: if its reply is lost, the pod may have changed all the same.
std::optional<PodRefusal> change_surge(Pass& pass, const Pod& pod, DrainMemory::SurgeChange change,
                                       DrainMemory& memory, std::mutex& mutex) {
  change.until = pass.now() + surge_change_time;
  std::unique_lock lock(mutex);
  std::erase_if(memory.surge_changes,
                [&](const auto& entry) { return entry.second.until + 1min < pass.now(); });
  memory.surge_changes[pod.uid] = change;
  lock.unlock();
  auto refusal =
      change.is_undone ? pass.api().undo_surge(pod, change.surge) : pass.api().start_surge(pod, change.surge);
  lock.lock();
  if (refusal) memory.surge_changes[pod.uid].refusal = refusal->message;
  pass.observe_again();
  return refusal;
}

}  // namespace

void start_surge(Pass& pass, const Pod& pod, const ReplicaGroup& group, DrainMemory& memory,
                 std::mutex& mutex) {
  const Surge surge{pod.labels.at(keys::template_hash), std::chrono::floor<std::chrono::seconds>(pass.now()),
                    memory.is_manual};
  const auto refusal = change_surge(pass, pod, {surge}, memory, mutex);
  if (!refusal)
    return pass.did(fmt::format("started a replacement for pod {} on node {}", full_name(pod), pod.node));
  if (refusal->may_pass) return;
  const std::lock_guard lock(mutex);
  memory.surge_changes.erase(pod.uid);
  if (memory.surge_refused.insert(group.uid).second) {
    pass.warn(fmt::format(
        "the pods of {} are evicted before their replacements start, since they cannot be patched: {}",
        group.name, refusal->message));
  }
}

void undo_surge(Pass& pass, const Pod& pod, DrainMemory& memory, std::mutex& mutex) {
  if (const auto refusal = change_surge(pass, pod, {*pod.surge, true}, memory, mutex)) {
    return pass.warn(
        fmt::format("pod {} cannot be put back into its ReplicaSet: {}", full_name(pod), refusal->message));
  }
  pass.did(fmt::format("put pod {} back into its ReplicaSet", full_name(pod)));
}

std::vector<Pod> surging_pods(const Workloads& workloads, const DrainMemory& memory, Time now) {
  std::vector<Pod> pods;
  for (const auto& pod : workloads.pods) {
    auto surge = pod.surge;
    if (const auto entry = memory.surge_changes.find(pod.uid); entry != memory.surge_changes.end()) {
      const auto& change = entry->second;
      if (!surge && !change.is_undone && change.refusal.empty() && now < change.until) surge = change.surge;
    }
    if (surge && !is_leaving(pod, memory)) pods.emplace_back(pod).surge = surge;
  }
  return pods;
}

bool is_being_undone(const Pod& pod, const DrainMemory& memory, Time now) {
  const auto entry = memory.surge_changes.find(pod.uid);
  return entry != memory.surge_changes.end() && entry->second.is_undone && now < entry->second.until;
}

bool has_failed(const Pod& surging, const Replicas& replicas, const DrainPolicy& policy, Time now) {
  const auto* group = replicas.group_of(surging);
  return group != nullptr && !group->recovered() &&
         (group->has_fault() || now >= surging.surge->since + policy.timeout);
}

}  // namespace repool::apply
