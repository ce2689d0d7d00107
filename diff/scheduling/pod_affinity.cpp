#include "diff/scheduling/pod_affinity.hpp"

#include <algorithm>

namespace repool::diff {
namespace {

constexpr const char* namespace_name_label = "kubernetes.io/metadata.name";

bool is_about_other_label(const LabelRequirement& requirement) {
  return requirement.key != namespace_name_label;
}

// Namespaces are not read, so their labels are taken to be whatever lets the pod be placed.
std::vector<Tie> ties_sought_by(const Pod& pod) {
  auto terms = pod.needs.affinity;
  for (auto& term : terms) {
    if (term.namespace_selector) std::erase_if(*term.namespace_selector, is_about_other_label);
  }
  std::vector<Tie> ties;
  ties.reserve(terms.size());
  for (const auto& term : terms) ties.push_back({terms, term.topology_key});
  return ties;
}

std::vector<Tie> ties_shunned_by(const Pod& pod) {
  std::vector<Tie> ties;
  for (auto term : pod.needs.anti_affinity) {
    if (term.namespace_selector && std::ranges::any_of(*term.namespace_selector, is_about_other_label))
      term.namespace_selector.reset();
    ties.push_back({{term}, term.topology_key});
  }
  return ties;
}

bool term_matches(const PodTerm& term, const Pod& pod) {
  if (!term.selector || !matches(*term.selector, pod.labels)) return false;
  return std::ranges::count(term.namespaces, pod.ns) > 0 ||
         (term.namespace_selector && matches(*term.namespace_selector, {{namespace_name_label, pod.ns}}));
}

}  // namespace

Ties::Ties(const Scene& scene, const std::vector<const Pod*>& to_place,
           const std::vector<const Pod*>& staying) {
  const auto one_of_twins = [&](std::vector<const Pod*> pods) {
    const auto repeats =
        std::ranges::unique(pods, {}, [&](const Pod* pod) { return &scene.first_twin_of(*pod); });
    pods.erase(repeats.begin(), repeats.end());
    return pods;
  };
  const auto seekers = one_of_twins(to_place);
  for (const auto* pod : seekers) {
    for (auto& tie : ties_sought_by(*pod)) sought_.insert(add(std::move(tie)));
  }
  for (const auto& pods : {seekers, one_of_twins(staying)}) {
    for (const auto* pod : pods) {
      for (auto& tie : ties_shunned_by(*pod)) add(std::move(tie));
    }
  }
}

std::size_t Ties::add(Tie tie) {
  const auto [entry, is_new] = numbers_.try_emplace(std::move(tie), ties_.size());
  const auto number = entry->second;
  if (!is_new) return number;
  ties_.push_back(&entry->first);
  const auto& term = entry->first.terms.front();
  if (!term.selector) return number;
  if (term.namespace_selector) {
    selectors_.add("", *term.selector, number);
  } else {
    for (const auto& ns : term.namespaces) selectors_.add(ns, *term.selector, number);
  }
  return number;
}

PodTies Ties::of(const Pod& pod) const {
  PodTies own;
  selectors_.collect(pod.ns, pod.labels, own.matched);
  selectors_.collect("", pod.labels, own.matched);
  std::erase_if(own.matched, [&](std::size_t number) {
    return !std::ranges::all_of(ties_[number]->terms,
                                [&](const PodTerm& term) { return term_matches(term, pod); });
  });
  for (const auto& tie : ties_sought_by(pod)) {
    if (const auto known = numbers_.find(tie); known != numbers_.end()) own.sought.push_back(known->second);
  }
  for (const auto& tie : ties_shunned_by(pod)) {
    if (const auto known = numbers_.find(tie); known != numbers_.end()) own.shunned.push_back(known->second);
  }
  for (auto* numbers : {&own.matched, &own.sought, &own.shunned}) sort_numbers(*numbers);
  return own;
}

Neighbours::Neighbours(const Ties& ties, SiteIndex& sites) : ties_(&ties), sites_(&sites) {
  for (std::size_t tie = 0; tie < ties.size(); ++tie)
    tallies_.push_back({&sites.topology_of(ties[tie].topology_key)});
}

void Neighbours::count(const PodTies& pod, std::size_t site, int change) {
  for (const auto tie : pod.matched) {
    auto& tally = tallies_[tie];
    const auto domain = tally.topology->domains[site];
    if (!domain) continue;
    tally.matching.add(*domain, change);
    tally.matching_anywhere += change;
  }
  for (const auto tie : pod.shunned) {
    if (const auto domain = tallies_[tie].topology->domains[site])
      tallies_[tie].shunning.add(*domain, change);
  }
}

void Neighbours::count(const PodTies& pod, const StringMap& labels, int change) {
  const auto count_in = [&](SiteCounts& counts, std::size_t tie) {
    if (const auto domain = sites_->domain_of((*ties_)[tie].topology_key, labels))
      counts.add(*domain, change);
  };
  for (const auto tie : pod.matched) {
    count_in(tallies_[tie].matching, tie);
    if (labels.contains((*ties_)[tie].topology_key)) tallies_[tie].matching_anywhere += change;
  }
  for (const auto tie : pod.shunned) count_in(tallies_[tie].shunning, tie);
}

void Neighbours::await(const PodTies& pod) {
  for (const auto tie : pod.matched) tallies_[tie].awaited = true;
}

bool Neighbours::is_in_one_domain(const Topology& topology, SiteSpan span) const {
  return span.is_one() || (!topology.is_own && sites_->is_alike(span));
}

// The first of pods that seek each other may go anywhere.
bool Neighbours::seeks_in_vain(const PodTies& pod) const {
  return std::ranges::includes(pod.matched, pod.sought) &&
         std::ranges::all_of(pod.sought,
                             [&](std::size_t tie) { return tallies_[tie].matching_anywhere == 0; });
}

bool Neighbours::may_find_sought(const PodTies& pod, SiteSpan span, bool hopeful) const {
  return std::ranges::all_of(pod.sought, [&](std::size_t tie) {
    const auto& tally = tallies_[tie];
    const auto& topology = *tally.topology;
    const bool anywhere = tally.awaited || seeks_in_vain(pod);
    if (is_in_one_domain(topology, span)) {
      if (const auto domain = topology.domains[span.begin]) return anywhere || tally.matching.has(*domain);
      return hopeful && (*sites_)[span.begin].unknown_labels.contains((*ties_)[tie].topology_key) &&
             (anywhere || tally.matching_anywhere > 0);
    }
    return anywhere || !topology.is_own || (hopeful && topology.may_appear) ||
           tally.matching.has_any_in(span);
  });
}

bool Neighbours::may_avoid_shunned(const PodTies& pod, SiteSpan span) const {
  const auto meets = [&](std::size_t tie, SiteCounts Tally::*which) {
    const auto& counts = tallies_[tie].*which;
    const auto& topology = *tallies_[tie].topology;
    if (!is_in_one_domain(topology, span)) return topology.is_own && counts.has_all_in(span);
    const auto domain = topology.domains[span.begin];
    return domain && counts.has(*domain);
  };
  return std::ranges::none_of(pod.shunned, [&](std::size_t tie) { return meets(tie, &Tally::matching); }) &&
         std::ranges::none_of(pod.matched, [&](std::size_t tie) { return meets(tie, &Tally::shunning); });
}

}  // namespace repool::diff
