// The versions of Kubernetes, containerd and etcd, against the table of releases.
#include <fmt/format.h>

#include <set>

#include "diff/preflight/checks/plan.hpp"
#include "diff/steps/etcd_upgrade.hpp"
#include "model/releases.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

std::vector<std::string> as_objects(std::vector<std::string> nodes) {
  for (auto& node : nodes) node.insert(0, "Node ");
  return nodes;
}

void add_release_risks(const Inventory& inventory, std::vector<Risk>& risks) {
  const auto& version = inventory.target_version;
  const auto& seen = inventory.input.observation;
  const auto recommended = recommended_version();
  if (const auto day = ended_on(version, seen.assumed ? Time() : seen.at)) {
    risks.push_back({risk_name("VersionEnded"), Severity::Warning,
                     fmt::format("Kubernetes 1.{} has had no security fixes since {:.10}{}.", version.minor,
                                 format_time(std::chrono::sys_days(*day)),
                                 version.minor < release_of(version).newest.minor ? " or earlier" : ""),
                     recommended.minor > version.minor
                         ? fmt::format("Use a newer release, such as {}. An existing cluster upgrades by one "
                                       "minor release per commit.",
                                       number_of(recommended))
                         : "Upgrade repool, and then the cluster."});
  } else if (version.minor > newest_release().newest.minor) {
    risks.push_back({risk_name("VersionUnknown"), Severity::Warning,
                     fmt::format("this repool knows Kubernetes up to 1.{}, so it cannot check what 1.{} "
                                 "needs of containerd, etcd and the hosts.",
                                 newest_release().newest.minor, version.minor),
                     "Check the version for a typo, or upgrade repool."});
  }
}

void add_containerd_risks(const Inventory& inventory, const ClusterPlan& plan, std::vector<Risk>& risks) {
  const auto& version = inventory.target_version;
  std::set<std::string_view> upgraded;
  for (const auto& step : plan.steps) {
    if (maintenance_of(step).upgrade) upgraded.insert(step.node.name);
  }
  std::vector<std::string> too_old;
  std::vector<std::string> untested;
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by == nullptr || !state.host_says(&HostState::set_up) || !state.host->containerd)
      continue;
    const bool is_upgraded = upgraded.contains(state.identity.name);
    if (is_upgraded && state.host->owns_containerd) continue;
    if (is_upgraded && state.version < version && *state.host->containerd < required_containerd(version)) {
      too_old.push_back(state.identity.name);
    } else if (*state.host->containerd < release_of(version).containerd) {
      untested.push_back(state.identity.name);
    }
  }
  const auto remedy = fmt::format(
      "Install containerd {} or later there. repool does so in a node's next upgrade if the host has the "
      "file "
      "/etc/containerd/installed-by-repool.",
      number_of(release_of(version).containerd));
  if (!too_old.empty()) {
    risks.push_back({risk_name("ContainerdTooOld"), Severity::Blocker,
                     fmt::format("the kubelet of {} does not start with the containerd of {}.",
                                 to_string(version), list_some(too_old)),
                     remedy, as_objects(too_old)});
  }
  if (!untested.empty()) {
    risks.push_back(
        {risk_name("ContainerdUntested"), Severity::Warning,
         fmt::format("the containerd of {} is older than any that is supported with Kubernetes 1.{}.",
                     list_some(untested), version.minor),
         remedy, as_objects(untested)});
  }
}

void add_etcd_risk(const Inventory& inventory, std::vector<Risk>& risks) {
  const auto& tag = inventory.spec->settings.etcd_tag;
  if (tag.empty()) return;
  std::vector<std::string> nodes;
  Version needed;
  for (const auto& state : inventory.node_states) {
    const auto patch = missing_etcd_patch(inventory, state);
    if (!patch) continue;
    nodes.push_back(state.identity.name);
    needed = *patch;
  }
  if (nodes.empty()) return;
  risks.push_back(
      {risk_name("EtcdTooOld"), Severity::Blocker,
       fmt::format("the policy takes etcd to {}, but etcd asks for {} on every member first, which {} lacks.",
                   printable(tag), number_of(needed), list_some(nodes)),
       fmt::format("Set etcd.local.imageTag to {}-0 in an earlier commit.", number_of(needed)),
       as_objects(nodes)});
}

}  // namespace

std::vector<Risk> version_risks(const Inventory& inventory, const ClusterPlan& plan) {
  std::vector<Risk> risks;
  // Its version is only a label there.
  if (inventory.input.target != Target::Sandbox) add_release_risks(inventory, risks);
  add_containerd_risks(inventory, plan, risks);
  add_etcd_risk(inventory, risks);
  return risks;
}

}  // namespace repool::diff
