#include "diff/scheduling/topology_spread.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "diff/state/node_markers.hpp"
#include "diff/workloads/node_affinity.hpp"

namespace repool::diff {
namespace {

// A node that is closed to pods is no candidate, and the scheduler counts it all the same. One that leaves
// has gone in the end.
SpreadRules::Domains domains_in(const SpreadScope& scope, const ClusterSnapshot& snapshot,
                                const std::vector<CandidateNode>& candidates) {
  SpreadRules::Domains domains;
  std::unordered_map<std::string_view, std::size_t> by_value;
  std::set<std::string_view> seen;
  const auto add = [&](const std::string& node, const StringMap& labels, const std::vector<Taint>& taints) {
    if (seen.insert(node).second && scope.has(node, labels, taints))
      domains.by_node[node] =
          by_value.try_emplace(labels.at(scope.topology_key), by_value.size()).first->second;
  };
  for (const auto& candidate : candidates) add(candidate.name, candidate.labels, candidate.taints);
  for (const auto& node : snapshot.observation.nodes) {
    // One that is down may be about to be replaced, and one that is marked may have lost its machine already.
    if (snapshot.leaving.contains(node.name) || node.readiness != Readiness::Ready ||
        is_marked_outgoing(node))
      continue;
    auto taints = node.metadata.taints;
    // Kubernetes adds it a moment after the cordon.
    if (node.unschedulable) taints.push_back(cordon_taint());
    add(node.name, node.metadata.labels, taints);
  }
  domains.sizes.resize(by_value.size());
  for (const auto& [node, domain] : domains.by_node) ++domains.sizes[domain];
  return domains;
}

}  // namespace

SpreadScope::SpreadScope(const SpreadConstraint& constraint, const PodNeeds& needs)
    : topology_key(constraint.topology_key) {
  if (constraint.honors_affinity) {
    selector = needs.node_selector;
    affinity = needs.node_affinity;
  }
  for (const auto& one : needs.spread)
    selector.push_back({one.topology_key, LabelRequirement::Operator::Exists});
  if (constraint.honors_taints) tolerations = needs.tolerations;
}

bool SpreadScope::has(const std::string& node, const StringMap& labels,
                      const std::vector<Taint>& taints) const {
  return matches(selector, labels) && admits(affinity, node, labels) &&
         (!tolerations || untolerated_taint(*tolerations, taints) == nullptr);
}

SpreadRules::SpreadRules(const ClusterSnapshot& snapshot, const std::vector<const Pod*>& to_place,
                         const std::vector<CandidateNode>& candidates) {
  const Pod* last = nullptr;
  for (const auto* pod : to_place) {
    const Pod* first = &snapshot.representative_of(*pod);
    if (std::exchange(last, first) == first) continue;
    for (const auto& constraint : pod->needs.spread) {
      const auto [scope, is_new_scope] = domains_.try_emplace({constraint, pod->needs});
      if (is_new_scope) scope->second = domains_in(scope->first, snapshot, candidates);
      const auto [rule, is_new] = numbers_.try_emplace({pod->ns, constraint, &scope->second}, rules_.size());
      if (!is_new) continue;
      rules_.push_back(&rule->first);
      // The scheduler counts no pod for an empty selector.
      if (constraint.selector && !constraint.selector->empty())
        selectors_.add(pod->ns, *constraint.selector, rule->second);
    }
  }
}

PodSpread SpreadRules::of(const Pod& pod) const {
  PodSpread spread;
  if (rules_.empty()) return spread;
  selectors_.collect(pod.ns, pod.labels, spread.counted_by);
  std::erase_if(spread.counted_by, [&](std::size_t number) {
    return !matches(*rules_[number]->constraint.selector, pod.labels);
  });
  for (const auto& constraint : pod.needs.spread) {
    const auto scope = domains_.find({constraint, pod.needs});
    const auto rule =
        scope == domains_.end() ? numbers_.end() : numbers_.find({pod.ns, constraint, &scope->second});
    if (rule != numbers_.end()) spread.own.push_back(rule->second);
  }
  sort_numbers(spread.counted_by);
  sort_numbers(spread.own);
  return spread;
}

SpreadCounts::SpreadCounts(const SpreadRules& rules, const CandidateIndex& candidates)
    : rules_(&rules), candidates_(&candidates), tallies_(rules.size()) {
  for (std::size_t number = 0; number < rules.size(); ++number)
    tallies_[number].domains_by_count[0] = rules[number].domains->sizes.size();
}

void SpreadCounts::count(const PodSpread& pod, const std::string& node, int change) {
  for (const auto number : pod.counted_by) {
    const auto& by_node = (*rules_)[number].domains->by_node;
    const auto domain = by_node.find(node);
    if (domain == by_node.end()) continue;
    auto& [by_domain, domains_by_count] = tallies_[number];
    auto& pods = by_domain[domain->second];
    if (--domains_by_count[pods] == 0) domains_by_count.erase(pods);
    pods += change;
    ++domains_by_count[pods];
  }
}

void SpreadCounts::cordon(const PodSpread& pod, const std::string& node, int change) {
  // With so many, its domain is never the one that has the fewest.
  constexpr int countless = 100'000;
  for (const auto number : pod.own) {
    const auto& [ns, constraint, domains] = (*rules_)[number];
    const auto domain = domains->by_node.find(node);
    if (constraint.honors_taints && domain != domains->by_node.end() && domains->sizes[domain->second] == 1)
      count({.counted_by = {number}}, node, change * countless);
  }
}

bool SpreadCounts::may_keep_skew(const PodSpread& pod, NodeRange span, bool hopeful) const {
  const CandidateNode& candidate = (*candidates_)[span.begin];
  return std::ranges::all_of(pod.own, [&](std::size_t number) {
    const auto& [ns, constraint, domains] = (*rules_)[number];
    if (!span.is_one() &&
        (candidates_->is_own_label(constraint.topology_key) || !candidates_->is_alike(span)))
      return true;
    const auto domain = domains->by_node.find(candidate.name);
    if (domain == domains->by_node.end()) {
      // Its first candidate may be out of the scope by a label of its own.
      return !span.is_one() || (hopeful && !candidate.unknown_labels.empty() &&
                                (candidate.labels.contains(constraint.topology_key) ||
                                 candidate.unknown_labels.contains(constraint.topology_key)));
    }
    const auto& [by_domain, domains_by_count] = tallies_[number];
    const auto there = by_domain.find(domain->second);
    const bool has_too_few = domains->sizes.size() < static_cast<std::size_t>(constraint.min_domains);
    const int after = (there == by_domain.end() ? 0 : there->second) +
                      (std::ranges::binary_search(pod.counted_by, number) ? 1 : 0);
    return after - (has_too_few ? 0 : domains_by_count.begin()->first) <= constraint.max_skew;
  });
}

}  // namespace repool::diff
