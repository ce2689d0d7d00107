// Seeded pairs of random manifests. A failure names its seed.
#include <algorithm>

#include "diff/state/metadata.hpp"
#include "report/plan_report.hpp"
#include "tests/support/fakes/world.hpp"
#include "tests/unit/diff/drafts.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

// A cluster on which every step works at once.
class PlannedState {
 public:
  PlannedState(const Desired& before, const Desired& after)
      : desired_(after),
        record_(diff::converged_records(before).at("prod")),
        seen_(diff::assumed_observation(&record_)) {}

  ClusterPlan plan() {
    const diff::ClusterInput input{record_.name, desired_, &record_, seen_, Target::Unknown};
    auto result = diff::plan_cluster(input);
    if (!is_refused(result)) record_ = diff::updated_record(input, result);
    return result;
  }

  void take(const Step& step) {
    if (step.action() == Action::CreateNode) {
      seen_.machines.push_back({.identity = step.node});
      seen_.nodes.push_back({.name = step.node.name, .readiness = Readiness::Ready});
    }
    const auto node = std::ranges::find(seen_.nodes, step.node.name, &Node::name);
    REQUIRE(node != seen_.nodes.end());
    if (step.action() == Action::RemoveNode) {
      seen_.nodes.erase(node);
      std::erase_if(seen_.machines, [&](const Machine& machine) { return machine.identity == step.node; });
      return;
    }
    if (const auto* create = step.as<CreateNode>())
      node->metadata = diff::with_managed(node->metadata, create->registration.metadata);
    if (const auto* update = step.as<UpdateNode>())
      node->metadata = diff::with_managed(node->metadata, update->metadata);
    if (step.action() != Action::UpdateNode) node->kubelet_version = to_string(version_of(step));
  }

  std::vector<Version> versions(Role role) const {
    std::vector<Version> found;
    for (const auto& machine : seen_.machines) {
      if (machine.identity.role != role) continue;
      found.push_back(*parse_version(
          std::ranges::find(seen_.nodes, machine.identity.name, &Node::name)->kubelet_version));
    }
    return found;
  }
  int count(Role role) const { return static_cast<int>(versions(role).size()); }
  int machines() const { return static_cast<int>(seen_.machines.size()); }

 private:
  const Desired& desired_;
  ClusterRecord record_;
  ClusterObservation seen_;
};

int wanted(const Desired& desired, Role role) {
  int count = 0;
  for (const auto& pool : desired.clusters[0].pools) count += pool.role == role ? pool.min_count : 0;
  return count;
}

void check_prefix(const PlannedState& state, const Step& last, const Desired& before, const Desired& after) {
  // A node is out of service while it is upgraded.
  const bool reuses_machines =
      last.action() == Action::UpgradeNode || std::ranges::any_of(after.clusters[0].pools, is_static);
  const auto floor = [&](Role role) { return std::min(wanted(before, role), wanted(after, role)); };
  const auto working = [&](Role role) {
    return state.count(role) - (last.action() == Action::UpgradeNode && last.node.role == role ? 1 : 0);
  };
  CHECK(working(Role::Compute) >=
        floor(Role::Compute) - (reuses_machines ? after.clusters[0].policy.max_unavailable : 0));
  CHECK(working(Role::Control) >= floor(Role::Control) - 1);
  REQUIRE(state.count(Role::Control) >= 1);

  const auto servers = state.versions(Role::Control);
  CHECK(std::ranges::max(servers).minor - std::ranges::min(servers).minor <= 1);
  for (const auto& kubelet : state.versions(Role::Compute)) CHECK(kubelet <= std::ranges::min(servers));
}

std::set<std::string> moves_of(const std::vector<Step>& steps) {
  std::set<std::string> moves;
  for (const auto& step : steps) moves.insert(to_string(step.action()) + " " + step.node.name);
  return moves;
}

// Calls `check` with pairs whose plan is not refused, and makes sure that most are such.
void for_random_pairs(unsigned seeds, const std::function<void(const Desired&, const Desired&)>& check) {
  unsigned planned = 0;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto draft = random_draft(random);
    const auto before = read_draft(draft, random);
    const auto after = read_draft(changed_draft(draft, random), random);
    if (is_refused(plan_change(before, after, Target::Unknown))) continue;
    ++planned;
    check(before, after);
  }
  CHECK(planned > seeds / 2);
}

}  // namespace

TEST_CASE(
    "S24: no prefix of a plan lacks capacity or breaks version skew, and after all of it nothing is left") {
  for_random_pairs(200, [](const Desired& before, const Desired& after) {
    PlannedState state(before, after);
    const auto plan = state.plan();
    INFO(steps_of(plan));
    int peak = state.machines();
    for (const auto& step : plan.steps) {
      state.take(step);
      check_prefix(state, step, before, after);
      peak = std::max(peak, state.machines());
    }
    CHECK(steps_of(state.plan()) == Lines{});
    CHECK(plan.machines.peak == peak);
    for (const auto role : {Role::Control, Role::Compute, Role::LoadBalancer})
      CHECK(state.count(role) == wanted(after, role));
    for (const auto role : {Role::Control, Role::Compute}) {
      for (const auto& version : state.versions(role)) CHECK(version == after.clusters[0].version);
    }
  });
}

TEST_CASE(
    "S24: planning anew after each step, and taking any that is not held, is as safe and does the same") {
  std::mt19937 random(7);
  for_random_pairs(100, [&](const Desired& before, const Desired& after) {
    PlannedState state(before, after);
    const auto promised = state.plan().steps;
    std::vector<Step> taken;
    for (auto steps = promised; !steps.empty(); steps = state.plan().steps) {
      INFO(steps_of({.steps = steps}));
      REQUIRE_FALSE(steps.front().hold);
      REQUIRE(taken.size() < promised.size());
      std::erase_if(steps, [](const Step& step) { return step.hold.has_value(); });
      state.take(taken.emplace_back(steps[random() % steps.size()]));
      check_prefix(state, taken.back(), before, after);
    }
    CHECK(moves_of(taken) == moves_of(promised));
  });
}

TEST_CASE("applying a plan through the ports and planning again gives nothing") {
  for_random_pairs(30, [](const Desired& before, const Desired& after) {
    World world(before);
    world.api().add_app({.name = "web", .replicas = 3});
    const auto promised = world.plan(after);
    CHECK(world.apply(after) == "Converged");
    CHECK(steps_of(world.plan(after)) == Lines{});
    CHECK(world.did({"create"}).size() == count_steps(promised, Action::CreateNode));
    CHECK(world.did({"destroy"}).size() == count_steps(promised, Action::RemoveNode));
  });
}

TEST_CASE("S3: the order of keys, lists and documents, and a spelled-out default, change no byte of a plan") {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto before = random_draft(random);
    const auto after = changed_draft(before, random);
    const auto plan = [&](const Draft& to) {
      const auto recorded = diff::converged_records(read_draft(before, random));
      return diff::plan(read_draft(to, random), recorded, {});
    };
    const auto first = report::plan_json(plan(after));
    CHECK(report::plan_json(plan(after)) == first);
    CHECK(steps_of(plan(before).clusters.at(0)) == Lines{});
  }
}

}  // namespace repool::test
