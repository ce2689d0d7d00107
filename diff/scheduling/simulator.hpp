// The drains of a scene, played through: where each pod that moves would land.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "diff/scheduling/cluster_usage.hpp"

namespace repool::diff {

struct Outcome {
  std::vector<std::size_t> landings;  // The site of each pod of the batch that found one.
  std::optional<Obstacle> obstacle;   // If some did not.
};

class Rehearsal {
 public:
  Rehearsal(const Scene& scene, const std::vector<Site>& given) : Rehearsal(scene, given, cast_of(scene)) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  Ties ties;
  SpreadRules spread;
  std::deque<Profile> profiles;
  std::vector<Batch> batches;
  SiteIndex sites;
  std::vector<Outcome> outcomes;  // One for each batch.
  // The scheduler places pods as they come, so their order may decide. Then `outcomes` are of an order that
  // is bad if most are, and else good. These are the batches that a bad one strands.
  std::set<std::size_t> unlucky;

 private:
  using Queue = std::vector<std::size_t>;  // Of batches.

  Rehearsal(const Scene& scene, const std::vector<Site>& given, const Cast& cast);
  Occupancy before_the_drains(const Scene& scene, const Cast& cast);
  void sort_by_difficulty(Queue& queue) const;
  // Each entry places one of `shares` of its batch.
  void place_all(Occupancy& occupancy, const Queue& queue, std::size_t shares = 1);
  std::set<std::size_t> crowded_out(const Queue& queue) const;
  void place_for_good(Occupancy& occupancy, const Queue& queue);
  void place_for_a_while(Occupancy& occupancy, const Node& node, const Queue& queue);
};

}  // namespace repool::diff
