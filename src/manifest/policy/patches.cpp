#include "manifest/policy/patches.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "manifest/validation/free_form.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"
#include "support/strings.hpp"

namespace repool::manifest {
namespace {

struct OwnedField {
  std::string_view kinds;  // With spaces between. Empty: all.
  std::string_view path;
  std::string_view instead;
};

constexpr std::string_view node_kinds = "InitConfiguration JoinConfiguration";
constexpr std::string_view use_version = "Use the cluster's version in the InputManifest.";
constexpr std::string_view use_endpoint =
    "Nodes reach the API over the mesh. For people, use the policy's apiEndpoint.";
constexpr std::string_view use_pod_patches = "Use the policy's patches named etcd, kube-apiserver and so on.";
constexpr std::array<OwnedField, 18> owned_fields{{
    {"", "apiVersion", "Take it out: repool writes it."},
    {"", "kind", "Take it out: the patch's name says what it patches."},
    {"ClusterConfiguration", "kubernetesVersion", use_version},
    {"UpgradeConfiguration", "apply.kubernetesVersion", use_version},
    {"ClusterConfiguration", "controlPlaneEndpoint", use_endpoint},
    {"ClusterConfiguration", "networking.podSubnet", "Use the policy's podRange."},
    {"ClusterConfiguration", "networking.serviceSubnet", "Use the policy's serviceRange."},
    {"ClusterConfiguration", "apiServer.certSANs", "Use the policy's certSANs."},
    {"ClusterConfiguration", "imageRepository", "Use the policy's imageRepository."},
    {"ClusterConfiguration", "etcd.external",
     "etcd runs on the control nodes. Use etcd.local, or the patch named etcd."},
    {node_kinds, "nodeRegistration.name", "A node is named after its cluster and pool. Use the pool's name."},
    {node_kinds, "nodeRegistration.taints", "Use the pool's taints in the InputManifest."},
    {node_kinds, "localAPIEndpoint", use_endpoint},
    {node_kinds, "discovery", use_endpoint},
    {node_kinds, "patches", use_pod_patches},
    {"JoinConfiguration", "controlPlane", "Use the cluster's pools.control, and the policy's apiEndpoint."},
    {"UpgradeConfiguration", "apply.patches", use_pod_patches},
    {"UpgradeConfiguration", "node.patches", use_pod_patches},
}};

// In a merge patch, anything but a map on the way to a field replaces that field too.
void refuse_if_patched(const OwnedField& owned, const YamlNode& patch, std::string path,
                       DiagnosticCollector& collector) {
  const auto whole = fmt::format("{}.{}", path, owned.path);
  const YamlNode* node = &patch;
  for (const auto& key : split(owned.path, '.')) {
    if (node->type != YamlNode::Type::Map) {
      collector.error(node->position, path + " must be a map, since repool sets fields of it",
                      "Give only the fields that you change.");
      return;
    }
    node = &(*node)[key];
    if (node->position.source == &no_source) return;
    path += "." + key;
  }
  collector.error(node->position, whole + " is repool's to set", std::string(owned.instead));
}

// Go's durations, such as 8760h0m0s.
std::optional<double> hours_in(std::string_view text) {
  const std::map<std::string_view, double> per_hour{{"h", 1}, {"m", 60}, {"s", 3600}};
  double hours = 0;
  while (!text.empty()) {
    double number = 0;
    const auto read =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    text.remove_prefix(static_cast<std::size_t>(read.ptr - text.data()));
    const auto unit = per_hour.find(text.substr(0, 1));
    if (read.ec != std::errc() || unit == per_hour.end()) return std::nullopt;
    hours += number / unit->second;
    text.remove_prefix(1);
  }
  return hours;
}

// A certificate that is due for renewal when it is new would keep the control nodes rolling.
void check_validity_period(const YamlNode& period, const std::string& path, DiagnosticCollector& collector) {
  constexpr double fewest_hours = 90 * 24;
  if (period.type == YamlNode::Type::Null) return;
  const auto hours = hours_in(period.text);
  if (hours && *hours >= fewest_hours) return;
  collector.error(period.position, path + (hours ? " is under 90 days" : " is not a duration in h, m and s"),
                  "Certificates are renewed 60 days before they expire. Give 2160h or more.");
}

bool is_argument_list(const nlohmann::json& list) {
  return list.is_array() && std::all_of(list.begin(), list.end(), [](const nlohmann::json& item) {
           return item.contains("name") && item.at("name").is_string() &&
                  item.value("value", nlohmann::json("")).is_string();
         });
}

// Older guides write them as a map, which kubeadm would refuse only once a node is drained.
void check_arguments(const YamlNode& node, const nlohmann::json& json, const std::string& path,
                     DiagnosticCollector& collector) {
  for (const auto& entry : node.entries) {
    const auto& key = entry.key->text;
    if (!json.contains(key)) continue;
    const auto& value = json.at(key);
    const auto below = path + "." + shortened(key);
    if (key != "extraArgs" && key != "kubeletExtraArgs") {
      check_arguments(*entry.value, value, below, collector);
    } else if (!value.is_null() && !is_argument_list(value)) {
      collector.error(entry.value->position, below + " must be a list of names and values that are text",
                      "Write each as `- {name: v, value: \"2\"}`, with numbers and booleans in quotes.");
    }
  }
}

void check_pod_patch(const Field& target, const nlohmann::json& patch, DiagnosticCollector& collector) {
  if (target.key.ends_with("Configuration") || patch.contains("spec") || patch.contains("metadata")) return;
  collector.warn(target.key_position, target.path + " has neither spec nor metadata, so it changes nothing",
                 "It patches a Pod: put containers and volumes under spec. For flags, use extraArgs in the "
                 "patch of ClusterConfiguration.");
}

// A warning, since pods on the host's network count towards maxPods and take no address.
void check_max_pods(const YamlNode& node, const nlohmann::json& most, const std::string& path,
                    DiagnosticCollector& collector) {
  // All of a /24 but its first, its last and the bridge's.
  constexpr int pod_addresses = 253;
  if (!most.is_number() || most.get<double>() <= pod_addresses) return;
  collector.warn(
      node.position,
      fmt::format("{} is {}, but a node's /24 has addresses for {} pods", path, most.dump(), pod_addresses),
      fmt::format("Further pods would be scheduled there and never start, unless they use the host's "
                  "network. Give {} or less.",
                  pod_addresses));
}

}  // namespace

StringMap read_patches(const Field& field, const YamlNode& source, const PodNetwork& network,
                       DiagnosticCollector& collector) {
  StringMap patches;
  for (const auto& target : field.children) {
    const auto& patch = source[target.key];
    if (!target || patch.entries.empty()) continue;
    for (const auto& owned : owned_fields) {
      if (owned.kinds.empty() || owned.kinds.find(target.key) != std::string_view::npos)
        refuse_if_patched(owned, patch, target.path, collector);
    }
    if (target.key == "ClusterConfiguration") {
      for (const auto* key : {"certificateValidityPeriod", "caCertificateValidityPeriod"})
        check_validity_period(patch[key], target.path + "." + key, collector);
    }
    const auto json = read_free_form(patch, target.path, collector);
    check_arguments(patch, json, target.path, collector);
    check_pod_patch(target, json, collector);
    if (target.key == "KubeletConfiguration" && network.routed && json.contains("maxPods"))
      check_max_pods(patch["maxPods"], json.at("maxPods"), target.path + ".maxPods", collector);
    patches[target.key] = compact_json(json);
  }
  return patches;
}

void note_patched_parts(Settings& settings) {
  const auto patch = [&](const char* target) {
    return settings.patches.contains(target) ? settings.patches.at(target) : "{}";
  };
  const auto cluster = nlohmann::json::parse(patch("ClusterConfiguration"));
  const nlohmann::json::json_pointer tag("/etcd/local/imageTag");
  if (cluster.contains(tag) && cluster[tag].is_string()) settings.etcd_tag = cluster[tag];
  if (mentions(patch("etcd"), {"\"image\":"})) settings.etcd_tag = "of the patch named etcd";
  settings.has_own_encryption =
      mentions(patch("ClusterConfiguration") + patch("kube-apiserver"), {"encryption-provider-config"});
}

}  // namespace repool::manifest
