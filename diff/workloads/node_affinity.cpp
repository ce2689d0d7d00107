#include "diff/workloads/node_affinity.hpp"

#include <algorithm>

namespace repool::diff {
namespace {

bool may_match(Selector selector, const CandidateNode& candidate) {
  std::erase_if(selector,
                [&](const LabelRequirement& one) { return candidate.unknown_labels.contains(one.key); });
  return matches(selector, candidate.labels);
}

bool surely_matches(const NodeRules& rules, const CandidateNode& candidate) {
  const auto admits_candidate = [&](const std::vector<NodeTerm>& terms) {
    return admits(terms, candidate.name, candidate.labels);
  };
  return matches(rules.selector, candidate.labels) && admits_candidate(rules.affinity) &&
         std::ranges::all_of(rules.volumes, admits_candidate);
}

}  // namespace

Fit fit_of(const NodeRules& rules, const CandidateNode& candidate) {
  if (!may_match(rules.selector, candidate) || !may_admit(rules.affinity, candidate)) return Fit::WrongLabels;
  if (!std::ranges::all_of(rules.volumes, [&](const auto& terms) { return may_admit(terms, candidate); }))
    return Fit::WrongForVolume;
  if (untolerated_taint(rules.tolerations, candidate.taints) != nullptr) return Fit::Tainted;
  return doubt_about(rules, candidate).empty() ? Fit::Certain : Fit::Doubtful;
}

std::string doubt_about(const NodeRules& rules, const CandidateNode& candidate) {
  if (!candidate.unknown_labels.empty() && !surely_matches(rules, candidate)) {
    for (const auto& key : label_keys_of(rules)) {
      if (candidate.unknown_labels.contains(key)) return "the label " + key;
    }
  }
  if (!candidate.planned || !candidate.allocatable) return "";
  for (const auto& name : rules.resources) {
    if (!candidate.allocatable->other.contains(name)) return "the resource " + name;
  }
  return "";
}

bool may_admit(const std::vector<NodeTerm>& terms, const CandidateNode& candidate) {
  if (candidate.unknown_labels.empty()) return admits(terms, candidate.name, candidate.labels);
  return terms.empty() || std::ranges::any_of(terms, [&](const NodeTerm& term) {
           return term != NodeTerm{} && matches(term.fields, {{node_name_field, candidate.name}}) &&
                  may_match(term.labels, candidate);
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
