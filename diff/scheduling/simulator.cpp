#include "diff/scheduling/simulator.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <unordered_map>

#include "diff/scheduling/daemonset_overhead.hpp"

namespace repool::diff {
namespace {

std::set<std::string> keys_looked_at(const std::deque<Profile>& profiles, const AffinityTerms& affinity_terms,
                                     const SpreadRules& spread) {
  std::set<std::string> found;
  for (const auto& profile : profiles) found.merge(label_keys_of(profile.rules));
  for (std::size_t affinity_term = 0; affinity_term < affinity_terms.size(); ++affinity_term)
    found.insert(affinity_terms[affinity_term].topology_key);
  for (std::size_t rule = 0; rule < spread.size(); ++rule) found.insert(spread[rule].constraint.topology_key);
  return found;
}

// Replicas are evicted a few at a time, among those of other workloads.
constexpr std::size_t shares_of_batch = 4;

// Each batch once for each of its shares, in an order that the drains may take: node by node, and there the
// first replica of each workload by its rank. The next ones go as those before them become Ready.
std::vector<std::size_t> shuffled_shares(const std::vector<PodBatch>& batches,
                                         const std::vector<std::size_t>& queue, std::mt19937& random) {
  using Draw = std::mt19937::result_type;
  std::unordered_map<std::string_view, Draw> node_draws;
  std::vector<std::tuple<Priority, Draw, std::size_t, decltype(placing_rank({})), Draw, std::size_t>> draws;
  for (const auto index : queue) {
    const auto& batch = batches[index];
    const auto shares = std::min(shares_of_batch, batch.pods.size());
    std::vector<std::string_view> nodes;
    for (std::size_t share = 0; share < shares; ++share) {
      const auto& node = batch.pods[share * batch.pods.size() / shares]->node;
      const auto earlier = static_cast<std::size_t>(std::ranges::count(nodes, node));
      nodes.push_back(node);
      // Other controllers make a pod only once the last has ended.
      const auto& owner = batch.sample().owner;
      const bool comes_at_once = earlier == 0 && owner && owner->kind == "ReplicaSet";
      draws.emplace_back(batch.priority, node_draws.try_emplace(node, random()).first->second,
                         comes_at_once ? 0 : earlier + 1,
                         comes_at_once ? placing_rank(batch.sample().needs) : decltype(placing_rank({}))(),
                         random(), index);
    }
  }
  std::ranges::sort(draws);
  std::vector<std::size_t> shuffled;
  shuffled.reserve(draws.size());
  for (const auto& draw : draws) shuffled.push_back(std::get<5>(draw));
  return shuffled;
}

}  // namespace

Simulation::Simulation(const ClusterSnapshot& snapshot, const std::vector<CandidateNode>& given,
                       const PodSets& pod_sets)
    : affinity_terms(snapshot, pod_sets.to_place, pod_sets.staying),
      spread(snapshot, pod_sets.to_place, given),
      batches(batches_of(snapshot, pod_sets, affinity_terms, spread, profiles)),
      candidates(given, keys_looked_at(profiles, affinity_terms, spread)),
      outcomes(batches.size()) {
  for (auto& profile : profiles) profile.feasible = &candidates.feasible_nodes_for(profile.rules);
  Queue for_good;
  std::unordered_map<const Node*, Queue> by_node;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    const auto& batch = batches[index];
    (batch.priority == Priority::InPlace ? by_node[snapshot.node_info_of(batch.sample()).node] : for_good)
        .push_back(index);
  }
  auto cluster_usage = before_the_drains(snapshot, pod_sets);
  sort_by_difficulty(for_good);
  if (!for_good.empty()) place_for_good(cluster_usage, for_good);
  for (const auto& name : snapshot.in_place) {
    const auto own = by_node.find(snapshot.node(name));
    if (own == by_node.end()) continue;
    sort_by_difficulty(own->second);
    place_for_a_while(cluster_usage, *own->first, own->second);
  }
}

ClusterUsage Simulation::before_the_drains(const ClusterSnapshot& snapshot, const PodSets& pod_sets) {
  std::set<std::string> resources;
  for (const auto& profile : profiles)
    resources.insert(profile.rules.resources.begin(), profile.rules.resources.end());
  ClusterUsage cluster_usage(candidates, affinity_terms, spread, {resources.begin(), resources.end()});
  OncePerClass usage(snapshot, [&](const Pod& pod) { return usage_of(pod, affinity_terms, spread); });
  const auto& nodes = snapshot.observation.nodes;
  std::vector<std::optional<std::size_t>> candidate_of_node(nodes.size());
  std::ranges::transform(nodes, candidate_of_node.begin(),
                         [&](const Node& node) { return candidates.find(node.name); });
  for (const auto* pod : pod_sets.staying) {
    const auto* node = snapshot.node_info_of(*pod).node;
    const auto candidate = node == nullptr ? candidates.find(pod->node)
                                           : candidate_of_node[static_cast<std::size_t>(node - nodes.data())];
    if (candidate) {
      if (!candidates[*candidate].planned || !is_daemon(*pod)) cluster_usage.add(usage(*pod), *candidate);
    } else if (node != nullptr) {
      // Its node is closed, but it is still in some zone.
      cluster_usage.pod_affinity.count(usage(*pod).affinity_terms, node->metadata.labels, 1);
      cluster_usage.spread.count(usage(*pod).spread, node->name, 1);
    }
  }
  for (const auto* pod : pod_sets.ending) cluster_usage.pod_affinity.await(usage(*pod).affinity_terms);
  for (const auto& daemon : expected_daemons(snapshot, candidates)) {
    for (const auto candidate : daemon.candidates) cluster_usage.add(usage(*daemon.like), candidate);
  }
  return cluster_usage;
}

