#include "diff/scheduling/candidate_index.hpp"

#include <algorithm>
#include <tuple>

namespace repool::diff {
namespace {

struct NodeKind {
  StringMap labels;
  std::string architecture;
  std::vector<Taint> taints;
  std::vector<Taint> soft_taints;
  std::set<std::string> unknown_labels;
  bool planned = false;
  std::optional<std::vector<std::string>> resources;
  auto operator<=>(const NodeKind&) const = default;
};

NodeKind kind_of_candidate(const CandidateNode& candidate, const std::set<std::string>& shared_keys) {
  NodeKind kind{.architecture = architecture_of(candidate.labels),
                .taints = candidate.taints,
                .soft_taints = candidate.soft_taints,
                .planned = candidate.planned};
  for (const auto& label : candidate.labels) {
    if (shared_keys.contains(label.first)) kind.labels.insert(label);
  }
  kind.unknown_labels = candidate.unknown_labels;
  if (candidate.planned && candidate.allocatable) {
    kind.resources.emplace();
    for (const auto& resource : candidate.allocatable->other) kind.resources->push_back(resource.first);
  }
  return kind;
}

std::set<std::string> keys_with_shared_values(const std::vector<CandidateNode>& candidates,
                                              const std::set<std::string>& keys) {
  std::set<std::string> shared;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const auto& candidate : candidates) {
    for (const auto& [key, value] : candidate.labels) {
      if (keys.contains(key) && !seen.emplace(key, value).second) shared.insert(key);
    }
  }
  return shared;
}

void add_if_feasible(FeasibleNodes& feasible, const NodeRules& rules, const CandidateNode& candidate,
                     NodeRange span) {
  const auto fit = fit_of(rules, candidate);
  if (feasible.nearest == nullptr || fit > feasible.best_fit) {
    feasible.best_fit = fit;
    feasible.nearest = &candidate;
  }
  if (fit < Fit::Doubtful) return;
  const auto architecture = architecture_of(candidate.labels);
  if (candidate.planned && !architecture.empty()) feasible.planned_architectures.insert(architecture);
  const bool foreign =
      !rules.architecture.empty() && !architecture.empty() && architecture != rules.architecture;
  std::size_t innermost = FeasibleNodes::Certain + (foreign ? 2U : 0U) + (fit == Fit::Doubtful ? 1U : 0U);
  const auto is_tolerated = [&](const Taint& taint) { return tolerates(rules.tolerations, taint); };
  if (innermost == FeasibleNodes::Certain && std::ranges::all_of(candidate.soft_taints, is_tolerated))
    innermost = FeasibleNodes::Preferred;
  for (auto confidence = innermost; confidence < feasible.by_confidence.size(); ++confidence)
    feasible.by_confidence[confidence].push_back(span);
  feasible.size += span.end - span.begin;
}

}  // namespace

bool FeasibleNodes::touches(Confidence confidence, NodeRange span) const {
  const auto& spans = by_confidence[confidence];
  const auto first = std::ranges::upper_bound(spans, span.begin, {}, &NodeRange::end);
  return first != spans.end() && first->begin < span.end;
}

CandidateIndex::CandidateIndex(const std::vector<CandidateNode>& candidates, std::set<std::string> keys) {
  keys.insert(node_name_field);
  const auto shared = keys_with_shared_values(candidates, keys);
  for (const auto& key : keys) {
    values_.try_emplace(key);
    if (!shared.contains(key)) own_labels_.insert(key);
  }
  std::map<NodeKind, std::vector<const CandidateNode*>> by_kind;
  for (const auto& candidate : candidates)
    by_kind[kind_of_candidate(candidate, shared)].push_back(&candidate);
  for (auto& [kind, alike] : by_kind) {
    std::ranges::sort(alike, {}, [](const CandidateNode* candidate) {
      return std::tie(candidate->allocatable, candidate->name);
    });
    unknown_labels_.insert(kind.unknown_labels.begin(), kind.unknown_labels.end());
    kind_of_.insert(kind_of_.end(), alike.size(), kinds_.size());
    kinds_.push_back({candidates_.size(), kind_of_.size()});
    candidates_.insert(candidates_.end(), alike.begin(), alike.end());
  }
  for (std::size_t index = 0; index < candidates_.size(); ++index) {
    by_name_[candidates_[index]->name] = index;
    values_[node_name_field][candidates_[index]->name] = index;
    for (const auto& [key, value] : candidates_[index]->labels) {
      if (key != node_name_field && keys.contains(key)) values_[key].emplace(value, index);
    }
  }
}

