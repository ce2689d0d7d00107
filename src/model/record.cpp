#include "model/record.hpp"

#include <array>

namespace repool {
namespace {

constexpr std::array<std::string_view, 5> phase_names{"Converged", "Progressing", "Waiting", "Refused",
                                                      "Failed"};

}  // namespace

std::string to_string(Phase phase) { return std::string(phase_names.at(static_cast<std::size_t>(phase))); }

std::optional<Phase> parse_phase(std::string_view text) {
  for (std::size_t index = 0; index < phase_names.size(); ++index) {
    if (phase_names.at(index) == text) return static_cast<Phase>(index);
  }
  return std::nullopt;
}

const ClusterRecord* find_record(const Recorded& records, const std::string& cluster) {
  const auto entry = records.find(cluster);
  return entry == records.end() ? nullptr : &entry->second;
}

ClusterRecord record_or_blank(const ClusterRecord* record, const std::string& cluster) {
  return record == nullptr ? ClusterRecord{.name = cluster} : *record;
}

}  // namespace repool
