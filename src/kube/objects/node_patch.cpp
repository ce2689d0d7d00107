#include "kube/objects/node_patch.hpp"

#include <nlohmann/json.hpp>

#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"

namespace repool::kube {
namespace {

nlohmann::json map_patch(const StringMap& before, const StringMap& after) {
  auto patch = nlohmann::json::object();
  for (const auto& entry : before) {
    if (!after.contains(entry.first)) patch[entry.first] = nullptr;
  }
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != value) patch[key] = value;
  }
  return patch;
}

nlohmann::json taint_to_store(const Taint& taint, const nlohmann::json& stored_taints) {
  for (const auto& stored : stored_taints) {
    if (taint_from(stored) == taint) return stored;
  }
  nlohmann::json added{{"key", taint.key}, {"effect", taint.effect}};
  if (!taint.value.empty()) added["value"] = taint.value;
  return added;
}

}  // namespace

std::string node_patch(const Node& before, const Node& after, const nlohmann::json& stored_taints) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = before.resource_version;
  if (before.metadata.labels != after.metadata.labels) {
    patch["metadata"]["labels"] = map_patch(before.metadata.labels, after.metadata.labels);
  }
  if (before.metadata.annotations != after.metadata.annotations) {
    patch["metadata"]["annotations"] = map_patch(before.metadata.annotations, after.metadata.annotations);
  }
  if (before.unschedulable != after.unschedulable) patch["spec"]["unschedulable"] = after.unschedulable;
  if (before.metadata.taints != after.metadata.taints) {
    auto& taints = patch["spec"]["taints"] = nlohmann::json::array();
    for (const auto& taint : after.metadata.taints) taints.push_back(taint_to_store(taint, stored_taints));
  }
  return to_json_text(patch);
}

}  // namespace repool::kube
