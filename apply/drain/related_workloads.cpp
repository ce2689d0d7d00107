#include "apply/drain/related_workloads.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::apply {

RelatedWorkloads::RelatedWorkloads(const Workloads& workloads, const Replicas& replicas,
                                   const DrainMemory& memory)
    : workloads_(workloads), replicas_(replicas), memory_(memory) {
  for (const auto& [uid, group] : replicas.groups()) {
    if (!group.parent) continue;
    auto& relation = by_owner_[group.parent->uid];
    relation.name = group.parent->kind + " " + group.parent->name;
    relation.groups.insert(&group);
    relation.available += group.available + group.surging_ready;
  }
}

std::vector<const Relation*> RelatedWorkloads::of(const Pod& pod) {
  std::vector<const Relation*> relations;
  const auto* group = replicas_.group_of(pod);
  if (group == nullptr) return relations;
  for (const auto& service : std::ranges::equal_range(workloads_.services, pod.ns, {}, &Service::ns)) {
    if (selects(service, pod)) relations.push_back(&behind(service));
  }
  if (group->parent) relations.push_back(&by_owner_.at(group->parent->uid));
  return relations;
}

const Relation& RelatedWorkloads::behind(const Service& service) {
  const auto [entry, is_new] = by_service_.try_emplace(&service);
  auto& relation = entry->second;
  if (!is_new) return relation;
  relation.name = fmt::format("Service {}/{}", service.ns, service.name);
  for (const auto& pod : std::ranges::equal_range(workloads_.pods, service.ns, {}, &Pod::ns)) {
    const auto* group = selects(service, pod) ? replicas_.group_of(pod) : nullptr;
    if (group == nullptr) continue;
    relation.groups.insert(group);
    relation.available += pod.ready && !is_leaving(pod, memory_) ? 1 : 0;
  }
  // Between a pod's end and its successor's creation, only the controller's template shows the Service's
  // pods.
  for (const auto& controller :
       std::ranges::equal_range(workloads_.controllers, service.ns, {}, &Controller::ns)) {
    const auto group = replicas_.groups().find(controller.uid);
    if (group != replicas_.groups().end() &&
        matches(service.selector.value_or(Selector()), controller.pod_labels))
      relation.groups.insert(&group->second);
  }
  return relation;
}

}  // namespace repool::apply
