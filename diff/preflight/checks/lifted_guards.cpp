#include "diff/preflight/checks/lifted_guards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/inventory.hpp"
#include "model/ipv4.hpp"

namespace repool::diff {
namespace {

class LiftedGuards {
 public:
  void add_if(bool is_lifted, std::string message) {
    if (is_lifted) risks.push_back({risk_name("GuardLifted"), Severity::Warning, std::move(message)});
  }

  void add_if_shorter(const char* field, Duration before, Duration after) {
    add_if(after < before, fmt::format("{} goes down from {} to {}.", field, format_duration(before),
                                       format_duration(after)));
  }

  // For gates, checks and known risks. Whether an edit weakens one cannot be told, so each edit is named.
  template <typename Item>
  void add_removed_or_edited(const char* noun, const std::vector<Item>& before,
                             const std::vector<Item>& after) {
    for (const auto& item : before) {
      const bool is_named = std::ranges::count(after, item.name, &Item::name) > 0;
      add_if(
          std::ranges::count(after, item) == 0,
          fmt::format("{} {} is {}.", noun, item.name, is_named ? "changed, and may hold less" : "removed"));
    }
  }

  void add_wider_windows(const Windows& before, const Windows& after) {
    if (before.empty()) return;
    add_if(after.empty(), "windows are removed, so nodes may be disrupted at any time.");
    for (const auto& window : after) {
      const auto covers_it = [&](const Window& old) {
        return old.zone.name == window.zone.name && (window.days & ~old.days).none() &&
               old.start <= window.start && window.start + window.length <= old.start + old.length;
      };
      add_if(std::ranges::none_of(before, covers_it),
             fmt::format("windows now include {}.", to_string(window)));
    }
  }

  void add_wider_sources(const char* field, const std::vector<std::string>& before,
                         const std::vector<std::string>& after) {
    if (before.empty()) return;
    add_if(after.empty(), fmt::format("firewall.{} is removed, which may open its port to everyone.", field));
    for (const auto& source : after) {
      const auto covers_it = [range = parse_range(source)](const std::string& text) {
        const auto old = parse_range(text);
        return old && range && old->prefix <= range->prefix && old->overlaps(*range);
      };
      add_if(std::ranges::none_of(before, covers_it), fmt::format("firewall.{} now has {}.", field, source));
    }
  }

