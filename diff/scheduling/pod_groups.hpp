// The pods of a snapshot, sorted by the part that they play in a placement.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "diff/scheduling/pod_affinity.hpp"
#include "diff/scheduling/topology_spread.hpp"

namespace repool::diff {

struct PodSets {
  std::vector<const Pod*> to_place;  // Those that a drain moves and that need another node, and Pending ones.
  std::vector<const Pod*> staying;   // On a node that is not leaving, so some are in both lists.
  std::vector<const Pod*> ending;    // Terminating on a node that is drained.
};

// In the order in which they are placed.
enum class Priority { Pending, Leaving, Locked, InPlace };

// What a pod takes up on a candidate.
struct PodUsage {
  Resources requests;
  std::vector<HostPort> host_ports;
  PodAffinityTerms affinity_terms;
  PodSpread spread;
};

// What some pods of one workload all ask.
struct Profile {
  const FeasibleNodes* feasible = nullptr;
  PodUsage usage;
  NodeRules rules;
};

// The pods of one profile and turn. In the turn InPlace they are on one node.
struct PodBatch {
  Priority priority = Priority::Pending;
  const Profile* profile = nullptr;
  std::vector<const Pod*> pods;

  const Pod& sample() const { return *pods.front(); }
  const FeasibleNodes& feasible() const { return *profile->feasible; }
  const PodUsage& usage() const { return profile->usage; }
  const PodAffinityTerms& affinity_terms() const { return profile->usage.affinity_terms; }
  // Whether another pod's landing can open a candidate to it.
  bool depends_on_others() const { return !affinity_terms().sought.empty() || !usage().spread.own.empty(); }
  const NodeRules& rules() const { return profile->rules; }
};

PodSets pod_sets_of(const ClusterSnapshot& snapshot);
PodUsage usage_of(const Pod& pod, const AffinityTerms& affinity_terms, const SpreadRules& spread);
// In the order of their first pods. It adds their profiles, as yet with no reach, to `profiles`.
std::vector<PodBatch> batches_of(const ClusterSnapshot& snapshot, const PodSets& pod_sets,
                                 const AffinityTerms& affinity_terms, const SpreadRules& spread,
                                 std::deque<Profile>& profiles);
// Those that follow it to its next node, and have an affinity.
std::vector<const PersistentVolume*> binding_volumes(const ClusterSnapshot& snapshot, const Pod& pod);

}  // namespace repool::diff
