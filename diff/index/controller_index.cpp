#include "diff/index/controller_index.hpp"

#include <fmt/format.h>

#include "diff/index/lookup.hpp"

namespace repool::diff {

ControllerIndex::ControllerIndex(const std::vector<Controller>& controllers) {
  by_uid_.reserve(controllers.size());
  for (const auto& controller : controllers) by_uid_[controller.uid] = &controller;
}

const Controller* ControllerIndex::find(std::string_view uid) const { return entry_or_null(by_uid_, uid); }

const Owner& ControllerIndex::top_owner(const Owner& owner) const {
  const auto* own = find(owner.uid);
  return own != nullptr && own->kind == "ReplicaSet" && own->owner ? *own->owner : owner;
}

const Controller* ControllerIndex::controller_of(const Pod& pod) const {
  if (!pod.owner) return nullptr;
  const auto* top = find(top_owner(*pod.owner).uid);
  return top == nullptr ? find(pod.owner->uid) : top;
}

std::string workload_name(const Controller& controller) {
  return fmt::format("{} {}/{}", controller.kind, controller.ns, controller.name);
}

std::string workload_name(const Pod& pod, const Controller* controller) {
  if (controller != nullptr) return workload_name(*controller);
  if (!pod.owner) return "Pod " + full_name(pod);
  // A Deployment names its ReplicaSets after itself and this label.
  const auto hash = pod.labels.find("pod-template-hash");
  const auto& name = pod.owner->name;
  if (pod.owner->kind == "ReplicaSet" && hash != pod.labels.end() && name.ends_with("-" + hash->second))
    return fmt::format("Deployment {}/{}", pod.ns, name.substr(0, name.size() - hash->second.size() - 1));
  return fmt::format("{} {}/{}", pod.owner->kind, pod.ns, name);
}

}  // namespace repool::diff
