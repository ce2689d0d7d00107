#include <algorithm>
#include <tuple>

#include "model/error.hpp"
#include "tests/unit/apply/scenes.hpp"
#include "tests/unit/dispatch/office.hpp"

namespace repool::test {
namespace {

void refuse_connection() { throw Unavailable("connection refused"); }

std::vector<Duration> gaps_between(const std::vector<Time>& times) {
  std::vector<Duration> gaps;
  for (std::size_t index = 1; index < times.size(); ++index) gaps.push_back(times[index] - times[index - 1]);
  return gaps;
}

// Leaves a watch waiting for the lock on old/1, at c2.
void watch_until_locked_out(Office& office, const apply::DispatcherOptions& terms = {}) {
  office.world.api().lock("old/1");
  office.push(new_pool(1));
  office.watch(terms);
  REQUIRE(office.reaches("prod", "Waiting at c2", 5min));
  office.pass(2min);
}

}  // namespace

TEST_CASE("S27: an idle watch reads once in an interval, takes no lease, commits nothing and logs one line") {
  Office office(old_pool(1));
  office.watch();
  office.pass(1h);
  CHECK(office.readings.size() >= 59);
  CHECK(office.readings.size() <= 61);
  CHECK(office.moves_asked == 0);
  CHECK(office.world.store.leases_taken == 0);
  CHECK(office.world.effects == Lines{});
  CHECK(office.log == Lines{"prod: Converged at c1: 2 nodes, as the manifest asks"});
  CHECK(*office.cluster_metrics("prod").last_success >= office.world.now() - 62s);
  CHECK(office.comes_to([&] { return office.stage.threads() == 1 && office.open_adapters == 1; }, 5s));
  CHECK(office.logins_opened.size() <= 3);
}

TEST_CASE("S27: a call that fails for a moment, or only with an idle watch's old adapters, is not recorded") {
  Office office(old_pool(1));
  office.watch();
  office.pass(90s);
  const Time ends = office.world.now() + 50s;
  SUBCASE("the network") {
    office.on_call("list prod", [&] {
      if (office.world.now() < ends) refuse_connection();
    });
  }
  SUBCASE("a token that was rotated") {
    office.on_call("list prod", [&] {
      if (office.logins_opened.size() == 1) throw Error("the token is revoked");
    });
  }
  office.pass(10min);
  CHECK(office.logins_opened.size() == 2);
  CHECK(office.world.effects == Lines{});
}

TEST_CASE("a watch applies each push, and frees the lease after it") {
  Office office(old_pool(1));
  office.watch();
  office.pass(10s);
  office.push(new_pool(1));
  CHECK(office.reaches("prod", "Converged at c2", 3min));
  office.push(new_pool(2));
  CHECK(office.reaches("prod", "Converged at c3", 3min));
  CHECK(office.world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2"});
  CHECK(office.world.store.leases.empty());
}

TEST_CASE("a watch replaces a machine that is lost, with no push") {
  Office office(old_pool(2));
  office.watch();
  office.pass(5min);
  office.world.cloud.lose("old/2");
  office.pass(15min);
  CHECK(office.world.did({"create"}) == Lines{"create old/2"});
  CHECK(office.standing("prod") == "Converged at c1");
  CHECK(office.times_logged("Converged at c1") == 2);
}

TEST_CASE(
    "S6: while a watch waits for a lock it holds no lease and spares the remote, and it goes on at once") {
  Office office(old_pool(1));
  watch_until_locked_out(office);
  const auto& store = office.world.store;
  const auto before = std::tuple(store.commits.size(), store.leases_taken, office.moves_asked);
  const auto since = office.cluster_metrics("prod").waits.at("Locked").since;
  CHECK(store.leases.empty());
  office.pass(2h);
  CHECK(before == std::tuple(store.commits.size(), store.leases_taken, office.moves_asked));
  CHECK(office.times_logged("waiting for operator") <= 5);
  CHECK(disruptions(office.world) == Lines{});
  const auto cluster_metrics = office.cluster_metrics("prod");
  CHECK(cluster_metrics.phase == Phase::Waiting);
  CHECK(cluster_metrics.locked == 1);
  CHECK(cluster_metrics.waits.at("Locked").since == since);
  CHECK_FALSE(apply::find_stuck(office.metrics_state.read(), office.world.now()));

  office.world.api().unlock("old/1");
  CHECK(office.reaches("prod", "Converged at c2", 15s));
}

TEST_CASE("how long it has waited survives a restart") {
  Office office(old_pool(1));
  watch_until_locked_out(office);
  const auto since = office.cluster_metrics("prod").waits.at("Locked").since;
  office.stop();
  office.metrics_state.edit([](apply::MetricValues& metric_values) { metric_values = {}; });
  office.world.pass(3h);
  SUBCASE("as a watch") { office.watch(); }
  SUBCASE("as one run") { office.run_once(0s); }
  office.pass(1min);
  CHECK(office.cluster_metrics("prod").waits.at("Locked").since == since);
}

TEST_CASE("S4: a revert that comes while a watch waits is carried out, and not the commit that it reverts") {
  Office office(old_pool(1));
  watch_until_locked_out(office);
  office.push(old_pool(1));
  SUBCASE("the lock goes before the next reading") { office.world.api().unlock("old/1"); }
  SUBCASE("the lock stays") {}
  CHECK(office.reaches("prod", "Converged at c3", 2min));
  CHECK(office.world.cloud.aliases() == Lines{"cp/1", "old/1"});
  CHECK(office.world.did({"destroy"}) == Lines{"destroy new/1"});
}

TEST_CASE("a newer commit is taken up between two steps, long before the next reading") {
  Office office(old_pool(1));
  office.push(new_pool(1));
  office.world.once_after("join", [&] { office.push(old_pool(2)); });
  office.watch({.interval = 1h});
  CHECK(office.reaches("prod", "Converged at c3", 3min));
  CHECK(office.world.did({"destroy"}) == Lines{"destroy new/1"});
}

TEST_CASE("a watch goes on when the window opens, and a suspended one keeps quiet") {
  Office office(old_pool(1));
  Policy policy;
  bool opens = true;
  SUBCASE("a window") { policy.windows = {{.start = 120min, .length = 1h}}; }
  SUBCASE("suspended") { std::tie(policy.suspended, opens) = std::pair(true, false); }
  office.push(new_pool(1, policy));
  office.watch();
  office.pass(100min);
  CHECK(office.standing("prod") == "Waiting at c2");
  CHECK(office.world.store.leases.empty());
  CHECK(disruptions(office.world) == Lines{});
  CHECK(office.times_logged(opens ? "waiting for a maintenance window" : "suspended: ") <= 4);
  CHECK(office.cluster_metrics("prod").next_window.has_value() == opens);
  office.pass(25min);
  CHECK(office.standing("prod") == (opens ? "Converged at c2" : "Waiting at c2"));
}

TEST_CASE("an outage of the remote at the start is said once, and tried with growing pauses up to a cap") {
  Office office(old_pool(1));
  office.push(old_pool(2));
  office.on_call("fetch", refuse_connection);
  office.watch();
  office.pass(3h);
  const auto gaps = gaps_between(office.readings);
  REQUIRE(gaps.size() > 30);
  CHECK(gaps.front() <= 6s);
  const auto [shortest, longest] = std::minmax_element(gaps.begin() + 7, gaps.end());
  CHECK(*shortest >= 150s);
  CHECK(*longest <= 301s);
  CHECK(*longest - *shortest > 30s);
  CHECK(office.log == Lines{"warning: : connection refused; trying again, with growing pauses"});
  const auto metric_values = office.metrics_state.read();
  CHECK(metric_values.source_up == false);
  CHECK(metric_values.source_errors == office.readings.size());
  CHECK_FALSE(apply::find_stuck(metric_values, office.world.now()));

  office.world.before_call = nullptr;
  CHECK(office.reaches("prod", "Converged at c2", 7min));
  CHECK(office.times_logged("can be read again") == 1);
}

TEST_CASE("S1: while the remote is down, a watch repairs nothing by a commit that may be out of date") {
  Office office(old_pool(2));
  office.watch();
  office.pass(90s);
  office.world.before_call = [](const std::string& call) {
    if (call == "fetch" || call == "source") refuse_connection();
  };
  office.world.cloud.lose("old/2");
  office.pass(1h);
  CHECK(changes(office.world) == Lines{});
}

TEST_CASE("a cluster that fails is said once, tried with growing pauses, and at once for a new commit") {
  Office office(old_pool(1));
  std::vector<Time> attempts;
  office.on_call("list prod", [&] {
    attempts.push_back(office.world.now());
    throw Error("no such project");
  });
  office.watch();
  office.pass(2h);
  CHECK(attempts.size() < 35);
  CHECK(std::ranges::max(gaps_between(attempts)) <= 601s);
  CHECK(office.log.size() == 1);
  CHECK(office.times_logged("Failed at c1: no such project") == 1);
  CHECK(office.world.effects == Lines{"record Failed"});
  CHECK(office.cluster_metrics("prod").errors == attempts.size() - 1);
  CHECK_FALSE(office.cluster_metrics("prod").last_success);

  office.world.before_call = nullptr;
  office.push(old_pool(2));
  CHECK(office.reaches("prod", "Converged at c2", 100s));
}

TEST_CASE("S1: an invalid commit is recorded once and changes nothing, and the next one is applied") {
  Office office(old_pool(1));
  office.push(std::nullopt);
  office.watch();
  office.pass(1h);
  CHECK(office.world.effects == Lines{"record Refused"});
  CHECK(office.world.store.leases_taken == 1);
  CHECK(office.readings.size() <= 61);
  CHECK(office.log == Lines{});
  CHECK(office.metrics_state.read().refused);
  office.push(old_pool(2));
  CHECK(office.reaches("prod", "Converged at c3", 2min));
  CHECK_FALSE(office.metrics_state.read().refused);
}

TEST_CASE("a refused commit is said once, and goes ahead when the blocker is mended in the cluster") {
  Office office(old_pool(1));
  office.world.api().deploy({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  office.world.api().add_budget("keep-db", "db", 0);
  office.push(new_pool(1));
  office.watch();
  office.pass(1h);
  CHECK(office.world.effects == Lines{"record Refused"});
  CHECK(office.log.size() == 1);
  CHECK(office.times_logged("Refused at c2") == 1);
  CHECK(office.readings.size() < 90);
  office.world.api().add_budget("keep-db", "db", 1);
  CHECK(office.reaches("prod", "Converged at c2", 8min));
}

TEST_CASE("a mirror that says the ref has moved, and gives the same commit, does not make a watch spin") {
  Office office(old_pool(1));
  office.push(old_pool(2));
  office.lags = true;
  office.watch();
  office.pass(30min);
  CHECK(office.moves_asked < 20);
  CHECK(changes(office.world) == Lines{});
}

TEST_CASE("S28: a watch waits for another run's lease without pressing the remote, and says for how long") {
  Office office(old_pool(1));
  const Time began = office.world.now();
  office.world.store.leases["prod"] = {{"another run", began + 10min}, -1};
  int attempts = 0;
  office.on_call("acquire", [&] { ++attempts; });
  office.push(old_pool(2));
  office.watch();
  office.pass(9min);
  CHECK(attempts <= 37);
  CHECK(office.cluster_metrics("prod").waits.at("LeaseHeld").since < began + 5s);
  CHECK(office.world.effects == Lines{});
  CHECK(office.reaches("prod", "Converged at c2", 3min));
}

TEST_CASE("a run that waits gets new adapters when the login changes, and every half hour") {
  Office office(old_pool(1));
  watch_until_locked_out(office);
  office.logins_opened.clear();
  office.login = 1;
  office.pass(2min);
  CHECK(office.logins_opened == std::vector{1});
  office.pass(32min);
  CHECK(office.logins_opened == std::vector{1, 1});
  CHECK(office.open_adapters == 1);
}

TEST_CASE("a stop ends a watch before its next change, with the status recorded and the lease free") {
  Office office(old_pool(1));
  office.push(new_pool(2));
  office.world.once_after("create", [&] { office.world.stop = true; });
  office.watch();
  office.pass(5s);
  REQUIRE(office.outcome);
  CHECK(office.outcome->unfinished);
  CHECK(office.world.did({"create"}).size() == 1);
  CHECK(office.standing("prod") == "Waiting at c2");
  CHECK(office.world.store.leases.empty());
}

TEST_CASE("a watch with a deadline goes on until then") {
  Office office(old_pool(1));
  office.watch({.deadline = office.world.now() + 10min});
  office.pass(599s);
  CHECK_FALSE(office.outcome);
  office.pass(2s);
  CHECK(apply::state_of(office.outcome.value()) == apply::CommitState::Converged);
}

TEST_CASE("the forge is told each change once, and not that a converged commit is pending after a restart") {
  Office office(old_pool(1));
  office.watch({.announces = true});
  office.pass(10min);
  office.world.api().lock("old/1");
  office.push(new_pool(1));
  office.pass(70min);
  office.world.api().unlock("old/1");
  office.pass(10min);
  office.push(std::nullopt);
  office.pass(30min);
  CHECK(office.announced == Lines{"c1 Converged", "c2 Unfinished", "c2 Converged", "c3 Refused"});
}

TEST_CASE("a forge that is down holds up no rollout, and is told when it is back") {
  Office office(old_pool(1));
  int attempts = 0;
  office.on_call("announce", [&] {
    ++attempts;
    office.stage.hang(30s);
    refuse_connection();
  });
  office.watch({.announces = true});
  office.pass(30s);
  office.push(old_pool(2));
  CHECK(office.reaches("prod", "Converged at c2", 100s));
  office.pass(1h);
  CHECK(attempts < 20);
  CHECK(office.times_logged("connection refused") == 1);
  office.world.before_call = nullptr;
  office.pass(11min);
  CHECK(office.announced == Lines{"c2 Converged"});
}

TEST_CASE("a call that outlasts every deadline, or a loop that stands still, counts as stuck") {
  Office office(old_pool(1));
  const auto stuck = [&] {
    return apply::find_stuck(office.metrics_state.read(), office.world.now()).value_or("");
  };
  std::string call;
  std::string named;
  SUBCASE("of a cluster") { std::tie(call, named) = std::pair("list prod", "a step of cluster prod"); }
  SUBCASE("of the remote") { std::tie(call, named) = std::pair("fetch", "a reading of the repository"); }
  office.on_call(call, [&] { office.stage.hang(3h); });
  office.watch();
  office.pass(1h);
  CHECK(stuck() == "");
  office.pass(61min);
  CHECK(stuck() == Containing{named});
  office.world.before_call = nullptr;
  office.pass(1h);
  CHECK(stuck() == "");
  office.world.pass(3min);
  CHECK(stuck() == Containing{"the loop has stood still"});
}

}  // namespace repool::test
