// The providers of dynamic pools: how each is reached, and what it offers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/firewall.hpp"
#include "model/host.hpp"
#include "model/machine.hpp"
#include "model/provider_types.hpp"

namespace repool {

// A provider's entry in the RolloutPolicy. The JSON has sorted keys, and is empty if nothing is given.
struct ModuleSettings {
  std::string source;          // "./FOLDER" from the repository's root, or an OpenTofu module address.
  std::string backend_type;    // Where its state is kept, such as "s3",
  std::string backend_config;  // and that backend's arguments, as a JSON object.
  std::string settings;        // For the module itself, as a JSON object.
  auto operator<=>(const ModuleSettings&) const = default;
};

// It holds no secret, and is kept in the status for as long as there may be anything of ours at it.
struct CloudProvider {
  std::string name;
  std::string type;
  SecretRef secret;
  ModuleSettings module;
  bool operator==(const CloudProvider&) const = default;
};

using CloudProviders = std::map<std::string, CloudProvider>;  // By name.

using ModuleEntries = std::set<std::pair<std::string, ModuleSettings>>;  // Each with its provider's name.

// The entry that leads to this provider's machines: its own, else one of its name and backend. Null if there
// is none.
const ModuleSettings* entry_of(const ModuleEntries& entries, const CloudProvider& provider);

// Served without a module.
inline bool is_native(const CloudProvider& provider) { return driver_of(provider.type) == Driver::Native; }
// Its own, or the one that repool ships.
inline bool has_module(const CloudProvider& provider) {
  return !is_native(provider) &&
         (!provider.module.source.empty() || driver_of(provider.type) == Driver::ShippedModule);
}
inline bool is_usable(const CloudProvider& provider) {
  return is_native(provider) || (has_module(provider) && !provider.module.backend_type.empty());
}

// In millionths of the currency's unit, before tax.
using Money = std::int64_t;

// Of one machine, with its disk and its address.
struct Price {
  std::string currency;  // Such as "EUR".
  Money hourly = 0;
  Money monthly = 0;
  bool operator==(const Price&) const = default;
};

// What a provider says to a machine spec. The texts are sentences that name the cause and how to fix it.
struct InstanceTypeInfo {
  std::vector<std::string> problems;  // Why no such machine can be made.
  std::vector<std::string> warnings;  // Such as a deprecation, or no stock just now.
  std::optional<Price> price;
  int cpu_count = 0;  // Each is 0 or empty if the provider does not say.
  std::int64_t memory_bytes = 0;
  std::string architecture;  // As Kubernetes names it: "amd64", "arm64".
  bool operator==(const InstanceTypeInfo&) const = default;
};

// Servers that somebody else made for a cluster of this name.
struct ForeignServers {
  std::string provider;
  std::string owner;  // "Claudie", or "repool" for another manifest's.
  std::vector<std::string> names;
  bool operator==(const ForeignServers&) const = default;
};

struct CloudSurvey {
  std::vector<ForeignServers> foreign;
  std::map<std::string, InstanceTypeInfo> offers;  // By spec hash. One that is missing was not asked for.
  std::string key_problem;  // Why there is no SSH key for the machines, though one is needed.
  std::vector<FirewallState> firewalls;
};

// Of a cluster's cloud machines whose price is known.
struct Cost {
  std::string currency;
  Money monthly_before = 0;
  Money monthly_after = 0;
  Money hourly_at_peak = 0;                 // If the steps are taken in their order.
  std::vector<std::string> unpriced_pools;  // The dynamic pools that it leaves out.
  bool operator==(const Cost&) const = default;
};

}  // namespace repool