  std::vector<Risk> risks;
};

void compare_canaries(const CanaryPolicy& before, const std::optional<CanaryPolicy>& after,
                      LiftedGuards& lifted) {
  lifted.add_if(!after, "canary is removed, so no rollout waits for one, and a halted rollout goes on.");
  if (!after) return;
  lifted.add_if(after->nodes > before.nodes,
                fmt::format("canary.nodes goes up from {} to {}.", before.nodes, after->nodes));
  lifted.add_if_shorter("canary.soak", before.soak, after->soak);
  lifted.add_if(after->halt_after > before.halt_after,
                fmt::format("canary.haltAfter goes up from {} to {}.", format_duration(before.halt_after),
                            format_duration(after->halt_after)));
  lifted.add_if(before.needs_approval && !after->needs_approval, "canary.approval is turned off.");
}

// A number and a percentage are compared for the cluster's new size.
void compare_max_unavailable(const Policy& before, const ClusterSpec& spec, LiftedGuards& lifted) {
  int nodes = 0;
  for (const auto& pool : spec.pools) nodes += pool.role == Role::Compute ? pool.max_count : 0;
  const auto written = [](const Policy& policy) {
    return policy.max_unavailable_percent == 0 ? std::to_string(policy.max_unavailable)
                                               : fmt::format("{}%", policy.max_unavailable_percent);
  };
  const auto& after = spec.policy;
  lifted.add_if(after.most_unavailable(nodes) > before.most_unavailable(nodes) ||
                    (before.max_unavailable_percent > 0 &&
                     after.max_unavailable_percent > before.max_unavailable_percent),
                fmt::format("maxUnavailable goes up from {} to {}.", written(before), written(after)));
}

// Every field of a policy that guards anything has a line here.
void compare_policies(const Policy& before, const Policy& after, LiftedGuards& lifted) {
  lifted.add_if(before.suspended && !after.suspended, "suspend is turned off, so steps are taken again.");
  lifted.add_if(before.checks_only && !after.checks_only,
                "mode is no longer Preflight, so commits are applied.");
  lifted.add_wider_windows(before.windows, after.windows);
  lifted.add_wider_sources("sshSources", before.firewall.ssh, after.firewall.ssh);
  lifted.add_wider_sources("apiSources", before.firewall.api, after.firewall.api);
  lifted.add_removed_or_edited("gate", before.gates, after.gates);
  for (const auto& gate : after.gates) {
    lifted.add_if(
        gate.guards != GuardedData() && std::ranges::count(before.gates, gate.name, &Gate::name) == 0,
        fmt::format("gate {} is added, and lets machines go with the data that it guards.", gate.name));
  }
  lifted.add_removed_or_edited("known risk", before.known_risks, after.known_risks);
  lifted.add_if(!before.force && after.force,
                "force is turned on, which accepts every risk that can be accepted.");
  for (const auto& risk : after.accept_risks)
    lifted.add_if(!before.accept_risks.contains(risk), fmt::format("acceptRisks now has {}.", risk));
  lifted.add_if(before.upgrade_in_place && !after.upgrade_in_place,
                "upgrade is no longer InPlace, so a new version replaces machines.");
  lifted.add_removed_or_edited("check", before.checks, after.checks);
  if (before.canary) compare_canaries(*before.canary, after.canary, lifted);
  lifted.add_if_shorter("minReadySeconds", before.min_ready.value_or(10s), after.min_ready.value_or(10s));
  lifted.add_if_shorter("deadAfter", before.dead_after, after.dead_after);
  if (after.max_node_age) {
    lifted.add_if(!before.max_node_age, "maxNodeAge is set, so old machines are replaced with no commit.");
    lifted.add_if_shorter("maxNodeAge", before.max_node_age.value_or(0s), *after.max_node_age);
  }
  lifted.add_if(after.repairs < before.repairs,
                after.repairs == Repairs::Replace
                    ? "repairs becomes Replace, so dead machines are deleted."
                    : "repairs becomes Restart, so dead machines are rebooted.");
}

void compare_drains(const DrainPolicy& before, const DrainPolicy& after, LiftedGuards& lifted) {
  const bool deletes = after.on_timeout == OnDrainTimeout::DeleteNode;
  lifted.add_if(
      deletes && before.on_timeout != after.on_timeout,
      "drain.onTimeout becomes DeleteNode, so a machine is deleted under pods that cannot be evicted.");
  if (deletes) lifted.add_if_shorter("drain.timeout", before.timeout, after.timeout);
  lifted.add_if(!before.allow_unmanaged_pods && after.allow_unmanaged_pods,
                "drain.allowUnmanagedPods is turned on, so pods that nothing makes again are evicted.");
  lifted.add_if_shorter("drain.unreachableTimeout", before.unreachable_timeout, after.unreachable_timeout);
  lifted.add_if_shorter("drain.brokenAfter", before.broken_after, after.broken_after);
  if (after.job_timeout) {
    lifted.add_if(!before.job_timeout,
                  "drain.jobTimeout is set, so jobs that cannot be retried are evicted after it.");
    lifted.add_if_shorter("drain.jobTimeout", before.job_timeout.value_or(0s), *after.job_timeout);
  }
}

// A cluster that has left the manifests is held only by these.
Policy policy_for_destruction(const ClusterSpec& before, const Desired& after) {
  auto policy = before.policy;
  const auto found = after.destroy_rules.find(before.manifest);
  const auto rules = found == after.destroy_rules.end() ? DestroyRules() : found->second;
  policy.suspended = rules.suspended;
  policy.windows = rules.windows;
  policy.checks_only = after.any_checks_only;
  return policy;
}

}  // namespace

std::vector<Risk> lifted_guards(const std::string& cluster, const Desired& before, const Desired& after) {
  LiftedGuards lifted;
  lifted.add_if(after.allow_destroy.contains(cluster) && !before.allow_destroy.contains(cluster),
                fmt::format("allowDestroy now names {}.", cluster));
  if (const auto* old = find_spec(before, cluster)) {
    const auto* spec = find_spec(after, cluster);
    const auto policy = spec != nullptr ? spec->policy : policy_for_destruction(*old, after);
    compare_policies(old->policy, policy, lifted);
    if (spec != nullptr) compare_max_unavailable(old->policy, *spec, lifted);
    compare_drains(old->policy.drain, policy.drain, lifted);
    lifted.add_if(spec != nullptr && std::ranges::any_of(old->addons, &Addon::is_built_in) &&
                      std::ranges::none_of(spec->addons, &Addon::is_built_in),
                  "enforceNetworkPolicies is turned off, so NetworkPolicies have no effect.");
  }
  return std::move(lifted.risks);
}

}  // namespace repool::diff
