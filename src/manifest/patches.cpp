#include "manifest/patches.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "manifest/conversion.hpp"
#include "manifest/spelling.hpp"
#include "model/text.hpp"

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
void refuse_if_patched(const OwnedField& owned, const YamlNode& patch, std::string path, Findings& findings) {
  const auto whole = fmt::format("{}.{}", path, owned.path);
  const YamlNode* node = &patch;
  for (const auto& key : split(owned.path, '.')) {
    if (node->type != YamlNode::Type::Map) {
      findings.error(node->position, path + " must be a map, since repool sets fields of it",
                     "Give only the fields that you change.");
      return;
    }
    node = &(*node)[key];
    if (node->position.source == nullptr) return;
    path += "." + key;
  }
  findings.error(node->position, whole + " is repool's to set", std::string(owned.instead));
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
void check_validity_period(const YamlNode& period, const std::string& path, Findings& findings) {
  constexpr double fewest_hours = 90 * 24;
  if (period.type == YamlNode::Type::Null) return;
  const auto hours = hours_in(period.text);
  if (hours && *hours >= fewest_hours) return;
  findings.error(period.position, path + (hours ? " is under 90 days" : " is not a duration in h, m and s"),
                 "Certificates are renewed 60 days before they expire. Give 2160h or more.");
}

template <typename Number, typename Format>
std::optional<Number> number_from(std::string_view text, Format format) {
  Number number{};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number, format);
  if (read.ec != std::errc() || read.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

// YAML 1.1's numbers, in which 0644 is octal. Null for anything else.
nlohmann::json plain_number(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of(".0123456789") != 0) return nullptr;
  std::string digits(text);
  std::erase(digits, '_');
  const int marked = digits.starts_with("0x")   ? 16
                     : digits.starts_with("0o") ? 8
                     : digits.starts_with("0b") ? 2
                                                : 0;
  const auto whole = marked != 0 ? number_from<std::int64_t>(digits.substr(2), marked)
                                 : number_from<std::int64_t>(digits, digits.starts_with('0') ? 8 : 10);
  if (whole && *whole >= 0) return sign * *whole;
  const auto real = number_from<double>(digits, std::chars_format::general);
  if (!real) return nullptr;
  constexpr double exact_below = 9e15;
  if (*real < exact_below && std::floor(*real) == *real) return sign * static_cast<std::int64_t>(*real);
  return sign * *real;
}

class PatchReader {
 public:
  explicit PatchReader(Findings& findings) : findings_(findings) {}

  nlohmann::json value(const YamlNode& node, const std::string& path) {
    if (node.custom_tag) {
      findings_.error(node.position, path + " has a YAML tag, which is not supported",
                      "Quote text that starts with !.");
    }
    if (node.type == YamlNode::Type::Scalar) return scalar(node, path);
    if (node.type == YamlNode::Type::Map) return map(node, path);
    if (node.type == YamlNode::Type::Null) return nullptr;
    auto list = nlohmann::json::array();
    for (const auto* item : node.items)
      list.push_back(value(*item, fmt::format("{}[{}]", path, list.size())));
    return list;
  }

 private:
  nlohmann::json scalar(const YamlNode& node, const std::string& path) {
    if (node.quoted) return node.text;
    if (const auto flag = parse_flag(node.text)) return *flag;
    auto number = plain_number(node.text);
    if (number.is_null()) return node.text;
    if (number.is_number_float() && number.dump() != node.text) {
      findings_.warn(node.position, fmt::format("{} is read as the number {}", path, number.dump()),
                     "If it is text, quote it.");
    }
    return number;
  }

  nlohmann::json map(const YamlNode& node, const std::string& path) {
    auto json = nlohmann::json::object();
    for (const auto& entry : node.entries) {
      const auto& key = entry.key->text;
      if (entry.key->type != YamlNode::Type::Scalar) {
        findings_.error(entry.key->position, fmt::format("a key in {} is not text", path),
                        "Write `key: value`, with the key in quotes if it is null or starts with a bracket.");
        continue;
      }
      const auto below = path + "." + shortened(key);
      json[key] = value(*entry.value, below);
      if (key == "extraArgs" || key == "kubeletExtraArgs") check_arguments(*entry.value, json[key], below);
    }
    return json;
  }

  // Older guides write them as a map, which kubeadm would refuse only once a node is drained.
  void check_arguments(const YamlNode& node, const nlohmann::json& list, const std::string& path) {
    const auto is_argument = [](const nlohmann::json& item) {
      return item.contains("name") && item.at("name").is_string() &&
             item.value("value", nlohmann::json("")).is_string();
    };
    if (list.is_null() || (list.is_array() && std::all_of(list.begin(), list.end(), is_argument))) return;
    findings_.error(node.position, path + " must be a list of names and values that are text",
                    "Write each as `- {name: v, value: \"2\"}`, with numbers and booleans in quotes.");
  }

  Findings& findings_;
};

}  // namespace

StringMap read_patches(const Field& field, const YamlNode& source, Findings& findings) {
  StringMap patches;
  for (const auto& target : field.children) {
    const auto& patch = source[target.key];
    if (!target || patch.entries.empty()) continue;
    for (const auto& owned : owned_fields) {
      if (owned.kinds.empty() || owned.kinds.find(target.key) != std::string_view::npos)
        refuse_if_patched(owned, patch, target.path, findings);
    }
    if (target.key == "ClusterConfiguration") {
      for (const auto* key : {"certificateValidityPeriod", "caCertificateValidityPeriod"})
        check_validity_period(patch[key], target.path + "." + key, findings);
    }
    patches[target.key] = PatchReader(findings)
                              .value(patch, target.path)
                              .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  return patches;
}

}  // namespace repool::manifest
