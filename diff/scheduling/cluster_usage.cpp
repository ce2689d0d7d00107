#include "diff/scheduling/cluster_usage.hpp"

#include <functional>

namespace repool::diff {

Occupancy::Occupancy(SiteIndex& sites, const Ties& ties, const SpreadRules& spread_rules,
                     const std::vector<std::string>& resources)
    : neighbours(ties, sites), spread(spread_rules, sites), sites_(&sites), rooms_(sites, resources) {}

void Occupancy::add(const Footprint& pod, std::size_t site) {
  rooms_.take(site, rooms_.demand_of(pod.requests));
  neighbours.count(pod.ties, site, 1);
  spread.count(pod.spread, (*sites_)[site].name, 1);
  for (const auto& port : pod.host_ports) ports_[port].add(site, 1);
}

void Occupancy::remove(const Footprint& pod, std::size_t site) {
  rooms_.give_back(site, rooms_.demand_of(pod.requests));
  neighbours.count(pod.ties, site, -1);
  spread.count(pod.spread, (*sites_)[site].name, -1);
  for (const auto& port : pod.host_ports) ports_[port].add(site, -1);
}

bool Occupancy::may_have_free_ports(const std::vector<HostPort>& ports, SiteSpan span) const {
  for (const auto& wanted : ports) {
    for (auto entry = ports_.lower_bound({wanted.port, wanted.protocol}); entry != ports_.end(); ++entry) {
      const auto& [used, holders] = *entry;
      if (used.port != wanted.port || used.protocol != wanted.protocol) break;
      const bool clashes = used.address.empty() || wanted.address.empty() || used.address == wanted.address;
      if (clashes && holders.has_all_in(span)) return false;
    }
  }
  return true;
}

bool Occupancy::may_suit(const Batch& batch, Reach::Circle circle, SiteSpan span, Obstacle::Kind last) const {
  using Kind = Obstacle::Kind;
  const bool hopeful = circle == Reach::Doubtful || circle == Reach::ForeignAndDoubtful;
  const auto& [requests, ports, ties, own_spread] = batch.footprint();
  const bool may_shun = !ties.shunned.empty() || !ties.matched.empty();
  return batch.reach().touches(circle, span) && !(span.is_one() && closed == span.begin) &&
         (ties.sought.empty() || last < Kind::Affinity || neighbours.may_find_sought(ties, span, hopeful)) &&
         (!may_shun || last < Kind::AntiAffinity || neighbours.may_avoid_shunned(ties, span)) &&
         (ports.empty() || last < Kind::HostPort || may_have_free_ports(ports, span)) &&
         (own_spread.own.empty() || last < Kind::Spread || spread.may_keep_skew(own_spread, span, hopeful));
}

std::size_t Occupancy::place(const Batch& batch, std::size_t count, std::vector<std::size_t>& landings) {
  const auto demand = rooms_.demand_of(batch.footprint().requests);
  std::size_t placed = 0;
  const auto use = [&](std::size_t site) {
    add(batch.footprint(), site);
    landings.push_back(site);
    return ++placed < count;
  };
  for (const auto circle :
       {Reach::Preferred, Reach::Certain, Reach::Doubtful, Reach::Foreign, Reach::ForeignAndDoubtful}) {
    const auto suits = [&](SiteSpan span) { return may_suit(batch, circle, span, Obstacle::Kind::Room); };
    const auto& circles = batch.reach().circles;
    const bool adds_nothing = circle != Reach::Preferred &&
                              (circle == Reach::Certain || !batch.depends_on_others()) &&
                              circles[circle].size() == circles[circle - 1].size();
    // A site that a spread has closed opens again once the others have caught up.
    for (bool again = !adds_nothing; again && placed < count;) {
      const auto before = placed;
      rooms_.search(demand, std::cref(suits), std::cref(use));
      again = placed > before && !batch.footprint().spread.own.empty();
    }
  }
  return placed;
}

Obstacle Occupancy::obstacle_to(const Batch& batch) const {
  using Kind = Obstacle::Kind;
  const auto finds_site = [&](const Rooms::Amounts& demand, Kind last) {
    bool found = false;
    const auto suits = [&](SiteSpan span) { return may_suit(batch, Reach::ForeignAndDoubtful, span, last); };
    rooms_.search(demand, suits, [&](std::size_t) {
      found = true;
      return false;
    });
    return found;
  };
  for (const auto kind : {Kind::Rules, Kind::Affinity, Kind::AntiAffinity, Kind::HostPort}) {
    if (!finds_site(rooms_.nothing(), kind)) return {kind};
  }
  const auto demand = rooms_.demand_of(batch.footprint().requests);
  if (finds_site(demand, Kind::HostPort)) return {Kind::Spread};
  for (const auto& [resource, alone] : rooms_.parts_of(demand)) {
    if (!finds_site(alone, Kind::HostPort)) return {Kind::Room, resource};
  }
  return {Kind::Room};
}

}  // namespace repool::diff
