#include "diff/scheduling/simulator.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <unordered_map>

#include "diff/scheduling/daemonset_overhead.hpp"

namespace repool::diff {
namespace {

std::set<std::string> keys_looked_at(const std::deque<Profile>& profiles, const Ties& ties,
                                     const SpreadRules& spread) {
  std::set<std::string> found;
  for (const auto& profile : profiles) found.merge(label_keys_of(profile.rules));
  for (std::size_t tie = 0; tie < ties.size(); ++tie) found.insert(ties[tie].topology_key);
  for (std::size_t rule = 0; rule < spread.size(); ++rule) found.insert(spread[rule].constraint.topology_key);
  return found;
}

// Replicas are evicted a few at a time, among those of other workloads.
constexpr std::size_t shares_of_batch = 4;

// Each batch once for each of its shares, in an order that the drains may take: node by node, and there the
// first replica of each workload by its rank. The next ones go as those before them become Ready.
std::vector<std::size_t> shuffled_shares(const std::vector<Batch>& batches,
                                         const std::vector<std::size_t>& queue, std::mt19937& random) {
  using Lot = std::mt19937::result_type;
  std::unordered_map<std::string_view, Lot> node_lots;
  std::vector<std::tuple<Turn, Lot, std::size_t, decltype(placing_rank({})), Lot, std::size_t>> lots;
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
      lots.emplace_back(
          batch.turn, node_lots.try_emplace(node, random()).first->second, comes_at_once ? 0 : earlier + 1,
          comes_at_once ? placing_rank(batch.sample().needs) : decltype(placing_rank({}))(), random(), index);
    }
  }
  std::ranges::sort(lots);
  std::vector<std::size_t> shuffled;
  shuffled.reserve(lots.size());
  for (const auto& lot : lots) shuffled.push_back(std::get<5>(lot));
  return shuffled;
}

}  // namespace

Rehearsal::Rehearsal(const Scene& scene, const std::vector<Site>& given, const Cast& cast)
    : ties(scene, cast.to_place, cast.staying),
      spread(scene, cast.to_place, given),
      batches(batches_of(scene, cast, ties, spread, profiles)),
      sites(given, keys_looked_at(profiles, ties, spread)),
      outcomes(batches.size()) {
  for (auto& profile : profiles) profile.reach = &sites.reach_of(profile.rules);
  Queue for_good;
  std::unordered_map<const Node*, Queue> by_node;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    const auto& batch = batches[index];
    (batch.turn == Turn::InPlace ? by_node[scene.station_of(batch.sample()).node] : for_good)
        .push_back(index);
  }
  auto occupancy = before_the_drains(scene, cast);
  sort_by_difficulty(for_good);
  if (!for_good.empty()) place_for_good(occupancy, for_good);
  for (const auto& name : scene.in_place) {
    const auto own = by_node.find(scene.node(name));
    if (own == by_node.end()) continue;
    sort_by_difficulty(own->second);
    place_for_a_while(occupancy, *own->first, own->second);
  }
}

Occupancy Rehearsal::before_the_drains(const Scene& scene, const Cast& cast) {
  std::set<std::string> resources;
  for (const auto& profile : profiles)
    resources.insert(profile.rules.resources.begin(), profile.rules.resources.end());
  Occupancy occupancy(sites, ties, spread, {resources.begin(), resources.end()});
  OnceForTwins footprint(scene, [&](const Pod& pod) { return footprint_of(pod, ties, spread); });
  const auto& nodes = scene.observation.nodes;
  std::vector<std::optional<std::size_t>> site_of_node(nodes.size());
  std::ranges::transform(nodes, site_of_node.begin(),
                         [&](const Node& node) { return sites.find(node.name); });
  for (const auto* pod : cast.staying) {
    const auto* node = scene.station_of(*pod).node;
    const auto site =
        node == nullptr ? sites.find(pod->node) : site_of_node[static_cast<std::size_t>(node - nodes.data())];
    if (site) {
      if (!sites[*site].planned || !is_daemon(*pod)) occupancy.add(footprint(*pod), *site);
    } else if (node != nullptr) {
      // Its node is closed, but it is still in some zone.
      occupancy.neighbours.count(footprint(*pod).ties, node->metadata.labels, 1);
      occupancy.spread.count(footprint(*pod).spread, node->name, 1);
    }
  }
  for (const auto* pod : cast.ending) occupancy.neighbours.await(footprint(*pod).ties);
  for (const auto& daemon : expected_daemons(scene, sites)) {
    for (const auto site : daemon.sites) occupancy.add(footprint(*daemon.like), site);
  }
  return occupancy;
}

