#include <algorithm>
#include <tuple>

#include "model/error.hpp"
#include "tests/unit/apply/scenarios.hpp"
#include "tests/unit/dispatch/dispatcher_fixture.hpp"

namespace repool::test {
namespace {

void refuse_connection() { throw Unavailable("connection refused"); }

std::vector<Duration> gaps_between(const std::vector<Time>& times) {
  std::vector<Duration> gaps;
  for (std::size_t index = 1; index < times.size(); ++index) gaps.push_back(times[index] - times[index - 1]);
  return gaps;
}

// Leaves a watch waiting for the lock on old/1, at c2.
void watch_until_locked_out(DispatcherFixture& fixture, const apply::DispatcherOptions& terms = {}) {
  fixture.world.api().lock("old/1");
  fixture.push(new_pool(1));
  fixture.watch(terms);
  REQUIRE(fixture.reaches("prod", "Waiting at c2", 5min));
  fixture.pass(2min);
}

}  // namespace

TEST_CASE("S27: an idle watch reads once in an interval, takes no lease, commits nothing and logs one line") {
  DispatcherFixture fixture(old_pool(1));
  fixture.watch();
  fixture.pass(1h);
  CHECK(fixture.readings.size() >= 59);
  CHECK(fixture.readings.size() <= 61);
  CHECK(fixture.moves_asked == 0);
  CHECK(fixture.world.store.leases_taken == 0);
  CHECK(fixture.world.effects == Lines{});
  CHECK(fixture.log == EachNaming{{"prod", "Converged at c1", "2 nodes"}});
  CHECK(*fixture.cluster_metrics("prod").last_success >= fixture.world.now() - 62s);
  CHECK(fixture.comes_to([&] { return fixture.fibers.threads() == 1 && fixture.open_adapters == 1; }, 5s));
  CHECK(fixture.logins_opened.size() <= 3);
}

TEST_CASE("a watch wakes when a machine comes of age, however long its interval") {
  DispatcherFixture fixture(old_pool(1, {.max_node_age = 2h}));
  fixture.watch({.interval = 24h});
  fixture.pass(110min);
  CHECK(fixture.world.did({"create"}) == Lines{});
  CHECK(fixture.comes_to([&] { return fixture.world.did({"destroy"}).size() == 2; }, 20min));
}

TEST_CASE("S27: a call that fails for a moment, or only with an idle watch's old adapters, is not recorded") {
  DispatcherFixture fixture(old_pool(1));
  fixture.watch();
  fixture.pass(90s);
  const Time ends = fixture.world.now() + 50s;
  SUBCASE("the network") {
    fixture.on_call("list prod", [&] {
      if (fixture.world.now() < ends) refuse_connection();
    });
  }
  SUBCASE("a token that was rotated") {
    fixture.on_call("list prod", [&] {
      if (fixture.logins_opened.size() == 1) throw Error("the token is revoked");
    });
  }
  fixture.pass(10min);
  CHECK(fixture.logins_opened.size() == 2);
  CHECK(fixture.world.effects == Lines{});
}

TEST_CASE("a watch applies each push, and frees the lease after it") {
  DispatcherFixture fixture(old_pool(1));
  fixture.watch();
  fixture.pass(10s);
  fixture.push(new_pool(1));
  CHECK(fixture.reaches("prod", "Converged at c2", 3min));
  fixture.push(new_pool(2));
  CHECK(fixture.reaches("prod", "Converged at c3", 3min));
  CHECK(fixture.world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2"});
  CHECK(fixture.world.store.leases.empty());
}

TEST_CASE("a watch replaces a machine that is lost, with no push") {
  DispatcherFixture fixture(old_pool(2));
  fixture.watch();
  fixture.pass(5min);
  fixture.world.cloud.lose("old/2");
  fixture.pass(15min);
  CHECK(fixture.world.did({"create"}) == Lines{"create old/2"});
  CHECK(fixture.standing("prod") == "Converged at c1");
  CHECK(fixture.times_logged({"Converged at c1"}) == 2);
}

TEST_CASE(
    "S6: while a watch waits for a lock it holds no lease and spares the remote, and it goes on at once") {
  DispatcherFixture fixture(old_pool(1));
  watch_until_locked_out(fixture);
  const auto& store = fixture.world.store;
  const auto before = std::tuple(store.commits.size(), store.leases_taken, fixture.moves_asked);
  const auto since = fixture.cluster_metrics("prod").waits.at("Locked").since;
  CHECK(store.leases.empty());
  fixture.pass(2h);
  CHECK(before == std::tuple(store.commits.size(), store.leases_taken, fixture.moves_asked));
  CHECK(fixture.times_logged({"waiting for operator"}) <= 5);
  CHECK(disruptions(fixture.world) == Lines{});
  const auto cluster_metrics = fixture.cluster_metrics("prod");
  CHECK(cluster_metrics.phase == Phase::Waiting);
  CHECK(cluster_metrics.locked == 1);
  CHECK(cluster_metrics.waits.at("Locked").since == since);
  CHECK_FALSE(apply::find_stuck(fixture.metrics_state.read(), fixture.world.now()));

  fixture.world.api().unlock("old/1");
  CHECK(fixture.reaches("prod", "Converged at c2", 15s));
}

TEST_CASE("how long it has waited survives a restart") {
  DispatcherFixture fixture(old_pool(1));
  watch_until_locked_out(fixture);
  const auto since = fixture.cluster_metrics("prod").waits.at("Locked").since;
  fixture.stop();
  fixture.metrics_state.edit([](apply::MetricValues& metric_values) { metric_values = {}; });
  fixture.world.pass(3h);
  SUBCASE("as a watch") { fixture.watch(); }
  SUBCASE("as one run") { fixture.run_once(0s); }
  fixture.pass(1min);
  CHECK(fixture.cluster_metrics("prod").waits.at("Locked").since == since);
}

TEST_CASE("S4: a revert that comes while a watch waits is carried out, and not the commit that it reverts") {
  DispatcherFixture fixture(old_pool(1));
  watch_until_locked_out(fixture);
  fixture.push(old_pool(1));
  SUBCASE("the lock goes before the next reading") { fixture.world.api().unlock("old/1"); }
  SUBCASE("the lock stays") {}
  CHECK(fixture.reaches("prod", "Converged at c3", 2min));
  CHECK(fixture.world.cloud.aliases() == Lines{"cp/1", "old/1"});
  CHECK(fixture.world.did({"destroy"}) == Lines{"destroy new/1"});
}

TEST_CASE("a newer commit is taken up between two steps, long before the next reading") {
  DispatcherFixture fixture(old_pool(1));
  fixture.push(new_pool(1));
  fixture.world.once_after("join", [&] { fixture.push(old_pool(2)); });
  fixture.watch({.interval = 1h});
  CHECK(fixture.reaches("prod", "Converged at c3", 3min));
  CHECK(fixture.world.did({"destroy"}) == Lines{"destroy new/1"});
}

TEST_CASE("a watch goes on when the window opens, and a suspended one keeps quiet") {
  DispatcherFixture fixture(old_pool(1));
  Policy policy;
  bool opens = true;
  SUBCASE("a window") { policy.windows = {{.start = 120min, .length = 1h}}; }
  SUBCASE("suspended") { std::tie(policy.suspended, opens) = std::pair(true, false); }
  fixture.push(new_pool(1, policy));
  fixture.watch();
  fixture.pass(100min);
  CHECK(fixture.standing("prod") == "Waiting at c2");
  CHECK(fixture.world.store.leases.empty());
  CHECK(disruptions(fixture.world) == Lines{});
  const auto wait = wait_of(fixture.world, opens ? wait_reasons::outside_window : wait_reasons::suspended);
  CHECK(fixture.times_logged({wait.message}) >= 1);
  CAPTURE(fixture.log);
  CHECK(fixture.log.size() <= 4);
  CHECK(fixture.cluster_metrics("prod").next_window.has_value() == opens);
  fixture.pass(25min);
  CHECK(fixture.standing("prod") == (opens ? "Converged at c2" : "Waiting at c2"));
}

TEST_CASE("an outage of the remote at the start is said once, and tried with growing pauses up to a cap") {
  DispatcherFixture fixture(old_pool(1));
  fixture.push(old_pool(2));
  fixture.on_call("fetch", refuse_connection);
  fixture.watch();
  fixture.pass(3h);
  const auto gaps = gaps_between(fixture.readings);
  REQUIRE(gaps.size() > 30);
  CHECK(gaps.front() <= 6s);
  const auto [shortest, longest] = std::minmax_element(gaps.begin() + 7, gaps.end());
  CHECK(*shortest >= 150s);
  CHECK(*longest <= 301s);
  CHECK(*longest - *shortest > 30s);
  CHECK(fixture.log == EachNaming{{"warning", "connection refused", "again"}});
  const auto metric_values = fixture.metrics_state.read();
  CHECK(metric_values.source_up == false);
  CHECK(metric_values.source_errors == fixture.readings.size());
  CHECK_FALSE(apply::find_stuck(metric_values, fixture.world.now()));

  fixture.world.before_call = nullptr;
  CHECK(fixture.reaches("prod", "Converged at c2", 7min));
  CHECK(fixture.times_logged({"repository", "again"}) == 1);
}

TEST_CASE("S1: while the remote is down, a watch repairs nothing by a commit that may be out of date") {
  DispatcherFixture fixture(old_pool(2));
  fixture.watch();
  fixture.pass(90s);
  fixture.world.before_call = [](const std::string& call) {
    if (call == "fetch" || call == "source") refuse_connection();
  };
  fixture.world.cloud.lose("old/2");
  fixture.pass(1h);
  CHECK(changes(fixture.world) == Lines{});
}

TEST_CASE("a cluster that fails is said once, tried with growing pauses, and at once for a new commit") {
  DispatcherFixture fixture(old_pool(1));
  std::vector<Time> attempts;
  fixture.on_call("list prod", [&] {
    attempts.push_back(fixture.world.now());
    throw Error("no such project");
  });
  fixture.watch();
  fixture.pass(2h);
  CHECK(attempts.size() < 35);
  CHECK(std::ranges::max(gaps_between(attempts)) <= 601s);
  CHECK(fixture.log.size() == 1);
  CHECK(fixture.times_logged({"Failed at c1", "no such project"}) == 1);
  CHECK(fixture.world.effects == Lines{"record Failed"});
  CHECK(fixture.cluster_metrics("prod").errors == attempts.size() - 1);
  CHECK_FALSE(fixture.cluster_metrics("prod").last_success);

  fixture.world.before_call = nullptr;
  fixture.push(old_pool(2));
  CHECK(fixture.reaches("prod", "Converged at c2", 100s));
}

TEST_CASE("S1: an invalid commit is recorded once and changes nothing, and the next one is applied") {
  DispatcherFixture fixture(old_pool(1));
  fixture.push(std::nullopt);
  fixture.watch();
  fixture.pass(1h);
  CHECK(fixture.world.effects == Lines{"record Refused"});
  CHECK(fixture.world.store.leases_taken == 1);
  CHECK(fixture.readings.size() <= 61);
  CHECK(fixture.log == Lines{});
  CHECK(fixture.metrics_state.read().refused);
  fixture.push(old_pool(2));
  CHECK(fixture.reaches("prod", "Converged at c3", 2min));
  CHECK_FALSE(fixture.metrics_state.read().refused);
}

TEST_CASE("a refused commit is said once, and goes ahead when the blocker is fixed in the cluster") {
  DispatcherFixture fixture(old_pool(1));
  fixture.world.api().deploy({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  fixture.world.api().add_budget("keep-db", "db", 0);
  fixture.push(new_pool(1));
  fixture.watch();
  fixture.pass(1h);
  CHECK(fixture.world.effects == Lines{"record Refused"});
  CHECK(fixture.log.size() == 1);
  CHECK(fixture.times_logged({"Refused at c2"}) == 1);
  CHECK(fixture.readings.size() < 90);
  fixture.world.api().add_budget("keep-db", "db", 1);
  CHECK(fixture.reaches("prod", "Converged at c2", 8min));
}

TEST_CASE("a mirror that says the ref has moved, and gives the same commit, does not make a watch spin") {
  DispatcherFixture fixture(old_pool(1));
  fixture.push(old_pool(2));
  fixture.lags = true;
  fixture.watch();
  fixture.pass(30min);
  CHECK(fixture.moves_asked < 20);
  CHECK(changes(fixture.world) == Lines{});
}

TEST_CASE("S28: a watch waits for another run's lease without pressing the remote, and says for how long") {
  DispatcherFixture fixture(old_pool(1));
  const Time began = fixture.world.now();
  fixture.world.store.leases["prod"] = {{"another run", began + 10min}, -1};
  int attempts = 0;
  fixture.on_call("acquire", [&] { ++attempts; });
  fixture.push(old_pool(2));
  fixture.watch();
  fixture.pass(9min);
  CHECK(attempts <= 37);
  CHECK(fixture.cluster_metrics("prod").waits.at("LeaseHeld").since < began + 5s);
  CHECK(fixture.world.effects == Lines{});
  CHECK(fixture.reaches("prod", "Converged at c2", 3min));
}

TEST_CASE("a run that waits gets new adapters when the login changes, and every half hour") {
  DispatcherFixture fixture(old_pool(1));
  watch_until_locked_out(fixture);
  fixture.logins_opened.clear();
  fixture.login = 1;
  fixture.pass(2min);
  CHECK(fixture.logins_opened == std::vector{1});
  fixture.pass(32min);
  CHECK(fixture.logins_opened == std::vector{1, 1});
  CHECK(fixture.open_adapters == 1);
}

TEST_CASE("a stop ends a watch before its next change, with the status recorded and the lease free") {
  DispatcherFixture fixture(old_pool(1));
  fixture.push(new_pool(2));
  fixture.world.once_after("create", [&] { fixture.world.stop = true; });
  fixture.watch();
  fixture.pass(5s);
  REQUIRE(fixture.outcome);
  CHECK(fixture.outcome->unfinished);
  CHECK(fixture.world.did({"create"}).size() == 1);
  CHECK(fixture.standing("prod") == "Waiting at c2");
  CHECK(fixture.world.store.leases.empty());
}

TEST_CASE("a watch with a deadline goes on until then") {
  DispatcherFixture fixture(old_pool(1));
  fixture.watch({.deadline = fixture.world.now() + 10min});
  fixture.pass(599s);
  CHECK_FALSE(fixture.outcome);
  fixture.pass(2s);
  CHECK(apply::state_of(fixture.outcome.value()) == apply::CommitState::Converged);
}

TEST_CASE("the forge is told each change once, and not that a converged commit is pending after a restart") {
  DispatcherFixture fixture(old_pool(1));
  fixture.watch({.announces = true});
  fixture.pass(10min);
  fixture.world.api().lock("old/1");
  fixture.push(new_pool(1));
  fixture.pass(70min);
  fixture.world.api().unlock("old/1");
  fixture.pass(10min);
  fixture.push(std::nullopt);
  fixture.pass(30min);
  CHECK(fixture.announced == Lines{"c1 Converged", "c2 Unfinished", "c2 Converged", "c3 Refused"});
}

TEST_CASE("a forge that is down holds up no rollout, and is told when it is back") {
  DispatcherFixture fixture(old_pool(1));
  int attempts = 0;
  fixture.on_call("announce", [&] {
    ++attempts;
    fixture.fibers.hang(30s);
    refuse_connection();
  });
  fixture.watch({.announces = true});
  fixture.pass(30s);
  fixture.push(old_pool(2));
  CHECK(fixture.reaches("prod", "Converged at c2", 100s));
  fixture.pass(1h);
  CHECK(attempts < 20);
  CHECK(fixture.times_logged({"connection refused"}) == 1);
  fixture.world.before_call = nullptr;
  fixture.pass(11min);
  CHECK(fixture.announced == Lines{"c2 Converged"});
}

TEST_CASE("a call that outlasts every deadline, or a loop that stands still, counts as stuck") {
  DispatcherFixture fixture(old_pool(1));
  const auto stuck = [&] {
    return apply::find_stuck(fixture.metrics_state.read(), fixture.world.now()).value_or("");
  };
  std::string call;
  std::string named;
  SUBCASE("of a cluster") { std::tie(call, named) = std::pair("list prod", "prod"); }
  SUBCASE("of the remote") { std::tie(call, named) = std::pair("fetch", "repository"); }
  fixture.on_call(call, [&] { fixture.fibers.hang(3h); });
  fixture.watch();
  fixture.pass(1h);
  CHECK(stuck() == "");
  fixture.pass(61min);
  CHECK(stuck() == Naming{named});
  fixture.world.before_call = nullptr;
  fixture.pass(1h);
  CHECK(stuck() == "");
  fixture.world.pass(3min);
  CHECK(stuck() == Naming{"loop"});
}

}  // namespace repool::test
