#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "diff/scheduling/placement.hpp"
#include "kube/objects/objects.hpp"
#include "model/text.hpp"
#include "tests/integration/placement/real_scheduler.hpp"

namespace repool::test {
namespace {

constexpr unsigned trial_count = 200;

// The cluster before the drain.
ClusterObservation observation_of(const Trial& trial, const SchedulerResult& result) {
  ClusterObservation seen{.nodes = {{.name = trial.leaving}}, .contents = Contents{}};
  for (const auto& node : trial.nodes) seen.nodes.push_back(kube::node_from(node));
  std::ranges::copy_if(
      result.cluster_objects.volumes, std::back_inserter(seen.contents->cluster_objects.volumes),
      [&](const PersistentVolume& volume) { return volume.name.starts_with("data-" + trial.name + "-"); });
  for (const auto* pods : {&trial.running, &trial.pending, &trial.moving}) {
    for (const auto& object : *pods) {
      auto pod = kube::pod_from(object);
      pod.owner = Owner{"ReplicaSet", pod.labels.at("app"), pod.labels.at("app")};
      if (pods == &trial.moving) pod.node = trial.leaving;
      seen.contents->workloads.pods.push_back(std::move(pod));
    }
  }
  return seen;
}

// With `only`, no other node may be used.
std::vector<Risk> risks_in(const ClusterObservation& seen, const Trial& trial, const std::string& only = "") {
  const Policy policy;
  const diff::ClusterSnapshot snapshot(seen, policy, {trial.leaving}, {});
  auto candidates = diff::present_candidates(snapshot);
  // The others still count as domains of a spread.
  for (auto& candidate : candidates) {
    if (!only.empty() && candidate.name != only) candidate.allocatable->pods = 0;
  }
  return diff::placement_risks(snapshot, candidates);
}

// The first blocker's message, or "".
std::string objection_in(const std::vector<Risk>& risks) {
  const auto blocker = std::ranges::find(risks, Severity::Blocker, &Risk::severity);
  return blocker == risks.end() ? "" : blocker->message;
}

// With all other pods where the scheduler put them, order plays no part. So the check has to allow a pod the
// node that it got, and find none for a pod that got none. These are the pods for which it does not.
Lines misjudged_pods(const ClusterObservation& before, const Trial& trial, const SchedulerResult& result) {
  Lines misjudged;
  for (const auto& mover : before.contents->workloads.pods) {
    if (mover.node != trial.leaving) continue;
    auto after = before;
    auto& pods = after.contents->workloads.pods;
    for (auto& pod : pods) {
      if (pod.name != mover.name) pod.node = result.node_by_pod.at(pod.name);
    }
    std::erase_if(pods, [](const Pod& pod) { return pod.node.empty(); });
    const auto& node = result.node_by_pod.at(mover.name);
    const auto objection = objection_in(risks_in(after, trial, node));
    // Pods that came later may have added to its domain, so a spread can refuse in the end what it allowed.
    const bool may_differ = !node.empty() && !mover.needs.spread.empty();
    if (objection.empty() == node.empty() && !(may_differ && objection == Containing{"topology spread"}))
      misjudged.push_back(fmt::format("{} on \"{}\": {}", mover.name, node, objection));
  }
  return misjudged;
}

struct Score {
  int fitting = 0;  // By the scheduler.
  int stuck = 0;
  int with_spread = 0;
  int near_edge = 0;
  int near_edge_misses = 0;
  Lines false_alarms;
  Lines missed;
  Lines misjudged;
  std::size_t pods = 0;

  void add(const Trial& trial, const SchedulerResult& result) {
    const auto seen = observation_of(trial, result);
    const auto risks = risks_in(seen, trial);
    const auto objection = objection_in(risks);
    const auto refused = std::ranges::count_if(seen.contents->workloads.pods, [&](const Pod& pod) {
      return pod.node == trial.leaving && result.node_by_pod.at(pod.name).empty();
    });
    ++(refused > 0 ? stuck : fitting);
    const auto title = fmt::format("{} (load {:.2f})", trial.name, trial.load);
    if (refused == 0 && !objection.empty()) false_alarms.push_back(title + ": " + objection);
    if (refused > 0 && objection.empty())
      missed.push_back(fmt::format("{}: {} of {} pods stayed Pending, {}", title, refused,
                                   trial.moving.size(),
                                   risks.empty() ? "with no warning" : "after a warning"));
    if (trial.load >= 0.75 && trial.load <= 1.1) {
      ++near_edge;
      if ((refused == 0) != objection.empty()) ++near_edge_misses;
    }
    pods += trial.moving.size();
    with_spread += std::ranges::any_of(
                       trial.moving,
                       [](const auto& pod) { return pod.at("spec").contains("topologySpreadConstraints"); })
                       ? 1
                       : 0;
    std::ranges::copy(misjudged_pods(seen, trial, result), std::back_inserter(misjudged));
  }

  double agreement() const {
    return 1 - static_cast<double>(false_alarms.size() + missed.size()) / trial_count;
  }

  void print() const {
    fmt::print("{} clusters: the scheduler placed every pod in {}, and not in {}\n", trial_count, fitting,
               stuck);
    fmt::print("agreement {:.1f}%: {} false alarms, {} missed\n", 100 * agreement(), false_alarms.size(),
               missed.size());
    fmt::print("{} clusters have a load of 0.75 to 1.1, with {} of the misses\n", near_edge,
               near_edge_misses);
    fmt::print("{} clusters have a hard topology spread\n", with_spread);
    fmt::print("pod by pod: {} of {} misjudged\n", misjudged.size(), pods);
    for (const auto& line : false_alarms) fmt::print("false alarm: {}\n", line);
    for (const auto& line : missed) fmt::print("missed: {}\n", line);
  }
};

TEST_CASE("the placement check agrees with the real scheduler on random clusters") {
  const char* given = std::getenv("REPOOL_FIRST_SEED");
  const auto first_seed = static_cast<unsigned>(parse_count(given == nullptr ? "1" : given).value());
  std::vector<Trial> trials;
  for (auto seed = first_seed; seed < first_seed + trial_count; ++seed) trials.push_back(random_trial(seed));
  const Sandbox sandbox;
  SandboxCluster cluster(sandbox, "trials", 0);
  const auto result = ask_scheduler(cluster, trials);

  Score score;
  for (const auto& trial : trials) score.add(trial, result);
  score.print();
  CHECK(score.agreement() >= 0.95);
  CHECK(std::min(score.fitting, score.stuck) >= trial_count / 3);
  CHECK(score.near_edge >= trial_count / 4);
  CHECK(score.with_spread >= trial_count / 3);
  CHECK(score.misjudged == Lines{});
}

}  // namespace
}  // namespace repool::test
