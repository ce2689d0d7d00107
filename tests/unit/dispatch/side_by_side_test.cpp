#include <tuple>

#include "model/error.hpp"
#include "tests/unit/apply/scenes.hpp"
#include "tests/unit/dispatch/office.hpp"

namespace repool::test {
namespace {

Desired east_and_west(int east, int west, const std::string& east_pool = "e") {
  return fleet_of({{"east", {compute(east_pool, east)}}, {"west", {compute("w", west)}}});
}

void begin_either_way(Office& office) {
  SUBCASE("one run") { office.run_once(); }
  SUBCASE("a watch") { office.watch(); }
}

void make_east_undrainable(Office& office) {
  auto& east = office.world.cloud.cluster("east");
  east.deploy({.name = "db", .kind = "StatefulSet", .first_nodes = {"e/1"}});
  east.add_budget("keep-db", "db", 0);
}

}  // namespace

TEST_CASE("a cluster that hangs when it is first looked at holds up another only briefly") {
  Office office(east_and_west(1, 1));
  office.on_call("list east", [&] { office.stage.hang(20min); });
  int east = 1;
  Duration limit = 10s;
  SUBCASE("if the commit leaves it alone") {}
  SUBCASE("if the commit changes it") { std::tie(east, limit) = std::pair(2, 65s); }
  office.push(east_and_west(east, 2));
  office.run_once();
  CHECK(office.comes_to([&] { return !office.world.did({"create"}).empty(); }, limit));
  CHECK(office.reaches("west", "Converged at c2", 1min));
  CHECK(office.standing("east") == "Converged at c1");
  office.world.before_call = nullptr;
  CHECK(office.reaches("east", "Converged at c2", 25min));
}

TEST_CASE("a cluster that hangs in a step keeps no other from a newer commit") {
  Office office(east_and_west(1, 1));
  office.on_call("join e/2", [&] { office.stage.hang(20min); });
  office.push(east_and_west(2, 2));
  begin_either_way(office);
  CHECK(office.reaches("west", "Converged at c2", 1min));
  office.push(east_and_west(2, 3));
  CHECK(office.reaches("west", "Converged at c3", 2min));
  CHECK(office.standing("east") == "Progressing at c2");
  CHECK(office.reaches("east", "Converged at c3", 25min));
  CHECK(office.times_logged("holds the lease") == 0);
}

TEST_CASE("a cluster that has hung since the last commit is not waited for again, nor asked twice") {
  Office office(east_and_west(1, 1));
  int looks = 0;
  office.on_call("list east", [&] {
    ++looks;
    office.stage.hang(1h);
  });
  office.push(east_and_west(2, 2));
  office.watch({.interval = 5s});
  CHECK(office.reaches("west", "Converged at c2", 2min));
  office.push(east_and_west(3, 3));
  CHECK(office.reaches("west", "Converged at c3", 45s));
  CHECK(looks == 1);
}

TEST_CASE("a cluster that has failed is tried again while another waits") {
  Office office(east_and_west(1, 1));
  office.world.cloud.cluster("east").lock("e/1");
  office.on_call("create w/2", [] { throw Error("no servers are left"); });
  office.push(east_and_west(1, 2, "f"));
  begin_either_way(office);
  CHECK(office.reaches("west", "Failed at c2", 10s));
  office.world.before_call = nullptr;
  CHECK(office.reaches("west", "Converged at c2", 1min));
  CHECK(office.reaches("east", "Waiting at c2", 1min));
}

TEST_CASE("one run does not go on for the sake of clusters that fail") {
  Office office(east_and_west(1, 1));
  office.on_call("create", [&] {
    office.stage.hang(20s);
    throw Error("no servers are left");
  });
  office.push(east_and_west(2, 2));
  office.run_once();
  office.pass(1min);
  REQUIRE(office.outcome);
  CHECK(office.outcome->records.at("east").phase == Phase::Failed);
  CHECK(office.outcome->records.at("west").phase == Phase::Failed);
}

TEST_CASE("a commit that one cluster refuses changes none, even if that one is slow to answer") {
  Office office(east_and_west(1, 1));
  make_east_undrainable(office);
  office.on_call("list east", [&] { office.stage.hang(40s); });
  office.push(east_and_west(1, 2, "f"));
  begin_either_way(office);
  office.pass(20min);
  CHECK(changes(office.world) == Lines{});
  CHECK(office.standing("east") == "Refused at c2");
  CHECK(office.world.store.records.at("west").risks.at(0).name == "CommitRefused");
  CHECK(office.world.store.commits.size() == 2);
}

TEST_CASE("a cluster that is in a long step still has its say on a newer commit") {
  Office office(east_and_west(1, 1));
  make_east_undrainable(office);
  office.on_call("join e/2", [&] { office.stage.hang(10min); });
  office.push(east_and_west(2, 1));
  begin_either_way(office);
  office.pass(30s);
  office.push(east_and_west(1, 2, "f"));
  CHECK(office.reaches("west", "Refused at c3", 1min));
  CHECK(office.reaches("east", "Refused at c3", 15min));
  CHECK(office.world.did({"create"}) == Lines{"create e/2"});
}

TEST_CASE("a forbidden change to a cluster that hangs is refused by its record, for all") {
  Office office(east_and_west(1, 1));
  office.on_call("list east", [&] { office.stage.hang(20min); });
  office.push(fleet_of({{"east", {compute("e", 1, "debian-12")}}, {"west", {compute("w", 2)}}}));
  begin_either_way(office);
  CHECK(office.reaches("west", "Refused at c2", 70s));
  CHECK(office.reaches("east", "Refused at c2", 5s));
  CHECK(changes(office.world) == Lines{});
}

TEST_CASE("a cluster that is destroyed leaves the scores, and one run reports it") {
  Office office(east_and_west(1, 1));
  auto desired = fleet_of({{"west", {compute("w", 1)}}});
  desired.allow_destroy = {"east"};
  office.push(desired);
  office.run_once();
  office.pass(10min);
  CHECK(office.outcome.value().destroyed == std::set<std::string>{"east"});
  CHECK_FALSE(office.cluster_metrics("east").phase);
  office.watch();
  office.pass(10s);
  office.push(fleet_of({{"west", {compute("w", 1)}}}));
  office.pass(3min);
  CHECK_FALSE(office.metrics_state.read().clusters.contains("east"));
}

TEST_CASE("one run fails if it cannot read the source, at the start or once that has moved") {
  Office office(east_and_west(1, 1));
  const auto go_down = [&] { office.on_call("fetch", [] { throw Unavailable("connection refused"); }); };
  office.push(east_and_west(2, 1));
  SUBCASE("at the start") { go_down(); }
  SUBCASE("later") {
    office.world.once_after("acquire", [&] {
      office.push(east_and_west(1, 1));
      go_down();
    });
  }
  office.run_once();
  office.pass(20s);
  CHECK(office.error == "connection refused");
  CHECK(changes(office.world) == Lines{});
}

TEST_CASE("one run with no time still takes one pass at each cluster") {
  Office office(east_and_west(1, 1));
  office.push(east_and_west(2, 2));
  office.run_once(0s);
  office.pass(10s);
  CHECK(office.outcome.value().unfinished);
  CHECK(office.world.did({"create"}) == Lines{"create e/2", "create w/2"});
}

TEST_CASE("one run that meets an invalid commit ends as soon as its last long step does") {
  Office office(east_and_west(1, 1));
  office.push(east_and_west(2, 1));
  office.on_call("join", [&] {
    office.push(std::nullopt);
    office.stage.hang(20min);
  });
  office.run_once(5h);
  CHECK(office.comes_to([&] { return office.outcome.has_value(); }, 21min));
  CHECK(apply::state_of(office.outcome.value()) == apply::CommitState::Refused);
}

TEST_CASE("one run that is stopped between two commits still reports its clusters") {
  Office office(east_and_west(1, 1));
  office.push(east_and_west(2, 1));
  office.world.once_after("join", [&] {
    office.push(east_and_west(3, 1));
    office.world.once_after("fetch", [&] { office.on_call("list", [&] { office.world.stop = true; }); });
  });
  office.run_once();
  office.pass(5min);
  CHECK(office.outcome.value().unfinished);
  CHECK(office.outcome.value().records.size() == 2);
}

}  // namespace repool::test
