// The pods of a scene, sorted by the part that they play in a placement.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "diff/scheduling/pod_affinity.hpp"
#include "diff/scheduling/topology_spread.hpp"

namespace repool::diff {

struct Cast {
  std::vector<const Pod*> to_place;  // Those that a drain moves and that need another node, and Pending ones.
  std::vector<const Pod*> staying;   // On a node that is not leaving, so some are in both lists.
  std::vector<const Pod*> ending;    // Terminating on a node that is drained.
};

// In the order in which they are placed.
enum class Turn { Pending, Leaving, Locked, InPlace };

// What a pod takes up on a site.
struct Footprint {
  Resources requests;
  std::vector<HostPort> host_ports;
  PodTies ties;
  PodSpread spread;
};

// What some pods of one workload all ask.
struct Profile {
  const Reach* reach = nullptr;
  Footprint footprint;
  NodeRules rules;
};

// The pods of one profile and turn. In the turn InPlace they are on one node.
struct Batch {
  Turn turn = Turn::Pending;
  const Profile* profile = nullptr;
  std::vector<const Pod*> pods;

  const Pod& sample() const { return *pods.front(); }
  const Reach& reach() const { return *profile->reach; }
  const Footprint& footprint() const { return profile->footprint; }
  const PodTies& ties() const { return profile->footprint.ties; }
  // Whether another pod's landing can open a site to it.
  bool depends_on_others() const { return !ties().sought.empty() || !footprint().spread.own.empty(); }
  const NodeRules& rules() const { return profile->rules; }
};

Cast cast_of(const Scene& scene);
Footprint footprint_of(const Pod& pod, const Ties& ties, const SpreadRules& spread);
// In the order of their first pods. It adds their profiles, as yet with no reach, to `profiles`.
std::vector<Batch> batches_of(const Scene& scene, const Cast& cast, const Ties& ties,
                              const SpreadRules& spread, std::deque<Profile>& profiles);
// Those that follow it to its next node, and have an affinity.
std::vector<const PersistentVolume*> binding_volumes(const Scene& scene, const Pod& pod);

}  // namespace repool::diff
