#include "model/cloud.hpp"

namespace repool {

const ModuleSettings* entry_of(const ModuleEntries& entries, const CloudProvider& provider) {
  const auto& own = provider.module;
  if (const auto same = entries.find({provider.name, own}); same != entries.end()) return &same->second;
  for (const auto& [name, entry] : entries) {
    const bool same_state =
        entry.backend_type == own.backend_type && entry.backend_config == own.backend_config;
    if (name == provider.name && same_state && entry.source.empty() == own.source.empty()) return &entry;
  }
  return nullptr;
}

}  // namespace repool
