#include "cli/source/new_hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/source_risks.hpp"
#include "diff/state/inventory.hpp"
#include "model/text.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

std::map<std::string, HostLogin> static_hosts_of(const ClusterSpec& spec) {
  std::map<std::string, HostLogin> logins;
  for (const auto& pool : spec.pools) {
    if (pool.role != Role::LoadBalancer) logins.insert(pool.logins.begin(), pool.logins.end());
  }
  return logins;
}

std::map<std::string, HostLogin> unrecorded_hosts_of(const ClusterSpec& spec, const ClusterRecord* record) {
  auto logins = static_hosts_of(spec);
  if (record == nullptr) return logins;
  for (const auto& node : record->nodes) logins.erase(node.host.login.endpoint);
  return logins;
}

// A CI job's checkout of a pull request is a clone, whatever its branch is called.
bool is_on_own_branch(const Options& options, Source& source, const Checkout& checkout,
                      const ClusterRecord* record) {
  const auto& branch = checkout.origin.branch;
  if (branch.empty() || source.check_for_clone(checkout)) return false;
  if (record == nullptr || record->source_branch.empty()) return options.source.ref.empty();
  return branch == record->source_branch && !diff::source_refusal(checkout.origin, record);
}

}  // namespace

void allow_new_hosts(hosts::Options& hosts, NewHosts which, const Options& options, Source& source,
                     HostAccess& access, const Checkout& checkout) {
  std::set<std::pair<std::string, std::string>> allowed;  // Clusters and endpoints.
  for (const auto& spec : checkout.loaded.desired.value().clusters) {
    const auto* record = find_record(checkout.recorded, spec.name);
    const auto logins = unrecorded_hosts_of(spec, record);
    if (logins.empty()) continue;
    if (which == NewHosts::None ||
        (which == NewHosts::IfApplicable && !is_on_own_branch(options, source, checkout, record))) {
      log::info(
          fmt::format("{}: new static hosts are not checked, since this commit may be anyone's; if you "
                      "trust it, run `plan --check-hosts` on it",
                      spec.name));
      continue;
    }
    secrets::Needs needs;
    for (const auto& [endpoint, login] : logins) needs[login.secret].push_back(endpoint);
    for (const auto& need : needs) {
      if (const auto problems = secrets::unmet(secrets::Needs{need}, access.resolver()); !problems.empty()) {
        log::info(fmt::format("{}: new static hosts are not checked: {}", spec.name, problems.front()));
        continue;
      }
      for (const auto& endpoint : need.second) allowed.emplace(spec.name, endpoint);
    }
  }
  hosts.may_ask_new_host = [allowed](const std::string& cluster, const HostLogin& login) {
    return allowed.contains({cluster, login.endpoint});
  };
}

void note_silent_hosts(Plan& plan, const Desired& desired, const Observed& observed) {
  for (auto& cluster : plan.clusters) {
    const auto* spec = diff::find_spec(desired, cluster.name);
    const auto seen = observed.clusters.find(cluster.name);
    if (spec == nullptr || seen == observed.clusters.end()) continue;
    StringMap silent;
    for (const auto& [endpoint, host] : seen->second.hosts.candidates) {
      if (host.contact == Contact::Silent) silent[endpoint] = host.problem;
    }
    for (const auto& [node, host] : seen->second.hosts.states) {
      if (host.contact == Contact::Silent) silent[host.found.login.endpoint] = host.problem;
    }
    const auto wanted = static_hosts_of(*spec);
    for (const auto& [endpoint, problem] : silent) {
      if (wanted.contains(endpoint)) cluster.risks.push_back(diff::silent_host(endpoint, problem));
    }
  }
}

}  // namespace repool::cli
