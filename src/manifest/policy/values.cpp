#include "manifest/policy/values.hpp"

namespace repool::manifest {

Duration read_duration(const Field& field, Duration otherwise, DiagnosticCollector& collector) {
  if (!field) return otherwise;
  const auto duration = parse_duration(field.text);
  if (!duration)
    collector.error(field.position, field.path + " is more than ten years", "Give a shorter time.");
  return duration.value_or(otherwise);
}

const YamlNode& written_item(const YamlNode& list, std::size_t index) {
  static const YamlNode none;  // Under a misspelt key, there is a field but no source of that name.
  return index < list.items.size() ? *list.items[index] : none;
}

}  // namespace repool::manifest
