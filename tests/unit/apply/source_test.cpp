#include "apply/reconcile/cluster_reconciler.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

apply::ClusterOutcome run_branch(World& world, const std::string& branch, const Desired& desired,
                                 const ClusterRecord* read) {
  const apply::SourceRevision source_revision{
      .commit = branch + "-tip", .path = ".", .sandbox = "box", .branch = branch};
  return apply::reconcile_cluster(world.access().ports_of("prod"),
                                  {desired, source_revision, world.now() + 30min, [] { return false; }},
                                  "prod", read);
}

}  // namespace

TEST_CASE("S35: a status learns its branch, and a run that read it before then gives way under the lease") {
  World world(old_pool());
  const auto before = world.status();
  run_branch(world, "main", old_pool(), &before);
  const auto learnt = world.status();
  CHECK(learnt.source_branch == "main");
  CHECK(learnt.applied_commit == "main-tip");

  const auto outcome = run_branch(world, "feature", old_pool(1), &before);
  CHECK(outcome.record.value().risks.at(0).name == "WrongBranch");
  CHECK_FALSE(outcome.finished);
  CHECK(changes(world) == Lines{});
  CHECK(world.status() == learnt);
  CHECK(world.store.leases.empty());
}

TEST_CASE("S35: a refusal or a failure keeps the applied commit, also of a status that did not name it") {
  World world(old_pool());
  world.store.records.at("prod").applied_commit.clear();
  SUBCASE("a refusal") { CHECK(world.apply(no_clusters()) == "Refused"); }
  SUBCASE("a failure") {
    world.before_call = [](const std::string& call) {
      if (call == "list prod") throw Error("no such project");
    };
    CHECK(world.apply(old_pool(1)) == "Failed");
  }
  CHECK(world.status().observed_commit == "commit2");
  CHECK(world.status().applied_commit == "commit1");
}

TEST_CASE("the hosts tell the network when the status is lost, or has been written with another") {
  World world(old_pool());
  auto changed = old_pool();
  SUBCASE("network") { changed.clusters[0].network = "192.168.2.0/23"; }
  SUBCASE("podRange") { changed.clusters[0].settings.network.pod_range = "10.200.0.0/16"; }
  world.store.records.clear();
  CHECK(world.apply(changed) == "Refused");
  CHECK(world.status().risks.at(0).name == "NetworkChange");
  CHECK(world.apply(old_pool()) == "Converged");
  world.store.records.at("prod").network = "10.9.0.0/24";
  CHECK(world.rerun() == "Converged");
  CHECK(world.status().network == "192.168.2.0/24");
  CHECK(changes(world) == Lines{});
}

}  // namespace repool::test
