#include "diff/workloads/node_affinity.hpp"

#include <algorithm>

namespace repool::diff {
namespace {

bool may_match(Selector selector, const Site& site) {
  std::erase_if(selector, [&](const LabelRequirement& one) { return site.unknown_labels.contains(one.key); });
  return matches(selector, site.labels);
}

bool surely_matches(const NodeRules& rules, const Site& site) {
  const auto admits_site = [&](const std::vector<NodeTerm>& terms) {
    return admits(terms, site.name, site.labels);
  };
  return matches(rules.selector, site.labels) && admits_site(rules.affinity) &&
         std::ranges::all_of(rules.volumes, admits_site);
}

}  // namespace

Fit fit_of(const NodeRules& rules, const Site& site) {
  if (!may_match(rules.selector, site) || !may_admit(rules.affinity, site)) return Fit::WrongLabels;
  if (!std::ranges::all_of(rules.volumes, [&](const auto& terms) { return may_admit(terms, site); }))
    return Fit::WrongForVolume;
  if (untolerated_taint(rules.tolerations, site.taints) != nullptr) return Fit::Tainted;
  return doubt_about(rules, site).empty() ? Fit::Certain : Fit::Doubtful;
}

std::string doubt_about(const NodeRules& rules, const Site& site) {
  if (!site.unknown_labels.empty() && !surely_matches(rules, site)) {
    for (const auto& key : label_keys_of(rules)) {
      if (site.unknown_labels.contains(key)) return "the label " + key;
    }
  }
  if (!site.planned || !site.allocatable) return "";
  for (const auto& name : rules.resources) {
    if (!site.allocatable->other.contains(name)) return "the resource " + name;
  }
  return "";
}

bool may_admit(const std::vector<NodeTerm>& terms, const Site& site) {
  if (site.unknown_labels.empty()) return admits(terms, site.name, site.labels);
  return terms.empty() || std::ranges::any_of(terms, [&](const NodeTerm& term) {
           return term != NodeTerm{} && matches(term.fields, {{node_name_field, site.name}}) &&
                  may_match(term.labels, site);
         });
}

Taint cordon_taint() { return {"node.kubernetes.io/unschedulable", "", "NoSchedule"}; }

bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    return (toleration.key.empty() || toleration.key == taint.key) &&
           (toleration.effect.empty() || toleration.effect == taint.effect) &&
           (!toleration.value || *toleration.value == taint.value);
  });
}

const Taint* untolerated_taint(const std::vector<Toleration>& tolerations, const std::vector<Taint>& taints) {
  for (const auto& taint : taints) {
    if (taint.effect != "PreferNoSchedule" && !tolerates(tolerations, taint)) return &taint;
  }
  return nullptr;
}

std::set<std::string> label_keys_of(const NodeRules& rules) {
  std::set<std::string> found;
  const auto note_terms = [&](const std::vector<NodeTerm>& terms) {
    for (const auto& term : terms) {
      for (const auto& requirement : term.labels) found.insert(requirement.key);
      if (!term.fields.empty()) found.insert(node_name_field);
    }
  };
  for (const auto& requirement : rules.selector) found.insert(requirement.key);
  note_terms(rules.affinity);
  for (const auto& volume : rules.volumes) note_terms(volume);
  return found;
}

std::string architecture_of(const StringMap& labels) {
  const auto label = labels.find(keys::architecture);
  return label == labels.end() ? "" : label->second;
}

}  // namespace repool::diff
