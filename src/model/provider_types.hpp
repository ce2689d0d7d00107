// What is known of each `providerType`.
#pragma once

#include <string_view>

namespace repool {

struct ProviderType {
  std::string_view name;
  std::string_view secret_keys;    // The required ones, separated by spaces.
  std::string_view optional_keys;  // Likewise.
  std::string_view long_key;       // The one whose value may have several lines.
  bool machines = true;
  bool dns = false;
  bool spot = false;
  std::string_view retired;  // What to do instead.
};

// Null if there is none of that name.
const ProviderType* find_provider_type(std::string_view name);

}  // namespace repool
