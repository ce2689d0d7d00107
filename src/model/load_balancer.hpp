// A cluster's load balancer: its DNS names, and what it forwards.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

namespace repool {

struct LoadBalancerDns {
  std::string provider;
  std::string zone;
  std::string hostname;  // Empty: one is generated.
  std::set<std::string> alternative_names;
  bool operator==(const LoadBalancerDns&) const = default;
};

struct LoadBalancerRole {
  std::string protocol;
  int port = 0;
  int target_port = 0;
  std::set<std::string> target_pools;
  std::string target;  // The manifest's older way to name nodes. Empty if there are target pools.
  std::optional<bool> proxy_protocol;
  std::optional<bool> sticky_sessions;
  auto operator<=>(const LoadBalancerRole&) const = default;
};

struct LoadBalancer {
  LoadBalancerDns dns;
  std::set<LoadBalancerRole> roles;
  bool operator==(const LoadBalancer&) const = default;
};

// "k8s.example.com at names (tcp 6443 to 6443 of rack)". The status stores this, so its form may not change.
std::string describe(const LoadBalancer& balancer);
std::map<std::string, std::string> describe(const std::map<std::string, LoadBalancer>& balancers);

}  // namespace repool
