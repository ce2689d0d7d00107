// Topology spread constraints with DoNotSchedule.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "diff/index/selector_index.hpp"
#include "diff/scheduling/candidate_index.hpp"

namespace repool::diff {

// Which nodes a pod's constraint counts.
struct SpreadScope {
  SpreadScope(const SpreadConstraint& constraint, const PodNeeds& needs);
  bool has(const std::string& node, const StringMap& labels, const std::vector<Taint>& taints) const;

  std::string topology_key;
  Selector selector;  // With the keys of all of the pod's constraints.
  std::vector<NodeTerm> affinity;
  std::optional<std::vector<Toleration>> tolerations;  // Nothing if taints do not matter.
  auto operator<=>(const SpreadScope&) const = default;
};

// A pod's part in the constraints, by their numbers. Each list is sorted.
struct PodSpread {
  std::vector<std::size_t> counted_by;
  std::vector<std::size_t> own;
  auto operator<=>(const PodSpread&) const = default;
};

// The constraints of the pods that are to be placed, and the domains into which they divide the nodes.
class SpreadRules {
 public:
  struct Domains {
    std::unordered_map<std::string_view, std::size_t> by_node;
    std::vector<std::size_t> sizes;  // In nodes.
  };
  struct Rule {
    std::string ns;
    SpreadConstraint constraint;
    const Domains* domains = nullptr;
    auto operator<=>(const Rule&) const = default;
  };

  SpreadRules(const ClusterSnapshot& snapshot, const std::vector<const Pod*>& to_place,
              const std::vector<CandidateNode>& candidates);
  SpreadRules(const SpreadRules&) = delete;
  SpreadRules& operator=(const SpreadRules&) = delete;

  std::size_t size() const { return rules_.size(); }
  const Rule& operator[](std::size_t number) const { return *rules_[number]; }
  PodSpread of(const Pod& pod) const;

 private:
  std::map<SpreadScope, Domains> domains_;
  std::map<Rule, std::size_t> numbers_;
  std::vector<const Rule*> rules_;
  SelectorIndex selectors_;
};

// How many pods each constraint counts in each domain. It may be copied.
class SpreadCounts {
 public:
  SpreadCounts(const SpreadRules& rules, const CandidateIndex& candidates);

  // One pod more, or with -1 one fewer.
  void count(const PodSpread& pod, const std::string& node, int change);
  // With 1 the node is cordoned, and with -1 open again. A constraint that honors taints then passes it over.
  void cordon(const PodSpread& pod, const std::string& node, int change);
  // Exact for one candidate. For more, false means that it holds for none of them. With `hopeful`, a
  // candidate that may yet get the topology's label will do.
  bool may_keep_skew(const PodSpread& pod, NodeRange span, bool hopeful) const;

 private:
  struct Tally {
    std::unordered_map<std::size_t, int> by_domain;
    std::map<int, std::size_t> domains_by_count;
  };

  const SpreadRules* rules_;
  const CandidateIndex* candidates_;
  std::vector<Tally> tallies_;
};

}  // namespace repool::diff
