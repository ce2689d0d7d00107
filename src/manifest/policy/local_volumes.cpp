#include "manifest/policy/local_volumes.hpp"

#include "manifest/policy/label_selector.hpp"

namespace repool::manifest {

std::vector<VolumeRule> read_local_volumes(const Field& list, DiagnosticCollector& collector) {
  std::vector<VolumeRule> rules;
  for (const auto& field : list.children) {
    if (!field) continue;
    auto& rule = rules.emplace_back(VolumeRule{
        .ns = field["namespace"].text, .selector = read_label_selector(field["selector"], collector)});
    if (field["action"].text == "Recreate") rule.action = VolumeAction::Recreate;
    const auto& limit = field["maxMiBPerSecond"];
    if (limit) rule.mebibytes_per_second = limit.number;
    if (limit && rule.action == VolumeAction::Recreate)
      collector.warn(limit.key_position, limit.path + " has no effect, since Recreate copies nothing",
                     "Take it out.");
  }
  return rules;
}

}  // namespace repool::manifest
