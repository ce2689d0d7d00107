// Each rule of a rollout's order, without the others.
#include "diff/rollout/rules.hpp"

#include <memory>

#include "diff/state/node_markers.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

// Three nodes of the pool "old" run, and the manifest asks for `desired`.
struct RunningCluster {
  RunningCluster() {
    const auto first = plan_change({}, desired);
    for (const auto& step : first.steps) {
      seen.machines.push_back({.identity = step.node});
      seen.nodes.push_back({.name = step.node.name,
                            .readiness = Readiness::Ready,
                            .kubelet_version = to_string(version_of(step))});
    }
  }

  const diff::Inventory& inventory() {
    current = std::make_unique<diff::Inventory>(
        diff::ClusterInput{name, desired, &records.at(name), seen, Target::Sandbox});
    return *current;
  }
  Node& node(const std::string& wanted) {
    return *std::ranges::find_if(seen.nodes, [&](const Node& one) { return alias(one.name) == wanted; });
  }
  const diff::NodeState& state(const std::string& wanted) { return *current->find(node(wanted).name); }
  Step step(Change change, const std::string& wanted) { return {std::move(change), state(wanted).identity}; }

  std::string name = "prod";
  Desired desired = prod({compute("old", 3)});
  Recorded records = diff::converged_records(desired);
  ClusterObservation seen{.has_api = true};
  std::unique_ptr<diff::Inventory> current;
};

Step creation(const std::string& pool, Role role = Role::Compute, int ordinal = 1) {
  return {CreateNode(), {.name = pool + "-new", .role = role, .pool = pool, .ordinal = ordinal}};
}

Step held(Step step, const char* reason = wait_reasons::queued) {
  step.hold = Wait{.reason = reason};
  return step;
}

TEST_CASE("a phase waits for the first that is open, and unordered steps open none") {
  diff::PhasesInOrder rule;
  rule.note({diff::PhaseKind::Unordered});
  CHECK_FALSE(rule.is_too_early({diff::PhaseKind::Rolling}));
  rule.note({diff::PhaseKind::ControlUpgrade});
  rule.note({diff::PhaseKind::Rolling});
  CHECK_FALSE(rule.is_too_early({diff::PhaseKind::ControlUpgrade}));
  CHECK(rule.is_too_early({diff::PhaseKind::Rolling}));
}

TEST_CASE_FIXTURE(RunningCluster, "maxUnavailable counts a drain once, and none that only waits for a job") {
  desired = prod({compute("new", 3)}, {.max_unavailable = 2});
  node("old/3") = diff::marked_draining(node("old/3"), seen.at);
  node("old/2") = diff::marked_waiting_for_jobs(diff::marked_draining(node("old/2"), seen.at));
  diff::MaxUnavailable rule(inventory());
  rule.note_drain(state("old/3"));
  CHECK(rule.allows_another());
  rule.note_drain(state("old/1"));
  CHECK_FALSE(rule.allows_another());
  CHECK_FALSE(rule.is_exceeded());
  rule.note_drain(state("old/1"));
  CHECK(rule.is_exceeded());
}

TEST_CASE_FIXTURE(RunningCluster, "the last open node stays so while a cordoned one is to come back") {
  node("old/3").unschedulable = true;
  bool comes_back = false;
  SUBCASE("an operator's cordon") {}
  SUBCASE("work in place") {
    comes_back = node("old/3").metadata.annotations.emplace(keys::maintenance, "").second;
  }
  diff::OneNodeStaysOpen rule(inventory());
  CHECK_FALSE(rule.hold(step(UpgradeNode(), "old/1"), state("old/1")));
  rule.note_drain(state("old/2"));
  CHECK(rule.hold(step(UpgradeNode(), "old/1"), state("old/1")).has_value() == comes_back);
}

TEST_CASE_FIXTURE(RunningCluster, "a control node's change holds the next control node, and no other") {
  diff::OneControlNodeAtATime rule(inventory());
  auto first = creation("cp", Role::Control);
  bool holds = true;
  SUBCASE("a creation, even one that waits") { first = held(first); }
  SUBCASE("a removal") { first.change = RemoveNode(); }
  SUBCASE("a reboot") { first.change = UpdateNode{.restart = Restart::Reboot}; }
  SUBCASE("but not a removal that waits") {
    first = held({RemoveNode(), first.node});
    holds = false;
  }
  SUBCASE("or a kubelet's restart") {
    first.change = UpdateNode{.restart = Restart::Kubelet};
    holds = false;
  }
  rule.note(first);
  CHECK(rule.hold(creation("next", Role::Control), false).has_value() == holds);
  CHECK_FALSE(rule.hold(creation("web"), false));
}

TEST_CASE_FIXTURE(RunningCluster, "work in place begins on one node, and a locked one holds no other") {
  diff::OneUpgradeAtATime rule(inventory());
  rule.note(held(step(UpgradeNode(), "old/3"), wait_reasons::locked), &state("old/3"));
  CHECK(rule.allows_another(false));
  rule.note(step(UpgradeNode(), "old/2"), &state("old/2"));
  CHECK_FALSE(rule.allows_another(true));

  node("old/1").metadata.annotations[keys::maintenance] = "";
  const diff::OneUpgradeAtATime begun(inventory());
  CHECK_FALSE(begun.allows_another(false));
  CHECK(begun.allows_another(true));
}

TEST_CASE_FIXTURE(RunningCluster, "one repair goes at a time, and its successor knows the node before it") {
  inventory();
  diff::OneRepairAtATime rule;
  rule.note_removal(held(step(RemoveNode(), "old/3")), state("old/3"));
  CHECK(rule.allows_another());
  rule.note_removal(step(RemoveNode(), "old/2"), state("old/2"));
  CHECK_FALSE(rule.allows_another());
  CHECK(rule.predecessor(creation("old", Role::Compute, 3)) == &state("old/3"));
  CHECK(rule.predecessor(creation("old", Role::Compute, 1)) == nullptr);
}

TEST_CASE_FIXTURE(RunningCluster, "new pools begin one at a time, but only while nodes are replaced") {
  bool replaces = false;
  SUBCASE("growth") {}
  SUBCASE("a replacement") {
    desired = prod({compute("a", 1), compute("b", 1)});
    replaces = true;
  }
  diff::OneNewPoolAtATime rule(inventory());
  const auto first = creation("a");
  rule.note_creation(first);
  CHECK_FALSE(rule.hold(creation("a", Role::Compute, 2)));
  CHECK(rule.hold(creation("b")).has_value() == replaces);
}

}  // namespace
}  // namespace repool::test
