#include <tuple>

#include "model/error.hpp"
#include "tests/unit/apply/scenarios.hpp"
#include "tests/unit/dispatch/dispatcher_fixture.hpp"

namespace repool::test {
namespace {

Desired east_and_west(int east, int west, const std::string& east_pool = "e") {
  return fleet_of({{"east", {compute(east_pool, east)}}, {"west", {compute("w", west)}}});
}

void begin_either_way(DispatcherFixture& fixture) {
  SUBCASE("one run") { fixture.run_once(); }
  SUBCASE("a watch") { fixture.watch(); }
}

void make_east_undrainable(DispatcherFixture& fixture) {
  auto& east = fixture.world.cloud.cluster("east");
  east.deploy({.name = "db", .kind = "StatefulSet", .first_nodes = {"e/1"}});
  east.add_budget("keep-db", "db", 0);
}

}  // namespace

TEST_CASE("a cluster that hangs when it is first looked at holds up another only briefly") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.on_call("list east", [&] { fixture.fibers.hang(20min); });
  int east = 1;
  Duration limit = 10s;
  SUBCASE("if the commit leaves it alone") {}
  SUBCASE("if the commit changes it") { std::tie(east, limit) = std::pair(2, 65s); }
  fixture.push(east_and_west(east, 2));
  fixture.run_once();
  CHECK(fixture.comes_to([&] { return !fixture.world.did({"create"}).empty(); }, limit));
  CHECK(fixture.reaches("west", "Converged at c2", 1min));
  CHECK(fixture.standing("east") == "Converged at c1");
  fixture.world.before_call = nullptr;
  CHECK(fixture.reaches("east", "Converged at c2", 25min));
}

TEST_CASE("a cluster that hangs in a step keeps no other from a newer commit") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.on_call("join e/2", [&] { fixture.fibers.hang(20min); });
  fixture.push(east_and_west(2, 2));
  begin_either_way(fixture);
  CHECK(fixture.reaches("west", "Converged at c2", 1min));
  fixture.push(east_and_west(2, 3));
  CHECK(fixture.reaches("west", "Converged at c3", 2min));
  CHECK(fixture.standing("east") == "Progressing at c2");
  CHECK(fixture.reaches("east", "Converged at c3", 25min));
  CHECK(fixture.times_logged({"lease"}) == 0);
}

TEST_CASE("a cluster that has hung since the last commit is not waited for again, nor asked twice") {
  DispatcherFixture fixture(east_and_west(1, 1));
  int looks = 0;
  fixture.on_call("list east", [&] {
    ++looks;
    fixture.fibers.hang(1h);
  });
  fixture.push(east_and_west(2, 2));
  fixture.watch({.interval = 5s});
  CHECK(fixture.reaches("west", "Converged at c2", 2min));
  fixture.push(east_and_west(3, 3));
  CHECK(fixture.reaches("west", "Converged at c3", 45s));
  CHECK(looks == 1);
}

TEST_CASE("a cluster that has failed is tried again while another waits") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.world.cloud.cluster("east").lock("e/1");
  fixture.on_call("create w/2", [] { throw Error("no servers are left"); });
  fixture.push(east_and_west(1, 2, "f"));
  begin_either_way(fixture);
  CHECK(fixture.reaches("west", "Failed at c2", 10s));
  fixture.world.before_call = nullptr;
  CHECK(fixture.reaches("west", "Converged at c2", 1min));
  CHECK(fixture.reaches("east", "Waiting at c2", 1min));
}

TEST_CASE("one run does not go on for the sake of clusters that fail") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.on_call("create", [&] {
    fixture.fibers.hang(20s);
    throw Error("no servers are left");
  });
  fixture.push(east_and_west(2, 2));
  fixture.run_once();
  fixture.pass(1min);
  REQUIRE(fixture.outcome);
  CHECK(fixture.outcome->records.at("east").phase == Phase::Failed);
  CHECK(fixture.outcome->records.at("west").phase == Phase::Failed);
}

TEST_CASE("a commit that one cluster refuses changes none, even if that one is slow to answer") {
  DispatcherFixture fixture(east_and_west(1, 1));
  make_east_undrainable(fixture);
  fixture.on_call("list east", [&] { fixture.fibers.hang(40s); });
  fixture.push(east_and_west(1, 2, "f"));
  begin_either_way(fixture);
  fixture.pass(20min);
  CHECK(changes(fixture.world) == Lines{});
  CHECK(fixture.standing("east") == "Refused at c2");
  CHECK(fixture.world.store.records.at("west").risks.at(0).name == "CommitRefused");
  CHECK(fixture.world.store.commits.size() == 2);
}

