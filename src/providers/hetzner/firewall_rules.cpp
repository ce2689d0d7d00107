#include "providers/hetzner/firewall_rules.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "model/text.hpp"

namespace repool::hetzner {
namespace {

struct Port {
  const char* protocol;
  int number;
  const char* name;
};

constexpr Port ssh_port{"tcp", 22, "SSH"};
constexpr Port api_port{"tcp", 6443, "Kubernetes API"};
// Nodes at any provider come here, and all else between nodes goes through it.
constexpr Port mesh_port{"udp", 51820, "WireGuard"};
constexpr int highest_port = 65535;

FirewallRule open_rule(const Port& port) {
  return {"in", port.protocol, std::to_string(port.number), {"0.0.0.0/0", "::/0"}, {}, port.name};
}

FirewallRule policy_rule(const Port& port, std::vector<std::string> sources) {
  auto rule = open_rule(port);
  rule.source_ips = std::move(sources);
  rule.description += ", from the RolloutPolicy";
  return rule;
}

bool is_from_policy(const FirewallRule& rule, const Port& port) {
  return rule == policy_rule(port, rule.source_ips);
}

std::pair<int, int> range_of(const FirewallRule& rule) {
  const auto ends = split(rule.port, '-');
  if (ends.empty()) return {1, highest_port};
  return {parse_count(ends.front()).value_or(1), parse_count(ends.back()).value_or(highest_port)};
}

bool opens(const FirewallRule& rule, const Port& port) {
  const auto [first, last] = range_of(rule);
  return rule.direction == "in" && rule.protocol == port.protocol && first <= port.number &&
         port.number <= last;
}

// A range keeps its other ports.
void add_without(const FirewallRule& rule, const Port& port, Rules& rules) {
  const auto [first, last] = range_of(rule);
  for (const auto& [from, to] :
       std::array{std::pair{first, port.number - 1}, std::pair{port.number + 1, last}}) {
    if (from > to) continue;
    rules.push_back(rule);
    rules.back().port = from == to ? std::to_string(from) : fmt::format("{}-{}", from, to);
  }
}

Rules with_port(const Rules& before, const Port& port, const std::vector<std::string>& sources) {
  Rules rules;
  bool is_placed = sources.empty();
  for (const auto& rule : before) {
    if (sources.empty() || !opens(rule, port)) {
      rules.push_back(is_from_policy(rule, port) ? open_rule(port) : rule);
      continue;
    }
    add_without(rule, port, rules);
    if (!std::exchange(is_placed, true)) rules.push_back(policy_rule(port, sources));
  }
  if (!is_placed) rules.push_back(policy_rule(port, sources));
  return rules;
}

std::vector<std::string> sources_of(const Rules& rules, const Port& port) {
  const auto own = std::ranges::find_if(rules, [&](const auto& rule) { return is_from_policy(rule, port); });
  return own == rules.end() ? std::vector<std::string>() : own->source_ips;
}

}  // namespace

Rules first_rules(Role role, const FirewallSources& sources) {
  Rules rules{open_rule(ssh_port), open_rule(mesh_port)};
  if (role == Role::Control) rules.push_back(open_rule(api_port));
  return with_sources(std::move(rules), sources);
}

Rules with_sources(Rules rules, const FirewallSources& sources) {
  rules = with_port(with_port(rules, ssh_port, sources.ssh), api_port, sources.api);
  if (sources.any() && std::ranges::none_of(rules, [](const auto& rule) { return opens(rule, mesh_port); }))
    rules.push_back(open_rule(mesh_port));
  return rules;
}

FirewallSources sources_in(const Rules& rules) {
  return {sources_of(rules, ssh_port), sources_of(rules, api_port)};
}

Json rules_json(const Rules& rules) {
  auto list = Json::array();
  for (const auto& rule : rules) {
    Json json{{"direction", rule.direction}, {"protocol", rule.protocol}};
    if (!rule.port.empty()) json["port"] = rule.port;
    if (!rule.source_ips.empty()) json["source_ips"] = rule.source_ips;
    if (!rule.destination_ips.empty()) json["destination_ips"] = rule.destination_ips;
    if (!rule.description.empty()) json["description"] = rule.description;
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace repool::hetzner
