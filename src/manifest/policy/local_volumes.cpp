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
    if (const auto& limit = field["maxMiBPerSecond"]) rule.mebibytes_per_second = limit.number;
  }
  return rules;
}

}  // namespace repool::manifest
