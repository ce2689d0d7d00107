// The labels, annotations and taints of a Node, and the keys that repool gives a meaning.
#pragma once

#include <algorithm>
#include <compare>
#include <map>
#include <string>
#include <vector>

namespace repool {

using StringMap = std::map<std::string, std::string>;

// Kubernetes identifies a taint by its key and effect.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  auto operator<=>(const Taint&) const = default;
};

struct NodeMetadata {
  StringMap labels;
  StringMap annotations;
  std::vector<Taint> taints;
  bool operator==(const NodeMetadata&) const = default;
};

// It takes the place of one with the same key and effect.
inline void set_taint(NodeMetadata& metadata, const Taint& taint) {
  const auto same = std::ranges::find_if(
      metadata.taints, [&](const Taint& old) { return old.key == taint.key && old.effect == taint.effect; });
  (same == metadata.taints.end() ? metadata.taints.emplace_back() : *same) = taint;
}

namespace keys {

inline constexpr const char* lock = "claudie.io/upgrade-lock";

// Every key below this prefix is repool's own; a manifest may not set one.
inline constexpr const char* own_prefix = "repool.dev/";
inline constexpr const char* cluster = "repool.dev/cluster";
inline constexpr const char* pool = "repool.dev/pool";
inline constexpr const char* role = "repool.dev/role";

// Annotations that list the keys which repool set, so that it never removes another's.
inline constexpr const char* managed_labels = "repool.dev/managed-labels";
inline constexpr const char* managed_annotations = "repool.dev/managed-annotations";
inline constexpr const char* managed_taints = "repool.dev/managed-taints";

// What a removal leaves on a Node, so that any later run can go on with it or undo it.
inline constexpr const char* outgoing = "repool.dev/outgoing";
inline constexpr const char* cordoned = "repool.dev/cordoned";
inline constexpr const char* drain_started = "repool.dev/drain-started";
inline constexpr const char* drain_baseline = "repool.dev/drain-baseline";
inline constexpr const char* waits_for_jobs = "repool.dev/waits-for-jobs";
inline constexpr const char* delete_first = "repool.dev/delete-before-machine";
// Likewise for work in place: since when it is under way, and since when its host's part is done.
inline constexpr const char* maintenance = "repool.dev/maintenance";
inline constexpr const char* serviced = "repool.dev/serviced";
// What is noted of a node's data before the pods that show it go.
inline constexpr const char* used_claims = "repool.dev/used-claims";
inline constexpr const char* ephemeral_claims = "repool.dev/ephemeral-claims";
inline constexpr const char* host_path_data = "repool.dev/host-path-data";
inline constexpr const char* passed_gates = "repool.dev/passed-gates";
// The last thing that a repair has tried, and when.
inline constexpr const char* repair = "repool.dev/repair";
// Since when the Node has `exclude_from_load_balancers` from repool.
inline constexpr const char* excluded_since = "repool.dev/excluded-from-load-balancers";

// On pods: a Surge, and the label of a pod that only pulls images.
inline constexpr const char* surge = "repool.dev/surge";
inline constexpr const char* image_pull = "repool.dev/image-pull";

inline constexpr const char* template_hash = "pod-template-hash";
inline constexpr const char* exclude_from_load_balancers =
    "node.kubernetes.io/exclude-from-external-load-balancers";
inline constexpr const char* hostname = "kubernetes.io/hostname";
inline constexpr const char* architecture = "kubernetes.io/arch";
inline constexpr const char* control_plane = "node-role.kubernetes.io/control-plane";
inline constexpr const char* out_of_service = "node.kubernetes.io/out-of-service";

}  // namespace keys
}  // namespace repool
