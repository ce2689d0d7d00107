#include "kube/objects/surge.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/objects/fields.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

constexpr const char* by_drain_command = "drain";

std::string surge_patch(const Pod& pod, nlohmann::json metadata, bool is_controlled) {
  metadata["uid"] = pod.uid;
  metadata["ownerReferences"].push_back({{"uid", pod.owner.value().uid}, {"controller", is_controlled}});
  return to_json_text({{"metadata", std::move(metadata)}});
}

}  // namespace

// The annotation reads "HASH TIME COMMAND".
void read_surge(const nlohmann::json& object, Pod& pod) {
  if (pod.owner || pod.labels.contains(keys::template_hash)) return;
  const auto parts = split(text_at(object, {"metadata", "annotations", keys::surge}), ' ');
  const auto since = parts.size() == 3 ? parse_time(parts[1]) : std::nullopt;
  if (!since) return;
  for (const auto& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (text_at(owner, {"kind"}) != "ReplicaSet") continue;
    pod.owner = Owner{"ReplicaSet", text_at(owner, {"name"}), text_at(owner, {"uid"})};
    pod.surge = Surge{parts[0], *since, parts[2] == by_drain_command};
  }
}

std::string start_surge_patch(const Pod& pod, const Surge& surge) {
  nlohmann::json metadata;
  metadata["labels"][keys::template_hash] = nullptr;
  metadata["annotations"][keys::surge] =
      fmt::format("{} {} {}", surge.template_hash, format_time(surge.since),
                  surge.manual ? by_drain_command : "reconcile");
  return surge_patch(pod, std::move(metadata), false);
}

std::string undo_surge_patch(const Pod& pod, const Surge& surge, const nlohmann::json& stored) {
  nlohmann::json metadata;
  metadata["labels"][keys::template_hash] = surge.template_hash;
  metadata["annotations"][keys::surge] = nullptr;
  // The ReplicaSet has one pod too many now, and this one may be on a node that was just locked.
  constexpr const char* cost = "controller.kubernetes.io/pod-deletion-cost";
  if (text_at(stored, {"metadata", "annotations", cost}).empty())
    metadata["annotations"][cost] = "2147483647";
  return surge_patch(pod, std::move(metadata), true);
}

}  // namespace repool::kube
