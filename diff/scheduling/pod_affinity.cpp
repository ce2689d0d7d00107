#include "diff/scheduling/pod_affinity.hpp"

#include <algorithm>

namespace repool::diff {
namespace {

constexpr const char* namespace_name_label = "kubernetes.io/metadata.name";

bool is_about_other_label(const LabelRequirement& requirement) {
  return requirement.key != namespace_name_label;
}

// Namespaces are not read, so their labels are taken to be whatever lets the pod be placed.
std::vector<AffinityTerm> affinity_terms_sought_by(const Pod& pod) {
  auto terms = pod.needs.affinity;
  for (auto& term : terms) {
    if (term.namespace_selector) std::erase_if(*term.namespace_selector, is_about_other_label);
  }
  std::vector<AffinityTerm> affinity_terms;
  affinity_terms.reserve(terms.size());
  for (const auto& term : terms) affinity_terms.push_back({terms, term.topology_key});
  return affinity_terms;
}

std::vector<AffinityTerm> affinity_terms_shunned_by(const Pod& pod) {
  std::vector<AffinityTerm> affinity_terms;
  for (auto term : pod.needs.anti_affinity) {
    if (term.namespace_selector && std::ranges::any_of(*term.namespace_selector, is_about_other_label))
      term.namespace_selector.reset();
    affinity_terms.push_back({{term}, term.topology_key});
  }
  return affinity_terms;
}

bool term_matches(const PodTerm& term, const Pod& pod) {
  if (!term.selector || !matches(*term.selector, pod.labels)) return false;
  return std::ranges::count(term.namespaces, pod.ns) > 0 ||
         (term.namespace_selector && matches(*term.namespace_selector, {{namespace_name_label, pod.ns}}));
}

}  // namespace

AffinityTerms::AffinityTerms(const ClusterSnapshot& snapshot, const std::vector<const Pod*>& to_place,
                             const std::vector<const Pod*>& staying) {
  const auto one_of_each_class = [&](std::vector<const Pod*> pods) {
    const auto repeats =
        std::ranges::unique(pods, {}, [&](const Pod* pod) { return &snapshot.representative_of(*pod); });
    pods.erase(repeats.begin(), repeats.end());
    return pods;
  };
  const auto seekers = one_of_each_class(to_place);
  for (const auto* pod : seekers) {
    for (auto& affinity_term : affinity_terms_sought_by(*pod)) sought_.insert(add(std::move(affinity_term)));
  }
  for (const auto& pods : {seekers, one_of_each_class(staying)}) {
    for (const auto* pod : pods) {
      for (auto& affinity_term : affinity_terms_shunned_by(*pod)) add(std::move(affinity_term));
    }
  }
}

std::size_t AffinityTerms::add(AffinityTerm affinity_term) {
  const auto [entry, is_new] = numbers_.try_emplace(std::move(affinity_term), affinity_terms_.size());
  const auto number = entry->second;
  if (!is_new) return number;
  affinity_terms_.push_back(&entry->first);
  const auto& term = entry->first.terms.front();
  if (!term.selector) return number;
  if (term.namespace_selector) {
    selectors_.add("", *term.selector, number);
  } else {
    for (const auto& ns : term.namespaces) selectors_.add(ns, *term.selector, number);
  }
  return number;
}

PodAffinityTerms AffinityTerms::of(const Pod& pod) const {
  PodAffinityTerms own;
  selectors_.collect(pod.ns, pod.labels, own.matched);
  selectors_.collect("", pod.labels, own.matched);
  std::erase_if(own.matched, [&](std::size_t number) {
    return !std::ranges::all_of(affinity_terms_[number]->terms,
                                [&](const PodTerm& term) { return term_matches(term, pod); });
  });
  for (const auto& affinity_term : affinity_terms_sought_by(pod)) {
    if (const auto known = numbers_.find(affinity_term); known != numbers_.end())
      own.sought.push_back(known->second);
  }
  for (const auto& affinity_term : affinity_terms_shunned_by(pod)) {
    if (const auto known = numbers_.find(affinity_term); known != numbers_.end())
      own.shunned.push_back(known->second);
  }
  for (auto* numbers : {&own.matched, &own.sought, &own.shunned}) sort_numbers(*numbers);
  return own;
}

PodAffinity::PodAffinity(const AffinityTerms& affinity_terms, CandidateIndex& candidates)
    : affinity_terms_(&affinity_terms), candidates_(&candidates) {
  for (std::size_t affinity_term = 0; affinity_term < affinity_terms.size(); ++affinity_term)
    tallies_.push_back({&candidates.topology_of(affinity_terms[affinity_term].topology_key)});
}

void PodAffinity::count(const PodAffinityTerms& pod, std::size_t candidate, int change) {
  for (const auto affinity_term : pod.matched) {
    auto& tally = tallies_[affinity_term];
    const auto domain = tally.topology->domains[candidate];
    if (!domain) continue;
    tally.matching.add(*domain, change);
    tally.matching_anywhere += change;
  }
  for (const auto affinity_term : pod.shunned) {
    if (const auto domain = tallies_[affinity_term].topology->domains[candidate])
      tallies_[affinity_term].shunning.add(*domain, change);
  }
}

void PodAffinity::count(const PodAffinityTerms& pod, const StringMap& labels, int change) {
  const auto count_in = [&](NodeCounts& counts, std::size_t affinity_term) {
    if (const auto domain = candidates_->domain_of((*affinity_terms_)[affinity_term].topology_key, labels))
      counts.add(*domain, change);
  };
  for (const auto affinity_term : pod.matched) {
    count_in(tallies_[affinity_term].matching, affinity_term);
    if (labels.contains((*affinity_terms_)[affinity_term].topology_key))
      tallies_[affinity_term].matching_anywhere += change;
  }
  for (const auto affinity_term : pod.shunned) count_in(tallies_[affinity_term].shunning, affinity_term);
}

void PodAffinity::await(const PodAffinityTerms& pod) {
  for (const auto affinity_term : pod.matched) tallies_[affinity_term].awaited = true;
}

bool PodAffinity::is_in_one_domain(const Topology& topology, NodeRange span) const {
  return span.is_one() || (!topology.is_own && candidates_->is_alike(span));
}

// The first of pods that seek each other may go anywhere.
bool PodAffinity::seeks_in_vain(const PodAffinityTerms& pod) const {
  return std::ranges::includes(pod.matched, pod.sought) &&
         std::ranges::all_of(pod.sought, [&](std::size_t affinity_term) {
           return tallies_[affinity_term].matching_anywhere == 0;
         });
}

bool PodAffinity::may_find_sought(const PodAffinityTerms& pod, NodeRange span, bool hopeful) const {
  return std::ranges::all_of(pod.sought, [&](std::size_t affinity_term) {
    const auto& tally = tallies_[affinity_term];
    const auto& topology = *tally.topology;
    const bool anywhere = tally.awaited || seeks_in_vain(pod);
    if (is_in_one_domain(topology, span)) {
      if (const auto domain = topology.domains[span.begin]) return anywhere || tally.matching.has(*domain);
      return hopeful &&
             (*candidates_)[span.begin].unknown_labels.contains(
                 (*affinity_terms_)[affinity_term].topology_key) &&
             (anywhere || tally.matching_anywhere > 0);
    }
    return anywhere || !topology.is_own || (hopeful && topology.may_appear) ||
           tally.matching.has_any_in(span);
  });
}

bool PodAffinity::may_avoid_shunned(const PodAffinityTerms& pod, NodeRange span) const {
  const auto meets = [&](std::size_t affinity_term, NodeCounts Tally::*which) {
    const auto& counts = tallies_[affinity_term].*which;
    const auto& topology = *tallies_[affinity_term].topology;
    if (!is_in_one_domain(topology, span)) return topology.is_own && counts.has_all_in(span);
    const auto domain = topology.domains[span.begin];
    return domain && counts.has(*domain);
  };
  return std::ranges::none_of(
             pod.shunned,
             [&](std::size_t affinity_term) { return meets(affinity_term, &Tally::matching); }) &&
         std::ranges::none_of(
             pod.matched, [&](std::size_t affinity_term) { return meets(affinity_term, &Tally::shunning); });
}

}  // namespace repool::diff