TEST_CASE("a cluster that is in a long step still has its say on a newer commit") {
  DispatcherFixture fixture(east_and_west(1, 1));
  make_east_undrainable(fixture);
  fixture.on_call("join e/2", [&] { fixture.fibers.hang(10min); });
  fixture.push(east_and_west(2, 1));
  begin_either_way(fixture);
  fixture.pass(30s);
  fixture.push(east_and_west(1, 2, "f"));
  CHECK(fixture.reaches("west", "Refused at c3", 1min));
  CHECK(fixture.reaches("east", "Refused at c3", 15min));
  CHECK(fixture.world.did({"create"}) == Lines{"create e/2"});
}

TEST_CASE("a forbidden change to a cluster that hangs is refused by its record, for all") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.on_call("list east", [&] { fixture.fibers.hang(20min); });
  fixture.push(fleet_of({{"east", {compute("e", 1, "debian-12")}}, {"west", {compute("w", 2)}}}));
  begin_either_way(fixture);
  CHECK(fixture.reaches("west", "Refused at c2", 70s));
  CHECK(fixture.reaches("east", "Refused at c2", 5s));
  CHECK(changes(fixture.world) == Lines{});
}

TEST_CASE("a cluster that is destroyed leaves the scores, and one run reports it") {
  DispatcherFixture fixture(east_and_west(1, 1));
  auto desired = fleet_of({{"west", {compute("w", 1)}}});
  desired.allow_destroy = {"east"};
  fixture.push(desired);
  fixture.run_once();
  fixture.pass(10min);
  CHECK(fixture.outcome.value().destroyed == std::set<std::string>{"east"});
  CHECK_FALSE(fixture.cluster_metrics("east").phase);
  fixture.watch();
  fixture.pass(10s);
  fixture.push(fleet_of({{"west", {compute("w", 1)}}}));
  fixture.pass(3min);
  CHECK_FALSE(fixture.metrics_state.read().clusters.contains("east"));
}

TEST_CASE("one run fails if it cannot read the source, at the start or once that has moved") {
  DispatcherFixture fixture(east_and_west(1, 1));
  const auto go_down = [&] { fixture.on_call("fetch", [] { throw Unavailable("connection refused"); }); };
  fixture.push(east_and_west(2, 1));
  SUBCASE("at the start") { go_down(); }
  SUBCASE("later") {
    fixture.world.once_after("acquire", [&] {
      fixture.push(east_and_west(1, 1));
      go_down();
    });
  }
  fixture.run_once();
  fixture.pass(20s);
  CHECK(fixture.error == "connection refused");
  CHECK(changes(fixture.world) == Lines{});
}

TEST_CASE("one run with no time still takes one pass at each cluster") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.push(east_and_west(2, 2));
  fixture.run_once(0s);
  fixture.pass(10s);
  CHECK(fixture.outcome.value().unfinished);
  CHECK(fixture.world.did({"create"}) == Lines{"create e/2", "create w/2"});
}

TEST_CASE("one run that meets an invalid commit ends as soon as its last long step does") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.push(east_and_west(2, 1));
  fixture.on_call("join", [&] {
    fixture.push(std::nullopt);
    fixture.fibers.hang(20min);
  });
  fixture.run_once(5h);
  CHECK(fixture.comes_to([&] { return fixture.outcome.has_value(); }, 21min));
  CHECK(apply::state_of(fixture.outcome.value()) == apply::CommitState::Refused);
}

TEST_CASE("one run that is stopped between two commits still reports its clusters") {
  DispatcherFixture fixture(east_and_west(1, 1));
  fixture.push(east_and_west(2, 1));
  fixture.world.once_after("join", [&] {
    fixture.push(east_and_west(3, 1));
    fixture.world.once_after("fetch", [&] { fixture.on_call("list", [&] { fixture.world.stop = true; }); });
  });
  fixture.run_once();
  fixture.pass(5min);
  CHECK(fixture.outcome.value().unfinished);
  CHECK(fixture.outcome.value().records.size() == 2);
}

}  // namespace repool::test
