#include <latch>
#include <map>

#include "git/status/history.hpp"
#include "model/text.hpp"
#include "tests/integration/fleet/members.hpp"

namespace repool::test {
namespace {

constexpr int fleet_size = 50;

Recorded stored_records(const GitFleet& fleet) {
  auto options = fleet.remote_options();
  options.stop = {};
  git::Repository repository(options);
  return git::open_status_store(repository, {.sandbox_id = "box"})->read();
}

// The branch is read by git itself.
void check_no_commit_is_lost(const GitFleet& fleet) {
  std::map<std::string, Lines> on_branch;
  for (const auto& message :
       split(fleet.git({"log", "--reverse", "-z", "--format=%B", "repool/status"}), '\0'))
    on_branch[message.substr(0, message.find(':'))].push_back(message);
  CHECK(on_branch.size() == fleet.members.size());
  for (const auto& member : fleet.members) CHECK(on_branch[member.name] == member.written);
  CHECK(fleet.git({"rev-list", "--merges", "repool/status"}) == "");
}

void check_all_stand_at(const GitFleet& fleet, Phase phase, const std::string& commit) {
  const auto stored = stored_records(fleet);
  const auto table = fleet.git({"show", "repool/status:sandboxes/box/README.md"});
  for (const auto& member : fleet.members) {
    INFO(member.name, "\n", member.world.log);
    REQUIRE(member.error == "");
    const auto& record = member.outcome.records.at(member.name);
    INFO(record.message);
    REQUIRE(record.phase == phase);
    CHECK(stored.at(member.name).phase == phase);
    CHECK(stored.at(member.name).observed_commit == commit);
    CHECK(stored.at(member.name).nodes == record.nodes);
    CHECK(table == Containing{member.name});
  }
  CHECK(fleet.git({"for-each-ref", "refs/repool"}) == "");
}

}  // namespace

TEST_CASE(
    "S27: fifty clusters converge through concurrent runs on one Git remote, and no status commit is lost") {
  GitFleet fleet(fleet_size);
  fleet.reconcile("first", {compute("old", 1)}, 1);
  check_all_stand_at(fleet, Phase::Converged, "first");
  check_no_commit_is_lost(fleet);

  fleet.reconcile("second", {compute("new", 1, "ubuntu-24.04")}, 10);
  check_all_stand_at(fleet, Phase::Converged, "second");
  check_no_commit_is_lost(fleet);

  std::size_t written = 0;
  for (const auto& member : fleet.members) {
    CHECK(member.world.did({"create", "destroy"}) ==
          Lines{"create cp/1", "create old/1", "create new/1", "destroy old/1"});
    CHECK(member.written.size() >= 4);
    written += member.written.size();
  }
  git::Repository repository(fleet.remote_options());
  CHECK(git::read_history(repository, {.sandbox_id = "box"}).size() == written);
  MESSAGE(written, " status commits");
}

TEST_CASE(
    "S27: runs that are all stopped at one moment, as on a node that is drained, each record their status") {
  GitFleet fleet(fleet_size);
  std::latch all_at_work(fleet_size);
  for (auto& member : fleet.members) {
    member.world.once_after("create", [&] {
      all_at_work.count_down();
      eventually([&] { return all_at_work.try_wait(); }, 10min);
      fleet.stop.request_stop();
      member.world.stop = true;
    });
  }
  fleet.reconcile("first", {compute("old", 1)}, 1);
  check_all_stand_at(fleet, Phase::Waiting, "first");
  check_no_commit_is_lost(fleet);
}

}  // namespace repool::test
