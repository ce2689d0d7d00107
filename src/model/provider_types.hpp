// What is known of each `providerType`.
#pragma once

#include <string_view>

namespace repool {

// What makes its machines.
enum class Driver {
  Module,         // An OpenTofu module that the policy names,
  ShippedModule,  // or else repool's own.
  Native,         // Code in src/providers/, listed in its registry/.
};

struct ProviderType {
  std::string_view name;
  std::string_view secret_keys;    // The required ones, separated by spaces.
  std::string_view optional_keys;  // Likewise.
  std::string_view long_key;       // The one whose value may have several lines.
  Driver driver = Driver::Module;
  bool machines = true;
  bool dns = false;
  bool spot = false;
  std::string_view retired;  // What to do instead.
};

// Null if there is none of that name.
const ProviderType* find_provider_type(std::string_view name);
Driver driver_of(std::string_view type);
// A Node's spec.providerID, as that cloud's controllers read it. Empty if repool does not know the form.
std::string provider_id(std::string_view type, const std::string& zone, const std::string& server_id);

}  // namespace repool
