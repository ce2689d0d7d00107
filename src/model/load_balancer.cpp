#include "model/load_balancer.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace repool {
namespace {

std::string describe_role(const LoadBalancerRole& role) {
  const auto& pools = role.target_pools;
  auto text = fmt::format("{} {} to {} of {}", role.protocol, role.port, role.target_port,
                          pools.empty() ? role.target : list_some({pools.begin(), pools.end()}, 20));
  if (role.proxy_protocol) text += fmt::format(", proxyProtocol {}", *role.proxy_protocol);
  if (role.sticky_sessions) text += fmt::format(", stickySessions {}", *role.sticky_sessions);
  return text;
}

}  // namespace

std::string describe(const LoadBalancer& balancer) {
  std::set<std::string> roles;
  for (const auto& role : balancer.roles) roles.insert(describe_role(role));
  const auto& dns = balancer.dns;
  return fmt::format("{}.{} at {}{}{} ({})", dns.hostname.empty() ? "(generated)" : dns.hostname, dns.zone,
                     dns.provider, dns.alternative_names.empty() ? "" : ", also ",
                     fmt::join(dns.alternative_names, ", "), fmt::join(roles, "; "));
}

std::map<std::string, std::string> describe(const std::map<std::string, LoadBalancer>& balancers) {
  std::map<std::string, std::string> texts;
  for (const auto& [name, balancer] : balancers) texts[name] = describe(balancer);
  return texts;
}

}  // namespace repool
