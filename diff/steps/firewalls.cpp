#include "diff/steps/firewalls.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "model/text.hpp"

namespace repool::diff {
namespace {

// As the providers have them. If those were not asked, as the record says.
std::vector<FirewallState> known_firewalls(const ClusterInput& input) {
  const auto& seen = input.observation;
  if (!seen.assumed || !seen.cloud.firewalls.empty()) return seen.cloud.firewalls;
  std::vector<FirewallState> firewalls;
  if (input.record == nullptr || input.target == Target::Sandbox) return firewalls;
  for (const auto& pool : input.record->pools) {
    if (!pool.hosts.empty() || pool.role == Role::LoadBalancer) continue;
    firewalls.push_back(
        {pool.machine.provider, "", pool.role, sources_for(pool.role, input.record->firewall)});
  }
  return firewalls;
}

void add_change(const char* field, const std::vector<std::string>& before,
                const std::vector<std::string>& after, std::set<std::string>& causes) {
  const auto shown = [](const auto& ranges) { return ranges.empty() ? "unset" : join(ranges, " "); };
  if (before != after) causes.insert(fmt::format("{} {} -> {}", field, shown(before), shown(after)));
}

}  // namespace

void add_firewall_steps(const Inventory& inventory, ClusterPlan& plan) {
  if (inventory.spec == nullptr) return;
  std::map<std::string, std::set<std::string>> by_provider;
  for (const auto& firewall : known_firewalls(inventory.input)) {
    auto& causes = by_provider[firewall.provider];
    const auto wanted = sources_for(firewall.role, inventory.policy.firewall);
    add_change("sshSources", firewall.sources.ssh, wanted.ssh, causes);
    add_change("apiSources", firewall.sources.api, wanted.api, causes);
    if (!firewall.drift.empty()) causes.insert(fmt::format("{}: {}", firewall.name, firewall.drift));
  }
  for (const auto& [provider, causes] : by_provider) {
    if (causes.empty()) continue;
    ClusterStep step{UpdateFirewall{inventory.policy.firewall}, provider,
                     join({causes.begin(), causes.end()}, "; ")};
    if (plan.creates_only) step.hold = queued_until(step, "the commit is accepted");
    plan.cluster_steps.push_back(std::move(step));
  }
}

}  // namespace repool::diff
