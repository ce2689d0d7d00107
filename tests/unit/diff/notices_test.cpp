#include "diff/capacity_loss.hpp"
#include "diff/preflight/checks/lifted_guards.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

Lines messages_of(const std::vector<Risk>& risks) {
  Lines messages;
  for (const auto& risk : risks) messages.push_back(risk.message);
  return messages;
}

Lines lifted_by(const Policy& before, const Policy& after) {
  return messages_of(diff::lifted_guards("prod", prod({}, before), prod({}, after)));
}

Lines losses_of(const Recorded& recorded, const Desired& after) {
  auto plan = diff::plan(after, recorded, {});
  plan.clusters.at(0).risks.clear();
  diff::add_capacity_losses(plan, after, recorded, {});
  return messages_of(plan.clusters.at(0).risks);
}

Lines losses_of(const Desired& before, const Desired& after) {
  return losses_of(diff::converged_records(before), after);
}

Desired sized(const std::string& name, int count, int cpus, int memory_gb) {
  auto pool = compute(name, count);
  pool.machine.cpu_count = cpus;
  pool.machine.memory_gb = memory_gb;
  return prod({pool});
}

Window nightly(Duration length) { return {.start = 2h, .length = length}; }

}  // namespace

TEST_CASE("each guard is named when it is lifted, and not when it is set") {
  struct Change {
    Naming names;
    Policy guarded;
    Policy lifted;
  };
  const std::vector<Change> changes{
      {{"suspend"}, {.suspended = true}, {}},
      {{"mode"}, {.checks_only = true}, {}},
      {{"windows"}, {.windows = {nightly(2h)}}, {}},
      {{"windows"}, {.windows = {nightly(2h)}}, {.windows = {nightly(3h)}}},
      {{"gate db"}, {.gates = {{.name = "db"}}}, {}},
      {{"known risk Bug"}, {.known_risks = {{.name = "Bug"}}}, {}},
      {{"force"}, {}, {.force = true}},
      {{"acceptRisks", "LocalDataLoss"}, {}, {.accept_risks = {"LocalDataLoss"}}},
      {{"upgrade"}, {.upgrade_in_place = true}, {}},
      {{"maxUnavailable"}, {}, {.max_unavailable = 2}},
      {{"maxUnavailable", "50%"}, {.max_unavailable_percent = 10}, {.max_unavailable_percent = 50}},
      {{"check errors"}, {.checks = {{.name = "errors"}}}, {}},
      {{"canary"}, {.canary = CanaryPolicy()}, {}},
      {{"canary.nodes"}, {.canary = CanaryPolicy()}, {.canary = CanaryPolicy{.nodes = 2}}},
      {{"canary.soak"}, {.canary = CanaryPolicy()}, {.canary = CanaryPolicy{.soak = 1s}}},
      {{"canary.haltAfter"}, {.canary = CanaryPolicy()}, {.canary = CanaryPolicy{.halt_after = 1h}}},
      {{"canary.approval"}, {.canary = CanaryPolicy{.needs_approval = true}}, {.canary = CanaryPolicy()}},
      {{"minReadySeconds"}, {}, {.min_ready = 0s}},
      {{"deadAfter"}, {}, {.dead_after = 1min}},
      {{"repairs", "Replace"}, {.repairs = Repairs::Restart}, {}},
      {{"repairs", "Restart"}, {.repairs = Repairs::None}, {.repairs = Repairs::Restart}},
      {{"drain.onTimeout"}, {}, {.drain = {.on_timeout = OnDrainTimeout::DeleteNode}}},
      {{"drain.timeout"},
       {.drain = {.on_timeout = OnDrainTimeout::DeleteNode}},
       {.drain = {.timeout = 1s, .on_timeout = OnDrainTimeout::DeleteNode}}},
      {{"drain.allowUnmanagedPods"}, {}, {.drain = {.allow_unmanaged_pods = true}}},
      {{"drain.unreachableTimeout"}, {}, {.drain = {.unreachable_timeout = 1s}}},
      {{"drain.brokenAfter"}, {}, {.drain = {.broken_after = 1s}}}};
  for (const auto& change : changes) {
    CAPTURE(change.names);
    CHECK(lifted_by(change.guarded, change.lifted) == EachNaming{change.names});
    CHECK(lifted_by(change.lifted, change.guarded) == Lines{});
    CHECK(lifted_by(change.lifted, change.lifted) == Lines{});
  }
  CHECK(lifted_by({.gates = {{.name = "db"}}}, {.gates = {{.name = "db", .ns = "other"}}}).size() == 1);
}

TEST_CASE("S18: a new gate is named if it lets data go") {
  CHECK(lifted_by({}, {.gates = {{.name = "db", .guards = {.paths = {"/srv"}}}}}) ==
        EachNaming{{"gate db", "data"}});
}

TEST_CASE("a cluster that leaves the manifest has only the guards of a destruction to lose") {
  const auto before = prod({}, {.gates = {{.name = "db"}}, .suspended = true});
  auto after = no_clusters({"prod"});
  CHECK(messages_of(diff::lifted_guards("prod", before, after)).size() == 2);
  after.destroy_rules["infra"].suspended = true;
  CHECK(messages_of(diff::lifted_guards("prod", before, after)) == EachNaming{{"allowDestroy", "prod"}});
}

TEST_CASE("the loss of more than half of a pool or a cluster is named, and a replacement is none") {
  const auto six = prod({compute("web", 6)});
  CHECK(losses_of(six, prod({compute("web", 3)})) == Lines{});
  CHECK(losses_of(six, prod({compute("next", 6, "debian-12")})) == Lines{});
  CHECK(losses_of(at(older, {compute("web", 6)}), at(newer, {compute("web", 6)})) == Lines{});
  CHECK(losses_of(six, prod({compute("web", 2)})) ==
        EachNaming{{"cluster prod", "6 compute nodes", "2"}, {"pool web", "6 nodes", "2"}});
  CHECK(losses_of(six, no_clusters({"prod"})) == EachNaming{{"cluster prod", "7 nodes", "0"}});

  const auto two_pools = prod({compute("web", 6), compute("db", 3)});
  CHECK(losses_of(two_pools, six) == EachNaming{{"pool db", "3 nodes", "0"}});
  CHECK(losses_of(two_pools, prod({compute("web", 6), compute("db2", 1)})) ==
        EachNaming{{"pool db", "db2", "3 nodes", "1"}});
  CHECK(losses_of(prod({control("cp", 3), compute("web", 6)}), six) ==
        EachNaming{{"pool cp", "3 nodes", "1"}});
}

TEST_CASE("where the sizes of machines are known, capacity is their CPUs and their memory") {
  CHECK(losses_of(sized("a", 6, 2, 4), sized("b", 2, 8, 16)) == Lines{});
  CHECK(losses_of(sized("a", 3, 16, 8), sized("b", 3, 2, 8)).at(0) == Naming{"cluster prod", "48 CPUs", "6"});
  CHECK(losses_of(sized("a", 3, 4, 64), sized("b", 3, 4, 8)).at(1) == Naming{"GiB", "memory"});
}

TEST_CASE("the old pool of a rollout that is under way is no loss") {
  auto recorded = diff::converged_records(prod({compute("old", 3), compute("new", 3)}));
  for (auto& node : recorded.at("prod").nodes) node.outgoing = node.identity.pool == "old";
  CHECK(losses_of(recorded, prod({compute("new", 3)})) == Lines{});
}

}  // namespace repool::test
