// What is on the candidates, as pods are put there. It may be copied, to try another way.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diff/scheduling/pod_groups.hpp"
#include "diff/scheduling/resource_tree.hpp"

namespace repool::diff {

// Why a pod that its rules let onto some candidates fits on none of them.
struct FitError {
  enum class Kind { Rules, Affinity, AntiAffinity, HostPort, Spread, Room };
  Kind kind = Kind::Rules;
  std::string resource;  // That which is short. Empty if none is by itself.
};

class ClusterUsage {
 public:
  ClusterUsage(CandidateIndex& candidates, const AffinityTerms& affinity_terms,
               const SpreadRules& spread_rules, const std::vector<std::string>& resources);

  // Whether it fits or not.
  void add(const PodUsage& pod, std::size_t candidate);
  // One that fitted.
  void remove(const PodUsage& pod, std::size_t candidate);
  // Puts up to `count` of the batch, and appends the candidate of each to `landings`. Returns how many
  // fitted.
  std::size_t place(const PodBatch& batch, std::size_t count, std::vector<std::size_t>& landings);
  FitError fit_error_for(const PodBatch& batch) const;

  PodAffinity pod_affinity;
  SpreadCounts spread;
  std::optional<std::size_t> closed;  // A candidate that takes nothing for now.

 private:
  // Exact for one candidate. For more, false means that it holds for none of them.
  bool may_have_free_ports(const std::vector<HostPort>& ports, NodeRange span) const;
  // By the obstacles up to and with `last`.
  bool may_suit(const PodBatch& batch, FeasibleNodes::Confidence confidence, NodeRange span,
                FitError::Kind last) const;

  const CandidateIndex* candidates_;
  ResourceTree resources_;
  std::map<HostPort, NodeCounts> ports_;
};

}  // namespace repool::diff
