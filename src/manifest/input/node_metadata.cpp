#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t most_annotation_bytes = std::size_t{256} * 1024;

void check_metadata_key(const std::string& key, const Position& where, const Field& section,
                        DiagnosticCollector& collector) {
  // Kubernetes ignores case when it checks an annotation's key.
  const auto checked = section.key == "annotations" ? lower_case(key) : key;
  if (checked.starts_with(keys::own_prefix)) {
    collector.error(
        where, fmt::format("key {} in {} is reserved", in_quotes(key), section.path),
        fmt::format("repool sets the keys below {} itself. Use another prefix.", keys::own_prefix));
  } else if (!is_qualified_name(checked)) {
    collector.error(
        where, fmt::format("key {} in {} is not valid in Kubernetes", in_quotes(key), section.path),
        "Write NAME or example.com/NAME, where NAME has at most 63 letters, digits, '-', '_' and '.', "
        "with a letter or a digit at each end.");
  }
}

StringMap read_string_map(const Field& section, DiagnosticCollector& collector) {
  StringMap map;
  for (const auto& entry : section.children) {
    if (!entry) continue;
    check_metadata_key(entry.key, entry.key_position, section, collector);
    map.emplace(entry.key, entry.text);
  }
  return map;
}

std::vector<Taint> read_taints(const Field& section, DiagnosticCollector& collector) {
  std::vector<Taint> taints;
  Claims claims;
  for (const auto& field : section.children) {
    const auto& key = field["key"];
    if (key) check_metadata_key(key.text, key.position, section, collector);
    if (!key || !field["effect"]) continue;
    Taint taint{key.text, field["value"].text, field["effect"].text};
    const auto identity = taint.key + ":" + taint.effect;
    claims.claim(identity, key.position, "the taint " + in_quotes(identity),
                 "A node can have one taint for each key and effect.", collector);
    taints.push_back(std::move(taint));
  }
  std::ranges::sort(taints);
  return taints;
}

}  // namespace

NodeMetadata read_node_metadata(const Field& pool, DiagnosticCollector& collector) {
  const auto& annotations = pool["annotations"];
  NodeMetadata metadata{read_string_map(pool["labels"], collector), read_string_map(annotations, collector),
                        read_taints(pool["taints"], collector)};
  std::size_t bytes = 0;
  for (const auto& [key, value] : metadata.annotations) bytes += key.size() + value.size();
  if (bytes > most_annotation_bytes) {
    collector.error(annotations.key_position, fmt::format("{} total {} bytes", annotations.path, bytes),
                    "Kubernetes allows a node 256 KiB of annotations. Shorten them.");
  }
  return metadata;
}

}  // namespace repool::manifest
