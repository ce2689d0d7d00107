// Required affinity and anti-affinity between pods.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "diff/index/selector_index.hpp"
#include "diff/scheduling/node_counts.hpp"
#include "diff/scheduling/node_index.hpp"

namespace repool::diff {

// Some pods, and the topology in which others seek or shun them.
struct Tie {
  std::vector<PodTerm> terms;  // A pod has to match them all. The scheduler reads a pod's affinity so.
  std::string topology_key;
  auto operator<=>(const Tie&) const = default;
};

// A pod's part in the ties, by their numbers. Each list is sorted.
struct PodTies {
  std::vector<std::size_t> matched;
  std::vector<std::size_t> sought;
  std::vector<std::size_t> shunned;
  auto operator<=>(const PodTies&) const = default;
};

class Ties {
 public:
  // Of the pods that stay, only anti-affinity counts.
  Ties(const Scene& scene, const std::vector<const Pod*>& to_place, const std::vector<const Pod*>& staying);

  std::size_t size() const { return ties_.size(); }
  const Tie& operator[](std::size_t number) const { return *ties_[number]; }
  bool is_sought(std::size_t number) const { return sought_.contains(number); }
  PodTies of(const Pod& pod) const;

 private:
  std::size_t add(Tie tie);

  std::map<Tie, std::size_t> numbers_;
  std::vector<const Tie*> ties_;
  std::set<std::size_t> sought_;
  SelectorIndex selectors_;  // Those that may match in any namespace are under the empty one.
};

// Where the pods of each tie are. It may be copied.
class Neighbours {
 public:
  Neighbours(const Ties& ties, SiteIndex& sites);

  // One pod more, or with -1 one fewer, on a site; or on a node that is none, and has these labels.
  void count(const PodTies& pod, std::size_t site, int change);
  void count(const PodTies& pod, const StringMap& labels, int change);
  // The pod is about to come back on some node, so those that seek it may go anywhere.
  void await(const PodTies& pod);

  // Both are exact for one site. For more, false means that it holds for none of them.
  // With `hopeful`, a site that may yet get the topology's label will do.
  bool may_find_sought(const PodTies& pod, SiteSpan span, bool hopeful) const;
  bool may_avoid_shunned(const PodTies& pod, SiteSpan span) const;

 private:
  struct Tally {
    const Topology* topology = nullptr;
    SiteCounts matching;  // Both are by domain.
    SiteCounts shunning;
    int matching_anywhere = 0;
    bool awaited = false;
  };

  bool is_in_one_domain(const Topology& topology, SiteSpan span) const;
  bool seeks_in_vain(const PodTies& pod) const;

  const Ties* ties_;
  const SiteIndex* sites_;
  std::vector<Tally> tallies_;
};

}  // namespace repool::diff
