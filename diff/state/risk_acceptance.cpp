#include "diff/state/risk_acceptance.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::diff {
namespace {

using Objects = std::vector<std::string>;

// LocalDataLoss is accepted piece by piece, as it is found.
bool can_be_accepted(const Policy& policy, const std::string& name) {
  return (has_class(name, RiskClass::AcceptableBlocker) && name != risk_name("LocalDataLoss")) ||
         std::ranges::count(policy.known_risks, name, &KnownRisk::name) > 0;
}

// To name all objects of any one group accepts the risk. The first is the one that the remedy offers.
std::vector<Objects> object_groups(const Risk& risk) {
  Objects budgets;
  Objects others;
  Objects nodes;
  for (const auto& object : risk.objects)
    (object.starts_with("PodDisruptionBudget ") ? budgets : others).push_back(object);
  for (const auto& node : risk.nodes) nodes.push_back("Node " + node);
  std::vector groups{budgets, others, nodes};
  std::erase(groups, Objects());
  return groups;
}

}  // namespace

std::string acceptance_entry(const std::string& risk, const std::string& object) {
  return risk + "/" + replace_all(object, " ", "/");
}

Waiver acceptance_of(const Policy& policy, const std::string& risk, const std::vector<std::string>& objects) {
  const auto is_named = [&](const std::string& object) {
    return policy.accept_risks.contains(acceptance_entry(risk, object));
  };
  if (policy.accept_risks.contains(risk) || std::ranges::any_of(objects, is_named)) return Waiver::Accepted;
  return policy.force ? Waiver::Forced : Waiver::None;
}

std::string how_to_accept(const std::string& risk, const std::vector<std::string>& objects) {
  constexpr std::size_t most_entries = 20;
  Objects entries;
  for (const auto& object : objects) entries.push_back(acceptance_entry(risk, object));
  if (entries.empty() || entries.size() > most_entries) entries = {risk};
  return fmt::format(
      "To accept the risk, add this to the RolloutPolicy's spec, or to the list that is there: acceptRisks: "
      "[{}]",
      join(entries, ", "));
}

void accept_risks(const Policy& policy, std::vector<Risk>& risks) {
  for (auto& risk : risks) {
    if (risk.severity != Severity::Blocker || !can_be_accepted(policy, risk.name)) continue;
    auto unnamed = object_groups(risk);
    for (auto& group : unnamed) {
      std::erase_if(group, [&](const std::string& object) {
        return acceptance_of(policy, risk.name, {object}) == Waiver::Accepted;
      });
    }
    risk.waiver =
        std::ranges::count(unnamed, Objects()) > 0 ? Waiver::Accepted : acceptance_of(policy, risk.name, {});
    if (risk.waiver != Waiver::None) {
      risk.severity = Severity::Warning;
      continue;
    }
    if (!risk.remedy.empty()) risk.remedy += ' ';
    risk.remedy += how_to_accept(risk.name, unnamed.empty() ? Objects() : unnamed.front());
  }
}

}  // namespace repool::diff
