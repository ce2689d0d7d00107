// Who may reach a cloud's machines.
#pragma once

#include <string>
#include <vector>

#include "model/machine.hpp"

namespace repool {

// Sorted IPv4 ranges. An empty list leaves its port as the provider makes it.
struct FirewallSources {
  std::vector<std::string> ssh;
  std::vector<std::string> api;

  bool any() const { return !ssh.empty() || !api.empty(); }
  bool operator==(const FirewallSources&) const = default;
};

// Only control nodes serve the API.
inline FirewallSources sources_for(Role role, FirewallSources sources) {
  if (role != Role::Control) sources.api.clear();
  return sources;
}

// One of a cluster's firewalls, as its provider has it.
struct FirewallState {
  std::string provider;
  std::string name;
  Role role = Role::Compute;
  FirewallSources sources;  // Only those that come from a policy.
  // Why it may not do what `sources` says, as "does not cover server x". Empty if it does.
  std::string drift;
  bool operator==(const FirewallState&) const = default;
};

}  // namespace repool
