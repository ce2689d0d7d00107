#include "apply/drain/replicas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

int unavailability_limit(const Controller& controller) {
  const std::string_view setting = controller.max_unavailable;
  const bool percent = setting.ends_with('%');
  const std::int64_t number = parse_count(setting.substr(0, setting.size() - (percent ? 1 : 0))).value_or(1);
  const std::int64_t limit = percent ? controller.replicas * number / 100 : number;
  // Whatever its strategy allows an update, a drain leaves one replica standing.
  return static_cast<int>(std::clamp<std::int64_t>(limit, 1, std::max(controller.replicas - 1, 1)));
}

// The annotation reads "UID=COUNT,UID=COUNT:ORDINAL:ORDINAL". This gives each UID's entry.
StringMap read_baseline(const Node& node) {
  StringMap entries;
  const auto annotation = node.metadata.annotations.find(keys::drain_baseline);
  const bool counts = (node.unschedulable || diff::is_in_maintenance(node)) && !diff::waits_for_jobs(node);
  if (!counts || annotation == node.metadata.annotations.end()) return entries;
  for (const auto& entry : split(annotation->second, ',')) {
    if (const auto parts = split(entry, '='); parts.size() == 2) entries[parts[0]] = parts[1];
  }
  return entries;
}

std::string baseline_entry(const ReplicaGroup& group) {
  auto entry = std::to_string(group.already_broken);
  for (const int ordinal : group.broken_ordinals) entry += fmt::format(":{}", ordinal);
  return entry;
}

// Only what is down now and was so in this baseline too stays excused.
void narrow_by(const std::string& entry, ReplicaGroup& group) {
  const auto fields = split(entry, ':');
  group.already_broken =
      std::min(group.already_broken, fields.empty() ? 0 : parse_count(fields[0]).value_or(0));
  if (group.already_broken == 0 || fields.size() < 2) return group.broken_ordinals.clear();
  std::set<int> still_broken;
  for (auto field = fields.begin() + 1; field != fields.end(); ++field) {
    const int ordinal = parse_count(*field).value_or(0);
    if (group.broken_ordinals.contains(ordinal)) still_broken.insert(ordinal);
  }
  group.already_broken = std::min(group.already_broken, static_cast<int>(still_broken.size()));
  group.broken_ordinals = std::move(still_broken);
}

void recall_size(ReplicaGroup& group, DrainMemory& memory, Time now) {
  if (group.has_leaving_pod) {
    memory.sizes.try_emplace(group.uid, DrainMemory::Size{group.size}).first->second.until =
        now + successor_delay;
  }
  const auto size = memory.sizes.find(group.uid);
  if (size == memory.sizes.end() || now >= size->second.until) return;
  group.size = std::max(group.size, size->second.replicas);
  group.changes_at = std::min(group.changes_at.value_or(Time::max()), size->second.until);
}

void note_unready(const Pod& pod, ReplicaGroup& group) {
  if (group.unready_pod == nullptr || group.unready_pod->fault.empty()) group.unready_pod = &pod;
  const auto ordinal = stateful_ordinal(pod);
  if (ordinal && (group.lowest_unready == nullptr || ordinal < stateful_ordinal(*group.lowest_unready)))
    group.lowest_unready = &pod;
}

void note_just_down(Time until, ReplicaGroup& group) {
  ++group.just_down;
  group.changes_at = std::min(group.changes_at.value_or(until), until);
}

void find_broken_ordinals(ReplicaGroup& group) {
  // A StatefulSet of any size may be down altogether, and the annotation has to stay small.
  constexpr int most_listed = 100;
  if (group.down() == 0 || group.size > most_listed) return;
  for (int ordinal = group.first_ordinal; ordinal - group.first_ordinal < group.size; ++ordinal) {
    if (!group.available_ordinals.contains(ordinal)) group.broken_ordinals.insert(ordinal);
  }
}

}  // namespace

std::string why_down(const ReplicaGroup& group) {
  if (!group.refusal.empty()) return "its pods cannot be created: " + group.refusal;
  if (group.unready_pod != nullptr) return why_down(*group.unready_pod);
  if (group.settling > 0) return "a pod has not been Ready for its minReadySeconds";
  return group.has_leaving_pod ? "a pod is still terminating" : "its controller has not created the next pod";
}