// Those with the least choice come first, and the larger before the smaller.
void Simulation::sort_by_difficulty(Queue& queue) const {
  std::vector<std::tuple<Priority, std::size_t, int, std::int64_t, std::size_t>> ranks;
  ranks.reserve(queue.size());
  for (const auto index : queue) {
    const auto& batch = batches[index];
    const auto& [requests, ports, own, own_spread] = batch.usage();
    const bool is_sought = std::ranges::any_of(
        own.matched, [&](std::size_t affinity_term) { return affinity_terms.is_sought(affinity_term); });
    const bool is_exclusive =
        !own.shunned.empty() || !ports.empty() || !requests.other.empty() || !own_spread.own.empty();
    const int bond = is_sought ? 0 : !own.sought.empty() ? 1 : is_exclusive ? 2 : 3;
    ranks.emplace_back(batch.priority, batch.feasible().size, bond, placing_rank(batch.sample().needs).second,
                       index);
  }
  std::ranges::sort(ranks);
  std::ranges::transform(ranks, queue.begin(), [](const auto& rank) { return std::get<4>(rank); });
}

void Simulation::place_all(ClusterUsage& cluster_usage, const Queue& queue, std::size_t shares) {
  for (const auto index : queue) {
    outcomes[index].landings.clear();
    outcomes[index].fit_error.reset();
  }
  const auto place = [&](std::size_t index, std::size_t most) {
    auto& [landings, fit_error] = outcomes[index];
    const auto count = std::min(most, batches[index].pods.size() - landings.size());
    const auto placed = cluster_usage.place(batches[index], count, landings);
    fit_error = placed < count ? std::optional(cluster_usage.fit_error_for(batches[index])) : std::nullopt;
    return placed > 0;
  };
  std::set<std::size_t> waiting;  // For a pod that they seek, or that evens out their spread.
  for (const auto index : queue) {
    if (outcomes[index].fit_error) continue;
    place(index, (batches[index].pods.size() + shares - 1) / shares);
    if (outcomes[index].fit_error && batches[index].depends_on_others()) waiting.insert(index);
  }
  for (bool again = true; again;) {
    again = false;
    for (const auto index : waiting) again |= place(index, batches[index].pods.size());
    std::erase_if(waiting, [&](std::size_t index) { return !outcomes[index].fit_error; });
  }
}

std::set<std::size_t> Simulation::crowded_out(const Queue& queue) const {
  std::set<std::size_t> stranded;
  for (const auto index : queue) {
    const auto& fit_error = outcomes[index].fit_error;
    if (batches[index].priority != Priority::Pending && fit_error && fit_error->kind != FitError::Kind::Rules)
      stranded.insert(index);
  }
  return stranded;
}

// The order in which the pods will come is known only in part, so several orders vote.
void Simulation::place_for_good(ClusterUsage& cluster_usage, const Queue& queue) {
  // Luck matters most where pods are few, and there an order costs little.
  std::size_t size = candidates.size();
  for (const auto index : queue) size += batches[index].pods.size();
  const int good_enough = std::clamp(static_cast<int>(3000 / size), 6, 60);
  const int good_enough_if_unopposed = std::min(good_enough - 2, 10);
  const int bad_enough = good_enough + 1;
  struct Run {
    ClusterUsage cluster_usage;
    std::vector<BatchResult> outcomes;
    std::set<std::size_t> stranded;
  };
  std::optional<Run> first_good;
  std::optional<Run> first_bad;
  int good = 0;
  int bad = 0;
  const auto run = [&](const Queue& order, std::size_t shares) {
    auto after = cluster_usage;
    place_all(after, order, shares);
    auto stranded = crowded_out(queue);
    ++(stranded.empty() ? good : bad);
    auto& first = stranded.empty() ? first_good : first_bad;
    if (!first) first = Run{std::move(after), outcomes, std::move(stranded)};
  };
  // The most careful order comes first, since what it strands is the least a matter of luck.
  run(queue, 1);
  std::mt19937 random;  // Its default seed, so that equal input gives an equal verdict.
  const auto is_bad = [&] { return bad >= (good == 0 ? std::min(bad_enough, 12) : bad_enough); };
  while (!is_bad() && good < (bad == 0 ? good_enough_if_unopposed : good_enough))
    run(shuffled_shares(batches, queue, random), shares_of_batch);

  if (first_good && first_bad) unlucky = first_bad->stranded;
  auto& chosen = is_bad() ? *first_bad : *first_good;
  cluster_usage = std::move(chosen.cluster_usage);
  outcomes = std::move(chosen.outcomes);
}

void Simulation::place_for_a_while(ClusterUsage& cluster_usage, const Node& node, const Queue& queue) {
  cluster_usage.closed = candidates.find(node.name);
  const auto count_on_node = [&](int sign) {
    for (const auto index : queue) {
      const int change = sign * static_cast<int>(batches[index].pods.size());
      cluster_usage.spread.count(batches[index].usage().spread, node.name, change);
      cluster_usage.spread.cordon(batches[index].usage().spread, node.name, -sign);
      if (cluster_usage.closed) {
        cluster_usage.pod_affinity.count(batches[index].affinity_terms(), *cluster_usage.closed, change);
      } else {
        cluster_usage.pod_affinity.count(batches[index].affinity_terms(), node.metadata.labels, change);
      }
    }
  };
  count_on_node(-1);
  place_all(cluster_usage, queue);
  for (const auto index : queue) {
    for (const auto candidate : outcomes[index].landings)
      cluster_usage.remove(batches[index].usage(), candidate);
  }
  count_on_node(1);
}

}  // namespace repool::diff
