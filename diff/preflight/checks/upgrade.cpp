#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "diff/preflight/checks/checks.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

enum class RangeCover { None, Partly, All };

RangeCover cover_of(const VersionRange& range, const Version& version, bool any_patch) {
  const Version first{version.major, version.minor, any_patch ? 0 : version.patch};
  const Version last{version.major, version.minor,
                     any_patch ? std::numeric_limits<int>::max() : version.patch};
  if ((range.lowest && last < *range.lowest) || (range.below && first >= *range.below))
    return RangeCover::None;
  const bool whole = (!range.lowest || first >= *range.lowest) && (!range.below || last < *range.below);
  return whole ? RangeCover::All : RangeCover::Partly;
}

std::string range_text(const VersionRange& range) {
  std::vector<std::string> bounds;
  if (range.lowest) bounds.push_back("at least " + to_string(*range.lowest));
  if (range.below) bounds.push_back("below " + to_string(*range.below));
  return join(bounds, " and ");
}

// The texts of a known risk are a user's, with or without a full stop.
void add_sentence(std::string& text, std::string_view sentence) {
  sentence = trim(sentence);
  if (sentence.empty()) return;
  if (!text.empty()) text += std::string_view(".!?").find(text.back()) == std::string_view::npos ? ". " : " ";
  text += sentence;
}

// `limits` are the ranges that cover only some of the patches that the upgrade edge may be made with.
Risk known_risk_on(const UpgradeEdge& upgrade_edge, const KnownRisk& known,
                   const std::vector<std::string>& limits) {
  Risk risk{.name = known.name,
            .severity = limits.empty() ? known.severity : Severity::Warning,
            .objects = {"Version " + name_of(upgrade_edge)},
            .version = name_of(upgrade_edge)};
  add_sentence(risk.message, known.message);
  add_sentence(risk.remedy, known.remedy);
  if (!limits.empty()) {
    add_sentence(risk.message, fmt::format("It holds only for an upgrade {}.", join(limits, ", ")));
    add_sentence(risk.remedy, "A patch release outside that range avoids it.");
  }
  if (!known.url.empty()) add_sentence(risk.remedy, "See " + known.url);
  return risk;
}

Risk removal_of(const ApiUse& use, const UpgradeEdge& upgrade_edge) {
  std::vector<std::string> signs;
  std::string remedy = "Move its clients and manifests to a newer version of the API.";
  if (!use.users.empty()) {
    signs.push_back(list_some(use.users));
    remedy += " Then write each object again through that version, or clear its managedFields.";
  }
  if (use.requested) {
    signs.emplace_back("the API server has had requests for it");
    remedy +=
        " The audit log names the clients. The metric apiserver_requested_deprecated_apis, which shows the "
        "requests, is cleared only by the API server's restart.";
  }
  return {.name = risk_name("RemovedApi"),
          .message = fmt::format("Kubernetes v1.{} no longer serves {} in {}, which is in use: {}.",
                                 use.removed_in_minor, use.resource, use.api, join(signs, "; ")),
          .remedy = remedy,
          .objects = {fmt::format("API {}/{}", use.api, use.resource)},
          .version = name_of(upgrade_edge)};
}

Risk skew_of(const Version& kubelet, const std::set<std::string>& names, const Version& api_server) {
  const std::vector<std::string> nodes(names.begin(), names.end());
  const auto subject = fmt::format("the kubelet of {} runs {}", list_some(nodes), to_string(kubelet));
  Risk risk{.name = risk_name("VersionSkew")};
  for (const auto& node : nodes) risk.objects.push_back("Node " + node);
  if (kubelet.minor > api_server.minor) {
    risk.message = fmt::format("{}, which is newer than an API server of v1.{}.", subject, api_server.minor);
    risk.remedy = fmt::format(
        "Upgrade the control plane to v1.{} first, or replace those nodes with ones of "
        "its version.",
        kubelet.minor);
  } else {
    risk.message = fmt::format("{}, which is more than {} minor releases behind an API server of v1.{}.",
                               subject, most_skew_of(kubelet), api_server.minor);
    const Version three_behind{1, api_server.minor - 3, 0};
    risk.remedy = fmt::format("Upgrade or replace those nodes first, so that they run v1.{} or later.",
                              api_server.minor - most_skew_of(three_behind));
  }
  return risk;
}

}  // namespace

std::string name_of(const UpgradeEdge& upgrade_edge) {
  return upgrade_edge.to_any_patch ? fmt::format("v{}.{}", upgrade_edge.to.major, upgrade_edge.to.minor)
                                   : to_string(upgrade_edge.to);
}

std::vector<UpgradeEdge> upgrade_edges_between(const Version& from, const Version& to) {
  if (to <= from) return {};
  std::vector<UpgradeEdge> upgrade_edges{{.from = from, .to = to}};
  while (to.minor - upgrade_edges.back().from.minor > 1 && std::ssize(upgrade_edges) < most_upgrade_edges) {
    const Version passed{from.major, upgrade_edges.back().from.minor + 1, 0};
    upgrade_edges.back().to = passed;
    upgrade_edges.back().to_any_patch = true;
    upgrade_edges.push_back({.from = passed, .to = to, .from_any_patch = true});
  }
  return upgrade_edges;
}

std::vector<Risk> known_risks(const Policy& policy, const UpgradeEdge& upgrade_edge) {
  std::vector<Risk> risks;
  for (const auto& known : policy.known_risks) {
    const auto from = cover_of(known.from, upgrade_edge.from, upgrade_edge.from_any_patch);
    const auto to = cover_of(known.to, upgrade_edge.to, upgrade_edge.to_any_patch);
    if (from == RangeCover::None || to == RangeCover::None) continue;
    std::vector<std::string> limits;
    if (from == RangeCover::Partly) limits.push_back("from a version that is " + range_text(known.from));
    if (to == RangeCover::Partly) limits.push_back("to a version that is " + range_text(known.to));
    risks.push_back(known_risk_on(upgrade_edge, known, limits));
  }
  return risks;
}

std::vector<Risk> removed_api_risks(const ClusterSnapshot& snapshot, const UpgradeEdge& upgrade_edge) {
  std::vector<Risk> risks;
  for (const auto& use : snapshot.cluster_objects.api_uses) {
    if (upgrade_edge.from.minor < use.removed_in_minor && use.removed_in_minor <= upgrade_edge.to.minor)
      risks.push_back(removal_of(use, upgrade_edge));
  }
  return risks;
}

std::vector<Risk> skew_risks(const std::vector<const Node*>& nodes, const Version& api_server) {
  std::map<Version, std::set<std::string>> skewed;
  for (const auto* node : nodes) {
    const auto kubelet = parse_version(node->kubelet_version);
    if (!kubelet) continue;
    // The policy is about minor releases: a kubelet may be ahead by a patch.
    const int behind = api_server.minor - kubelet->minor;
    if (behind < 0 || behind > most_skew_of(*kubelet)) skewed[*kubelet].insert(node->name);
  }
  std::vector<Risk> risks;
  risks.reserve(skewed.size());
  for (const auto& [kubelet, names] : skewed) risks.push_back(skew_of(kubelet, names, api_server));
  return risks;
}

}  // namespace repool::diff
