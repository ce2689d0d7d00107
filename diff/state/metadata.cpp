#include "diff/state/metadata.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::string taint_id(const Taint& taint) { return taint.key + ":" + taint.effect; }

StringMap taints_by_id(const NodeMetadata& metadata) {
  StringMap taints;
  for (const auto& taint : metadata.taints) taints[taint_id(taint)] = taint.value;
  return taints;
}

// Replaces the list of our keys in the annotation `key_list`, and returns those that have left it.
std::vector<std::string> update_key_list(StringMap& annotations, const char* key_list,
                                         const StringMap& wanted) {
  auto dropped = split(annotations[key_list], ',');
  std::erase_if(dropped, [&](const std::string& key) { return wanted.contains(key); });
  std::vector<std::string> owned;
  for (const auto& [key, value] : wanted) owned.push_back(key);
  annotations[key_list] = join(owned, ",");
  if (owned.empty()) annotations.erase(key_list);
  return dropped;
}

void describe_map(const char* kind, const StringMap& before, const StringMap& after, bool show_values,
                  std::vector<std::string>& changes) {
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (key.starts_with(keys::own_prefix) || (old != before.end() && old->second == value)) continue;
    changes.push_back(
        fmt::format("set {} {}{}", kind, key, show_values && !value.empty() ? "=" + value : ""));
  }
  for (const auto& [key, value] : before) {
    if (key.starts_with(keys::own_prefix) || after.contains(key)) continue;
    changes.push_back(fmt::format("remove {} {}", kind, key));
  }
}

}  // namespace

NodeMetadata wanted_metadata(const ClusterSpec& cluster, const Pool& pool) {
  if (pool.role == Role::LoadBalancer) return {};
  NodeMetadata wanted = pool.metadata;
  const StringMap placement{{keys::cluster, cluster.name},
                            {keys::pool, pool.name},
                            {keys::role, to_string(pool.role)},
                            {"claudie.io/nodepool", pool.name},
                            {"claudie.io/node-type", to_string(pool.role)},
                            {"claudie.io/provider", pool.machine.provider_type},
                            {"claudie.io/provider-instance", pool.machine.provider},
                            {"topology.kubernetes.io/region", pool.machine.region},
                            {"topology.kubernetes.io/zone", pool.machine.zone}};
  // A value that the pool gives for one of these keys wins.
  for (const auto& [key, value] : placement) {
    if (!value.empty()) wanted.labels.emplace(key, label_value(value));
  }
  if (pool.machine.spot) {
    wanted.labels["claudie.io/spot"] = "true";
    set_taint(wanted, {"claudie.io/spot", "true", "NoSchedule"});
  }
  if (pool.role == Role::Control) {
    wanted.labels.emplace(keys::control_plane, "");
    if (std::ranges::count(cluster.pools, Role::Compute, &Pool::role) > 0) {
      set_taint(wanted, {keys::control_plane, "", "NoSchedule"});
    }
  }
  std::ranges::sort(wanted.taints);
  return wanted;
}

NodeMetadata with_managed(NodeMetadata current, const NodeMetadata& wanted) {
  auto& annotations = current.annotations;
  for (const auto& key : update_key_list(annotations, keys::managed_labels, wanted.labels)) {
    current.labels.erase(key);
  }
  for (const auto& key : update_key_list(annotations, keys::managed_annotations, wanted.annotations)) {
    annotations.erase(key);
  }
  for (const auto& id : update_key_list(annotations, keys::managed_taints, taints_by_id(wanted))) {
    std::erase_if(current.taints, [&](const Taint& taint) { return taint_id(taint) == id; });
  }
  for (const auto& [key, value] : wanted.labels) current.labels[key] = value;
  for (const auto& [key, value] : wanted.annotations) annotations[key] = value;
  for (const auto& taint : wanted.taints) set_taint(current, taint);
  return current;
}

bool is_startup_taint(const Taint& taint) {
  return taint.effect != "PreferNoSchedule" &&
         (taint.key.ends_with("not-ready") || taint.key.ends_with("/uninitialized") ||
          taint.key == "node.kubernetes.io/network-unavailable");
}

std::vector<std::string> describe_changes(const NodeMetadata& before, const NodeMetadata& after) {
  std::vector<std::string> changes;
  describe_map("label", before.labels, after.labels, true, changes);
  describe_map("annotation", before.annotations, after.annotations, false, changes);
  describe_map("taint", taints_by_id(before), taints_by_id(after), false, changes);
  return changes;
}

bool adds_no_execute_taint(const NodeMetadata& before, const NodeMetadata& after) {
  return std::ranges::any_of(after.taints, [&](const Taint& taint) {
    return taint.effect == "NoExecute" && std::ranges::count(before.taints, taint) == 0;
  });
}

}  // namespace repool::diff
