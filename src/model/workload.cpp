#include "model/workload.hpp"

#include <algorithm>
#include <filesystem>

#include "model/policy.hpp"

namespace repool {

bool covers(const Budget& budget, const Pod& pod) {
  return budget.ns == pod.ns && budget.selector && matches(*budget.selector, pod.labels);
}

bool stays_on_node(const Pod& pod) {
  if (!pod.owner && pod.labels.contains(keys::image_pull)) return true;
  return pod.mirror || pod.phase == PodPhase::Finished || (pod.owner && pod.owner->kind == "DaemonSet");
}

bool is_replica(const Pod& pod) {
  return pod.owner && !pod.mirror && !pod.ends_by_itself && pod.owner->kind != "DaemonSet" &&
         pod.owner->kind != "Job";
}

bool is_awaited(const Pod& pod, const DrainPolicy& policy) {
  const bool would_be_lost = pod.owner ? !pod.is_retried : !policy.allow_unmanaged_pods;
  // One that cannot start would never end.
  return pod.ends_by_itself && (pod.do_not_disrupt || would_be_lost) && !stays_on_node(pod) &&
         !pod.terminates_at && pod.fault.empty();
}

std::string why_awaited(const Pod& pod) {
  return pod.do_not_disrupt ? "asks not to be disrupted" : "would not be retried after an eviction";
}

bool selects(const Service& service, const Pod& pod) {
  return service.ns == pod.ns && service.selector && matches(*service.selector, pod.labels);
}

bool is_broken(const Pod& pod, Duration broken_after, Time now) {
  return !pod.ready && !pod.terminates_at &&
         (!pod.fault.empty() || (pod.never_ready && now >= pod.ready_changed + broken_after));
}

std::string why_down(const Pod& pod) {
  const auto* plain = pod.unschedulable ? "fits on no node" : "is not Ready";
  return "pod " + full_name(pod) + " " + (pod.fault.empty() ? plain : pod.fault);
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder == "." || (path.starts_with(folder) &&
                           (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/'));
}

std::string normal_path(const std::string& path) {
  auto text = std::filesystem::path("/" + path + "/").lexically_normal().string();
  while (text.starts_with("//")) text.erase(0, 1);
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

bool is_pinned_to(const std::vector<NodeTerm>& affinity, const Node& node) {
  const auto label = node.metadata.labels.find(keys::hostname);
  const auto& hostname = label == node.metadata.labels.end() ? node.name : label->second;
  const auto pins = [&](const LabelRequirement& requirement) {
    // Drivers for local disks each have a topology key of their own, with one of the two names as its value.
    const auto is_this_node = [&](const std::string& value) {
      return (requirement.key != keys::hostname && value == node.name) ||
             (requirement.key != "metadata.name" && value == hostname);
    };
    return requirement.op == LabelRequirement::Operator::In && !requirement.values.empty() &&
           std::ranges::all_of(requirement.values, is_this_node);
  };
  // Terms are alternatives, so each has to pin it. An empty one admits no node.
  bool pinned = false;
  for (const auto& term : affinity) {
    if (term.labels.empty() && term.fields.empty()) continue;
    pinned = std::ranges::any_of(term.labels, pins) || std::ranges::any_of(term.fields, pins);
    if (!pinned) break;
  }
  return pinned;
}

}  // namespace repool
