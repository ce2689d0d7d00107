#include "manifest/policy/risk_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// With `risk_names::acceptable` and NodeLocked, these are all that docs/changes.md and docs/preflight.md
// list.
constexpr std::array firm_blockers{risk_names::version_skew,
                                   risk_names::wrong_branch,
                                   risk_names::wrong_path,
                                   risk_names::wrong_repository,
                                   risk_names::older_commit,
                                   "ClusterLost",
                                   "CommitRefused",
                                   "DestroyNotAllowed",
                                   "ForeignCluster",
                                   "ForeignHost",
                                   "HostInUse",
                                   "HostKeyChanged",
                                   "HostLeftOver",
                                   "ImmutableField",
                                   "InvalidMachine",
                                   "InvalidManifest",
                                   "MissingModule",
                                   "MissingSecret",
                                   "NameTaken",
                                   "NetworkChange",
                                   "NetworkTooSmall",
                                   "NewerFormat",
                                   "NoStateBackend",
                                   "ProviderChange",
                                   "Unsupported",
                                   "UntrustedCommit",
                                   "VersionDowngrade",
                                   "VersionSkip"};
constexpr std::array own_warnings{risk_names::stateful_without_budget,
                                  risk_names::single_replica,
                                  risk_names::replicas_on_one_node,
                                  risk_names::empty_dir_data,
                                  risk_names::host_path_left_behind,
                                  risk_names::zero_grace_period,
                                  risk_names::waits_for_job,
                                  risk_names::do_not_disrupt_ignored,
                                  risk_names::long_grace_period,
                                  risk_names::placement_unknown,
                                  risk_names::unhealthy_node,
                                  risk_names::unhealthy_etcd,
                                  risk_names::certificates_expiring,
                                  risk_names::gate_matches_nothing,
                                  risk_names::not_checked,
                                  risk_names::capacity_loss,
                                  risk_names::guard_lifted,
                                  "ApiDowntime",
                                  "BackendChange",
                                  "BaseInvalid",
                                  "ClusterDestroyed",
                                  "DrainSkipped",
                                  "LoadBalancerChange",
                                  "MachineNotice",
                                  "NoExecuteTaint",
                                  "NotObserved"};

bool lists_risk(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void warn_needless(const Field& entry, const std::string& name, DiagnosticCollector& collector) {
  collector.warn(entry.position, fmt::format("{} is only a warning, and needs no accepting", in_quotes(name)),
                 "Take it out. A warning is shown either way, and refuses nothing.");
}

void warn_unacceptable(const Field& entry, const std::string& name, DiagnosticCollector& collector) {
  collector.warn(
      entry.position, fmt::format("nothing accepts {}, not even force, so it is ignored", in_quotes(name)),
      name == risk_names::node_locked ? "Take it out. A locked node is waited for until its lock is removed."
                                      : "Take it out, and mend what the plan names.");
}

// RISK/KIND/NAME, where the name may have slashes of its own.
bool names_an_object(const std::string& entry) {
  const auto parts = split(entry, '/');
  return parts.size() >= 3 && join(parts, "/") == entry && entry.find(' ') == std::string::npos;
}

}  // namespace

bool is_own_risk(std::string_view name) {
  return name == risk_names::node_locked || lists_risk(risk_names::acceptable, name) ||
         lists_risk(firm_blockers, name) || lists_risk(own_warnings, name);
}

std::set<std::string> read_accepted_risks(const Field& list,
                                          const std::optional<std::vector<KnownRisk>>& known,
                                          DiagnosticCollector& collector) {
  std::vector<std::string> blockers(risk_names::acceptable.begin(), risk_names::acceptable.end());
  std::vector<std::string> warnings(own_warnings.begin(), own_warnings.end());
  if (known) {
    for (const auto& risk : *known)
      (risk.severity == Severity::Blocker ? blockers : warnings).push_back(risk.name);
  }
  std::set<std::string> accepted;
  for (const auto& risk : list.children) {
    if (!risk) continue;
    const auto name = risk.text.substr(0, risk.text.find_first_of("/ "));
    if (lists_risk(blockers, name) && (name == risk.text || names_an_object(risk.text))) {
      accepted.insert(risk.text);
    } else if (lists_risk(blockers, name)) {
      collector.warn(
          risk.position, fmt::format("{} names no object, and is ignored", in_quotes(risk.text)),
          fmt::format("Write {0}/KIND/NAME, or {0}/KIND/NAMESPACE/NAME, as the plan prints it.", name));
    } else if (lists_risk(warnings, name)) {
      warn_needless(risk, name, collector);
    } else if (is_own_risk(name)) {
      warn_unacceptable(risk, name, collector);
    } else if (known) {
      collector.warn(risk.position,
                     fmt::format("{} is not a risk that can be accepted, and is ignored", in_quotes(name)),
                     suggestion(name, blockers));
    }
  }
  return accepted;
}

}  // namespace repool::manifest