// Those with the least choice come first, and the larger before the smaller.
void Rehearsal::sort_by_difficulty(Queue& queue) const {
  std::vector<std::tuple<Turn, std::size_t, int, std::int64_t, std::size_t>> ranks;
  ranks.reserve(queue.size());
  for (const auto index : queue) {
    const auto& batch = batches[index];
    const auto& [requests, ports, own, own_spread] = batch.footprint();
    const bool is_sought =
        std::ranges::any_of(own.matched, [&](std::size_t tie) { return ties.is_sought(tie); });
    const bool is_loner =
        !own.shunned.empty() || !ports.empty() || !requests.other.empty() || !own_spread.own.empty();
    const int bond = is_sought ? 0 : !own.sought.empty() ? 1 : is_loner ? 2 : 3;
    ranks.emplace_back(batch.turn, batch.reach().size, bond, placing_rank(batch.sample().needs).second,
                       index);
  }
  std::ranges::sort(ranks);
  std::ranges::transform(ranks, queue.begin(), [](const auto& rank) { return std::get<4>(rank); });
}

void Rehearsal::place_all(Occupancy& occupancy, const Queue& queue, std::size_t shares) {
  for (const auto index : queue) {
    outcomes[index].landings.clear();
    outcomes[index].obstacle.reset();
  }
  const auto place = [&](std::size_t index, std::size_t most) {
    auto& [landings, obstacle] = outcomes[index];
    const auto count = std::min(most, batches[index].pods.size() - landings.size());
    const auto placed = occupancy.place(batches[index], count, landings);
    obstacle = placed < count ? std::optional(occupancy.obstacle_to(batches[index])) : std::nullopt;
    return placed > 0;
  };
  std::set<std::size_t> waiting;  // For a pod that they seek, or that evens out their spread.
  for (const auto index : queue) {
    if (outcomes[index].obstacle) continue;
    place(index, (batches[index].pods.size() + shares - 1) / shares);
    if (outcomes[index].obstacle && batches[index].depends_on_others()) waiting.insert(index);
  }
  for (bool again = true; again;) {
    again = false;
    for (const auto index : waiting) again |= place(index, batches[index].pods.size());
    std::erase_if(waiting, [&](std::size_t index) { return !outcomes[index].obstacle; });
  }
}

std::set<std::size_t> Rehearsal::crowded_out(const Queue& queue) const {
  std::set<std::size_t> stranded;
  for (const auto index : queue) {
    const auto& obstacle = outcomes[index].obstacle;
    if (batches[index].turn != Turn::Pending && obstacle && obstacle->kind != Obstacle::Kind::Rules)
      stranded.insert(index);
  }
  return stranded;
}

// The order in which the pods will come is known only in part, so several orders vote.
void Rehearsal::place_for_good(Occupancy& occupancy, const Queue& queue) {
  // Luck matters most where pods are few, and there an order costs little.
  std::size_t size = sites.size();
  for (const auto index : queue) size += batches[index].pods.size();
  const int good_enough = std::clamp(static_cast<int>(3000 / size), 6, 60);
  const int good_enough_if_unopposed = std::min(good_enough - 2, 10);
  const int bad_enough = good_enough + 1;
  struct Run {
    Occupancy occupancy;
    std::vector<Outcome> outcomes;
    std::set<std::size_t> stranded;
  };
  std::optional<Run> first_good;
  std::optional<Run> first_bad;
  int good = 0;
  int bad = 0;
  const auto run = [&](const Queue& order, std::size_t shares) {
    auto after = occupancy;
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
  occupancy = std::move(chosen.occupancy);
  outcomes = std::move(chosen.outcomes);
}

void Rehearsal::place_for_a_while(Occupancy& occupancy, const Node& node, const Queue& queue) {
  occupancy.closed = sites.find(node.name);
  const auto count_on_node = [&](int sign) {
    for (const auto index : queue) {
      const int change = sign * static_cast<int>(batches[index].pods.size());
      occupancy.spread.count(batches[index].footprint().spread, node.name, change);
      occupancy.spread.cordon(batches[index].footprint().spread, node.name, -sign);
      if (occupancy.closed) {
        occupancy.neighbours.count(batches[index].ties(), *occupancy.closed, change);
      } else {
        occupancy.neighbours.count(batches[index].ties(), node.metadata.labels, change);
      }
    }
  };
  count_on_node(-1);
  place_all(occupancy, queue);
  for (const auto index : queue) {
    for (const auto site : outcomes[index].landings) occupancy.remove(batches[index].footprint(), site);
  }
  count_on_node(1);
}

}  // namespace repool::diff