std::string describe_down(const ReplicaGroup& group) {
  if (group.surging_ready > 0 && !group.has_lost_any())
    return fmt::format("{} on its old pod, since the replacement is not Ready: {}", group.name,
                       why_down(group));
  return fmt::format(
      "{} down: {}{}", group.name, why_down(group),
      group.available > 0 ? fmt::format(" ({} of {} are Ready)", group.available, group.size) : "");
}

std::string until_recovered(const ReplicaGroup& group) {
  const auto* stuck = group.unschedulable_pod;
  const auto cause = stuck != nullptr ? fmt::format(" ({} fits on no node)", stuck->name)
                     : group.has_fault() || group.settling > 0 || group.pods < group.size
                         ? fmt::format(" ({})", why_down(group))
                         : "";
  return group.size > 1 ? fmt::format("until the other replicas of {} are Ready{}", group.name, cause)
                        : fmt::format("until {} is Ready{}", group.name, cause);
}

std::vector<std::string> whole_before_drain(const Node& node) {
  std::vector<std::string> uids;
  for (const auto& [uid, entry] : read_baseline(node)) {
    if (entry == "0") uids.push_back(uid);
  }
  return uids;
}

void note_moved(const std::string& uid, std::vector<std::string>& moved) {
  constexpr std::size_t most_kept = 1000;
  if (std::ranges::count(moved, uid) > 0) return;
  if (moved.size() >= most_kept) moved.erase(moved.begin());
  moved.push_back(uid);
}

std::optional<int> stateful_ordinal(const Pod& pod) {
  if (!pod.owner || pod.owner->kind != "StatefulSet") return std::nullopt;
  return parse_count(std::string_view(pod.name).substr(pod.name.rfind('-') + 1));
}

bool is_leaving(const Pod& pod, const DrainMemory& memory) {
  return pod.terminates_at || memory.evicted.contains(pod.uid);
}

Replicas::Replicas(const Workloads& workloads, const std::vector<Node>& nodes, DrainMemory& memory,
                   const DrainPolicy& policy, Time now)
    : controllers_(workloads.controllers), budgets_(workloads.budgets) {
  for (const auto& node : nodes) node_names_.insert(node.name);
  for (const auto& node : memory.deleted_nodes) node_names_.insert(node.name);
  for (const auto& pod : workloads.pods) {
    if (is_replica(pod)) count(pod, memory, policy, now);
  }
  // A workload whose pods are refused has none to show it. Its ReplicaSets add up, if its own kind is
  // unknown.
  std::map<std::string, int> sizes_of_sets;
  for (const auto& controller : workloads.controllers) {
    if (controller.replicas == 0) continue;
    const auto top = controllers_.top_owner({controller.kind, controller.name, controller.uid});
    auto& group = group_for(top, controller.ns);
    if (group.refusal.empty()) group.refusal = controller.refusal;
    if (controllers_.find(top.uid) == nullptr) sizes_of_sets[top.uid] += controller.replicas;
  }
  for (auto& [uid, group] : groups_) {
    if (const auto* controller = controllers_.find(uid)) {
      group.controller = controller;
      group.size = controller->replicas;
      group.limit = unavailability_limit(*controller);
      group.ordered = controller->ordered;
      group.first_ordinal = controller->first_ordinal;
      group.parent = controller->owner;
      if (controller->kind == "StatefulSet") find_broken_ordinals(group);
    } else if (sizes_of_sets.contains(uid)) {
      group.size = sizes_of_sets.at(uid);
    } else {
      recall_size(group, memory, now);
    }
    group.already_broken = group.down();
    // An Event outlasts its cause.
    if (group.pods >= group.size || (group.ordered && group.lowest_unready != nullptr)) group.refusal.clear();
  }
  const auto narrow = [&](const Node& node) {
    for (const auto& [uid, entry] : read_baseline(node)) {
      if (groups_.contains(uid)) narrow_by(entry, groups_.at(uid));
    }
  };
  std::ranges::for_each(nodes, narrow);
  std::ranges::for_each(memory.deleted_nodes, narrow);
}

