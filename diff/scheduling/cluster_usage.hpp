// What is on the sites, as pods are put there. It may be copied, to try another way.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diff/scheduling/pod_groups.hpp"
#include "diff/scheduling/resource_tree.hpp"

namespace repool::diff {

// Why a pod that its rules let onto some sites fits on none of them.
struct Obstacle {
  enum class Kind { Rules, Affinity, AntiAffinity, HostPort, Spread, Room };
  Kind kind = Kind::Rules;
  std::string resource;  // That which is short. Empty if none is by itself.
};

class Occupancy {
 public:
  Occupancy(SiteIndex& sites, const Ties& ties, const SpreadRules& spread_rules,
            const std::vector<std::string>& resources);

  // Whether it fits or not.
  void add(const Footprint& pod, std::size_t site);
  // One that fitted.
  void remove(const Footprint& pod, std::size_t site);
  // Puts up to `count` of the batch, and appends the site of each to `landings`. Returns how many fitted.
  std::size_t place(const Batch& batch, std::size_t count, std::vector<std::size_t>& landings);
  Obstacle obstacle_to(const Batch& batch) const;

  Neighbours neighbours;
  SpreadCounts spread;
  std::optional<std::size_t> closed;  // A site that takes nothing for now.

 private:
  // Exact for one site. For more, false means that it holds for none of them.
  bool may_have_free_ports(const std::vector<HostPort>& ports, SiteSpan span) const;
  // By the obstacles up to and with `last`.
  bool may_suit(const Batch& batch, Reach::Circle circle, SiteSpan span, Obstacle::Kind last) const;

  const SiteIndex* sites_;
  Rooms rooms_;
  std::map<HostPort, SiteCounts> ports_;
};

}  // namespace repool::diff
