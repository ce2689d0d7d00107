#include "diff/scheduling/cluster_usage.hpp"

#include <functional>

namespace repool::diff {

ClusterUsage::ClusterUsage(CandidateIndex& candidates, const AffinityTerms& affinity_terms,
                           const SpreadRules& spread_rules, const std::vector<std::string>& resources)
    : pod_affinity(affinity_terms, candidates),
      spread(spread_rules, candidates),
      candidates_(&candidates),
      resources_(candidates, resources) {}

void ClusterUsage::add(const PodUsage& pod, std::size_t candidate) {
  resources_.take(candidate, resources_.demand_of(pod.requests));
  pod_affinity.count(pod.affinity_terms, candidate, 1);
  spread.count(pod.spread, (*candidates_)[candidate].name, 1);
  for (const auto& port : pod.host_ports) ports_[port].add(candidate, 1);
}

void ClusterUsage::remove(const PodUsage& pod, std::size_t candidate) {
  resources_.give_back(candidate, resources_.demand_of(pod.requests));
  pod_affinity.count(pod.affinity_terms, candidate, -1);
  spread.count(pod.spread, (*candidates_)[candidate].name, -1);
  for (const auto& port : pod.host_ports) ports_[port].add(candidate, -1);
}

bool ClusterUsage::may_have_free_ports(const std::vector<HostPort>& ports, NodeRange span) const {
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

bool ClusterUsage::may_suit(const PodBatch& batch, FeasibleNodes::Confidence confidence, NodeRange span,
                            FitError::Kind last) const {
  using Kind = FitError::Kind;
  const bool hopeful =
      confidence == FeasibleNodes::Doubtful || confidence == FeasibleNodes::ForeignAndDoubtful;
  const auto& [requests, ports, affinity_terms, own_spread] = batch.usage();
  const bool may_shun = !affinity_terms.shunned.empty() || !affinity_terms.matched.empty();
  return batch.feasible().touches(confidence, span) && !(span.is_one() && closed == span.begin) &&
         (affinity_terms.sought.empty() || last < Kind::Affinity ||
          pod_affinity.may_find_sought(affinity_terms, span, hopeful)) &&
         (!may_shun || last < Kind::AntiAffinity || pod_affinity.may_avoid_shunned(affinity_terms, span)) &&
         (ports.empty() || last < Kind::HostPort || may_have_free_ports(ports, span)) &&
         (own_spread.own.empty() || last < Kind::Spread || spread.may_keep_skew(own_spread, span, hopeful));
}

std::size_t ClusterUsage::place(const PodBatch& batch, std::size_t count,
                                std::vector<std::size_t>& landings) {
  const auto demand = resources_.demand_of(batch.usage().requests);
  std::size_t placed = 0;
  const auto use = [&](std::size_t candidate) {
    add(batch.usage(), candidate);
    landings.push_back(candidate);
    return ++placed < count;
  };
  for (const auto confidence : {FeasibleNodes::Preferred, FeasibleNodes::Certain, FeasibleNodes::Doubtful,
                                FeasibleNodes::Foreign, FeasibleNodes::ForeignAndDoubtful}) {
    const auto suits = [&](NodeRange span) {
      return may_suit(batch, confidence, span, FitError::Kind::Room);
    };
    const auto& by_confidence = batch.feasible().by_confidence;
    const bool adds_nothing = confidence != FeasibleNodes::Preferred &&
                              (confidence == FeasibleNodes::Certain || !batch.depends_on_others()) &&
                              by_confidence[confidence].size() == by_confidence[confidence - 1].size();
    // A candidate that a spread has closed opens again once the others have caught up.
    for (bool again = !adds_nothing; again && placed < count;) {
      const auto before = placed;
      resources_.search(demand, std::cref(suits), std::cref(use));
      again = placed > before && !batch.usage().spread.own.empty();
    }
  }
  return placed;
}

FitError ClusterUsage::fit_error_for(const PodBatch& batch) const {
  using Kind = FitError::Kind;
  const auto finds_candidate = [&](const ResourceTree::Amounts& demand, Kind last) {
    bool found = false;
    const auto suits = [&](NodeRange span) {
      return may_suit(batch, FeasibleNodes::ForeignAndDoubtful, span, last);
    };
    resources_.search(demand, suits, [&](std::size_t) {
      found = true;
      return false;
    });
    return found;
  };
  for (const auto kind : {Kind::Rules, Kind::Affinity, Kind::AntiAffinity, Kind::HostPort}) {
    if (!finds_candidate(resources_.nothing(), kind)) return {kind};
  }
  const auto demand = resources_.demand_of(batch.usage().requests);
  if (finds_candidate(demand, Kind::HostPort)) return {Kind::Spread};
  for (const auto& [resource, alone] : resources_.parts_of(demand)) {
    if (!finds_candidate(alone, Kind::HostPort)) return {Kind::Room, resource};
  }
  return {Kind::Room};
}

}  // namespace repool::diff