std::optional<std::size_t> CandidateIndex::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> CandidateIndex::domain_of(const std::string& key, const StringMap& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return std::nullopt;
  const auto& values = values_of(key);
  const auto first = values.find(label->second);
  return first == values.end() ? std::nullopt : std::optional(first->second);
}

// Nothing unless it lists its candidates one by one.
std::optional<CandidateIndex::CandidateNodes> CandidateIndex::candidates_named_by(
    const Selector& selector) const {
  for (const auto& [key, op, listed] : selector) {
    if (op != LabelRequirement::Operator::In || !is_own_label(key) || may_appear(key)) continue;
    CandidateNodes named;
    const auto& values = values_of(key);
    for (const auto& value : listed) {
      if (const auto candidate = values.find(value); candidate != values.end())
        named.insert(candidate->second);
    }
    return named;
  }
  return std::nullopt;
}

std::optional<CandidateIndex::CandidateNodes> CandidateIndex::candidates_named_by(
    const std::vector<NodeTerm>& terms) const {
  if (terms.empty()) return std::nullopt;
  CandidateNodes all;
  for (const auto& term : terms) {
    auto named = candidates_named_by(term.labels);
    if (!named) named = candidates_named_by(term.fields);
    if (!named) return std::nullopt;
    all.merge(*named);
  }
  return all;
}

// With the first candidate whose labels suit, which tells whether the volume is what rules the others out.
std::optional<CandidateIndex::CandidateNodes> CandidateIndex::candidates_named_by_volume(
    const NodeRules& rules) const {
  for (const auto& volume : rules.volumes) {
    auto named = candidates_named_by(volume);
    if (!named) continue;
    const auto spans = spans_to_try({.selector = rules.selector, .affinity = rules.affinity});
    const auto suited = std::ranges::find_if(
        spans, [&](NodeRange span) { return fit_of(rules, *candidates_[span.begin]) != Fit::WrongLabels; });
    if (suited != spans.end()) named->insert(suited->begin);
    return named;
  }
  return std::nullopt;
}

// The first candidate of each speaks for the rest.
std::vector<NodeRange> CandidateIndex::spans_to_try(const NodeRules& rules) const {
  const auto tells_candidates_apart = [&](const std::string& key) {
    return is_own_label(key) && !values_of(key).empty();
  };
  if (std::ranges::none_of(label_keys_of(rules), tells_candidates_apart)) return kinds_;
  auto named = candidates_named_by(rules.selector);
  if (!named) named = candidates_named_by(rules.affinity);
  if (!named) named = candidates_named_by_volume(rules);
  std::vector<NodeRange> spans;
  if (named) {
    for (const auto candidate : *named) spans.push_back({candidate, candidate + 1});
  } else {
    for (std::size_t candidate = 0; candidate < size(); ++candidate)
      spans.push_back({candidate, candidate + 1});
  }
  return spans;
}

const FeasibleNodes& CandidateIndex::feasible_nodes_for(const NodeRules& rules) {
  const auto [entry, is_new] = reaches_.try_emplace(rules);
  if (is_new) {
    for (const auto span : spans_to_try(rules))
      add_if_feasible(entry->second, rules, *candidates_[span.begin], span);
  }
  return entry->second;
}

const Topology& CandidateIndex::topology_of(const std::string& key) {
  const auto [entry, is_new] = topologies_.try_emplace(key);
  if (is_new) {
    entry->second = {.is_own = is_own_label(key), .may_appear = may_appear(key)};
    for (const auto* candidate : candidates_)
      entry->second.domains.push_back(domain_of(key, candidate->labels));
  }
  return entry->second;
}

}  // namespace repool::diff
