// Runs from another branch, another path or an older commit, and the promise that they change nothing.
#include <utility>

#include "diff/scope.hpp"
#include "tests/faults/simulation/schedule.hpp"

namespace repool::test {

void Schedule::try_rival_source() {
  const auto* record = find_record(world_.store.records, "prod");
  // Without a status a cluster is anybody's, and a second reconciler might destroy it meanwhile.
  if (simulation.has_rival() || record == nullptr || record->nodes.empty() || !dice_.one_in(6)) return;
  apply::SourceRevision source_revision{
      .commit = "rival", .path = ".", .sandbox = record->sandbox, .branch = "main"};
  diff::Lineage lineage{.applied_commit = record->applied_commit, .branch = "main"};
  const auto desired = dice_.one_in(4) ? no_clusters({"prod"}) : author_.rival_manifest();
  switch (dice_.between(1, 4)) {
    case 1:
      note("rival source: another branch", summary(desired));
      source_revision.branch = "feature";
      break;
    case 2:
      note("rival source: another path", summary(desired));
      source_revision.path = "staging";
      lineage.applied_files = {"prod/cluster.yaml"};
      break;
    case 3:
      note("rival source: an older commit", summary(desired));
      source_revision.branch.clear();
      lineage.ancestry = Ancestry::Older;
      break;
    default:
      note("rival source: a force-push", summary(desired));
      lineage.ancestry = Ancestry::Apart;
  }
  source_revision.ask_git = [lineage](const ClusterRecord&) { return lineage; };
  // It may have read the status before the cluster had one, and learn of that only with the lease.
  simulation.run_rival_source(source_revision, desired, dice_.one_in(3) ? Recorded() : world_.store.records);
}

void Simulation::run_rival_source(apply::SourceRevision source_revision, Desired desired, Recorded recorded) {
  diff::keep_to_source(source_revision, desired, recorded);
  auto& run = new_run();
  run.desired = desired;
  run.is_rival_source = true;
  run.is_force_push = source_revision.branch == "main" && source_revision.path == ".";
  FakeStatusStore status_store(world, world.store, run.name);
  const apply::ClusterAccess access{
      [&](const std::string&) {
        return apply::Ports{world.cloud, world.cloud, world, status_store, world};
      },
      world};
  auto faults = std::exchange(disturb, nullptr);
  switch_to(&run);
  one_run(access, {std::move(desired), std::move(source_revision), world.now() + 10s, [] { return false; }},
          recorded);
  switch_to(nullptr);
  disturb = std::move(faults);
}

void Oracle::judge_source(const Suspect& run, const PortCall& call) {
  const bool records_refusal = run.is_force_push && call.verb == "write" && call.subject == "Refused";
  object_unless(!run.is_rival_source || records_refusal,
                "S35: another branch or path, or an older commit, changes the cluster or its status");
}

}  // namespace repool::test
