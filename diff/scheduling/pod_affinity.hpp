// Required affinity and anti-affinity between pods.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "diff/index/selector_index.hpp"
#include "diff/scheduling/candidate_index.hpp"
#include "diff/scheduling/node_counts.hpp"

namespace repool::diff {

// Some pods, and the topology in which others seek or shun them.
struct AffinityTerm {
  std::vector<PodTerm> terms;  // A pod has to match them all. The scheduler reads a pod's affinity so.
  std::string topology_key;
  auto operator<=>(const AffinityTerm&) const = default;
};

// A pod's part in the affinity terms, by their numbers. Each list is sorted.
struct PodAffinityTerms {
  std::vector<std::size_t> matched;
  std::vector<std::size_t> sought;
  std::vector<std::size_t> shunned;
  auto operator<=>(const PodAffinityTerms&) const = default;
};

class AffinityTerms {
 public:
  // Of the pods that stay, only anti-affinity counts.
  AffinityTerms(const ClusterSnapshot& snapshot, const std::vector<const Pod*>& to_place,
                const std::vector<const Pod*>& staying);

  std::size_t size() const { return affinity_terms_.size(); }
  const AffinityTerm& operator[](std::size_t number) const { return *affinity_terms_[number]; }
  bool is_sought(std::size_t number) const { return sought_.contains(number); }
  PodAffinityTerms of(const Pod& pod) const;

 private:
  std::size_t add(AffinityTerm affinity_term);

  std::map<AffinityTerm, std::size_t> numbers_;
  std::vector<const AffinityTerm*> affinity_terms_;
  std::set<std::size_t> sought_;
  SelectorIndex selectors_;  // Those that may match in any namespace are under the empty one.
};

// Where the pods of each affinity term are. It may be copied.
class PodAffinity {
 public:
  PodAffinity(const AffinityTerms& affinity_terms, CandidateIndex& candidates);

  // One pod more, or with -1 one fewer, on a candidate; or on a node that is none, and has these labels.
  void count(const PodAffinityTerms& pod, std::size_t candidate, int change);
  void count(const PodAffinityTerms& pod, const StringMap& labels, int change);
  // The pod is about to come back on some node, so those that seek it may go anywhere.
  void await(const PodAffinityTerms& pod);

  // Both are exact for one candidate. For more, false means that it holds for none of them.
  // With `hopeful`, a candidate that may yet get the topology's label will do.
  bool may_find_sought(const PodAffinityTerms& pod, NodeRange span, bool hopeful) const;
  bool may_avoid_shunned(const PodAffinityTerms& pod, NodeRange span) const;

 private:
  struct Tally {
    const Topology* topology = nullptr;
    NodeCounts matching;  // Both are by domain.
    NodeCounts shunning;
    int matching_anywhere = 0;
    bool awaited = false;
  };

  bool is_in_one_domain(const Topology& topology, NodeRange span) const;
  bool seeks_in_vain(const PodAffinityTerms& pod) const;

  const AffinityTerms* affinity_terms_;
  const CandidateIndex* candidates_;
  std::vector<Tally> tallies_;
};

}  // namespace repool::diff