ReplicaGroup& Replicas::group_for(const Owner& top, const std::string& ns) {
  auto& group = groups_[top.uid];
  if (group.uid.empty()) group = {top.uid, fmt::format("{} {}/{}", top.kind, ns, top.name)};
  return group;
}

void Replicas::count(const Pod& pod, const DrainMemory& memory, const DrainPolicy& policy, Time now) {
  auto& group = group_for(controllers_.top_owner(*pod.owner), pod.ns);
  if (pod.phase == PodPhase::Finished) return;
  // Kubernetes takes a minute to delete a pod whose Node has gone, and calls it Ready until then.
  const bool leaving = is_leaving(pod, memory) || (!pod.node.empty() && !node_names_.contains(pod.node));
  if (pod.surge && !leaving) {
    ++group.surging;
    group.surging_ready += pod.ready ? 1 : 0;
    return;
  }
  ++group.size;
  ++group.pods;
  if (pod.ready && !leaving) return count_ready(pod, memory, now, group);
  group.has_leaving_pod |= leaving;
  if (leaving) group.leaving_from.insert(pod.node);
  group.unschedulable += pod.unschedulable ? 1 : 0;
  if (pod.unschedulable) group.unschedulable_pod = &pod;
  if (!leaving) note_unready(pod, group);
  const Time reopened = pod.node.empty() || pod.never_ready ? memory.reopened : Time{};
  const Time down_since = leaving ? pod.terminates_at.value_or(now) : std::max(pod.ready_changed, reopened);
  if (now < down_since + policy.broken_after) note_just_down(down_since + policy.broken_after, group);
}

void Replicas::count_ready(const Pod& pod, const DrainMemory& memory, Time now, ReplicaGroup& group) const {
  const auto* controller = controllers_.find(group.uid);
  if (const auto min_ready = controller == nullptr ? Duration() : controller->min_ready;
      min_ready > 0s && now < pod.ready_changed + min_ready) {
    ++group.settling;
    return note_just_down(pod.ready_changed + min_ready, group);
  }
  ++group.available;
  group.newest_available = std::max(group.newest_available, pod.created);
  if (const auto first = memory.first_pods.find(pod.node);
      first != memory.first_pods.end() && !first->second.uids.contains(pod.uid))
    group.returned_to.insert(pod.node);
  group.nodes.insert(pod.node);
  if (const auto ordinal = stateful_ordinal(pod)) group.available_ordinals.insert(*ordinal);
}

const ReplicaGroup* Replicas::group_of(const Pod& pod) const {
  if (!is_replica(pod)) return nullptr;
  const auto group = groups_.find(controllers_.top_owner(*pod.owner).uid);
  return group == groups_.end() ? nullptr : &group->second;
}

std::vector<const ReplicaGroup*> Replicas::groups_drained_from(const Node& node) const {
  std::vector<const ReplicaGroup*> groups;
  for (const auto& [uid, entry] : read_baseline(node)) {
    if (groups_.contains(uid)) groups.push_back(&groups_.at(uid));
  }
  return groups;
}

Node Replicas::with_baseline(Node node, const std::vector<const Pod*>& pods,
                             const std::vector<std::string>& moved) const {
  auto baseline = read_baseline(node);
  for (const auto* group : groups_drained_from(node)) baseline[group->uid] = baseline_entry(*group);
  for (const auto* pod : pods) {
    const auto* group = group_of(*pod);
    if (group != nullptr && !diff::waits_for_jobs(node)) baseline[group->uid] = baseline_entry(*group);
  }
  for (const auto& uid : moved) {
    // One that another drain has just taken down is for that drain to wait for.
    if (groups_.contains(uid) && groups_.at(uid).recovered() && !diff::waits_for_jobs(node))
      baseline[uid] = "0";
  }
  std::vector<std::string> entries;
  entries.reserve(baseline.size());
  for (const auto& [uid, entry] : baseline) entries.push_back(fmt::format("{}={}", uid, entry));
  node.metadata.annotations[keys::drain_baseline] = join(entries, ",");
  if (entries.empty()) node.metadata.annotations.erase(keys::drain_baseline);
  return node;
}

}  // namespace repool::apply
