// The drains of a snapshot, played through: where each pod that moves would land.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "diff/scheduling/cluster_usage.hpp"

namespace repool::diff {

struct BatchResult {
  std::vector<std::size_t> landings;  // The candidate of each pod of the batch that found one.
  std::optional<FitError> fit_error;  // If some did not.
};

class Simulation {
 public:
  Simulation(const ClusterSnapshot& snapshot, const std::vector<CandidateNode>& given)
      : Simulation(snapshot, given, pod_sets_of(snapshot)) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  AffinityTerms affinity_terms;
  SpreadRules spread;
  std::deque<Profile> profiles;
  std::vector<PodBatch> batches;
  CandidateIndex candidates;
  std::vector<BatchResult> outcomes;  // One for each batch.
  // The scheduler places pods as they come, so their order may decide. Then `outcomes` are of an order that
  // is bad if most are, and else good. These are the batches that a bad one strands.
  std::set<std::size_t> unlucky;

 private:
  using Queue = std::vector<std::size_t>;  // Of batches.

  Simulation(const ClusterSnapshot& snapshot, const std::vector<CandidateNode>& given,
             const PodSets& pod_sets);
  ClusterUsage before_the_drains(const ClusterSnapshot& snapshot, const PodSets& pod_sets);
  void sort_by_difficulty(Queue& queue) const;
  // Each entry places one of `shares` of its batch.
  void place_all(ClusterUsage& cluster_usage, const Queue& queue, std::size_t shares = 1);
  std::set<std::size_t> crowded_out(const Queue& queue) const;
  void place_for_good(ClusterUsage& cluster_usage, const Queue& queue);
  void place_for_a_while(ClusterUsage& cluster_usage, const Node& node, const Queue& queue);
};

}  // namespace repool::diff
