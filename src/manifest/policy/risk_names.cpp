#include "manifest/policy/risk_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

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
      name == risk_name("NodeLocked") ? "Take it out. A locked node is waited for until its lock is removed."
                                      : "Take it out, and fix what the plan names.");
}

// RISK/KIND/NAME, where the name may have slashes of its own.
bool names_an_object(const std::string& entry) {
  const auto parts = split(entry, '/');
  return parts.size() >= 3 && join(parts, "/") == entry && entry.find(' ') == std::string::npos;
}

}  // namespace

bool is_own_risk(std::string_view name) { return find_risk_type(name) != nullptr; }

std::set<std::string> read_accepted_risks(const Field& list,
                                          const std::optional<std::vector<KnownRisk>>& known,
                                          DiagnosticCollector& collector) {
  std::vector<std::string> blockers;
  std::vector<std::string> warnings;
  for (const auto& type : risk_types) {
    if (type.kind == RiskClass::AcceptableBlocker) blockers.emplace_back(type.name);
    if (type.kind == RiskClass::Warning) warnings.emplace_back(type.name);
  }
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
