// The world begins on Tuesday, 1 January 2030, at 00:00 UTC.

#include "diff/diff.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

const Time saturday_night = *parse_time("2030-01-05T02:00:00Z");

Policy on_saturdays(Duration length = 4h, Policy policy = {}) {
  policy.windows = {{1U << 5U, 2h, length}};
  return policy;
}

void go_to(World& world, Time time) { world.pass(time - world.now()); }

Desired rack_at(const Version& version, const Policy& policy = {}) {
  return at(version, {hosts("rack", {"h1", "h2"})}, policy);
}

}  // namespace

TEST_CASE(
    "S31, S27: outside a window a replacement waits whole, says until when, and later runs do nothing") {
  World world(old_pool());
  const Time began = world.now();
  CHECK(world.apply(new_pool(3, on_saturdays()), 48h) == "Waiting");
  CHECK(world.now() < began + 1s);
  CHECK(changes(world) == Lines{});
  CHECK(world.status().waits.size() == 1);
  CHECK(wait_of(world, wait_reasons::outside_window, "").message ==
        Naming{"2030-01-05T02:00:00Z", "Sat 02:00 UTC"});
  CHECK(world.status().message == Naming{"window", "3 nodes to create", "3 nodes to remove"});
  CHECK(world.status().next_window == saturday_night);

  for (int day = 0; day < 3; ++day) {
    world.pass(24h);
    CHECK(world.run().unfinished);
  }
  CHECK(world.store.commits.size() == 1);
  CHECK(world.store.leases_taken == 1);

  go_to(world, saturday_night);
  CHECK(world.rerun() == "Converged");
  CHECK_FALSE(world.status().next_window);
  const auto commits = world.store.commits.size();
  for (int look = 0; look < 20; ++look) {
    world.pass(11h);
    CHECK(world.rerun() == "Converged");
  }
  CHECK(world.store.commits.size() == commits);
}

TEST_CASE("a run that can wait for the window does so without the lease, and begins when it opens") {
  World world(old_pool(1));
  go_to(world, saturday_night - 10min - 3s);
  world.after(5min, [&] { CHECK(world.store.leases.empty()); });
  Time created;
  world.once_after("create", [&] { created = world.now(); });
  CHECK(world.apply(new_pool(1, on_saturdays())) == "Converged");
  CHECK(created >= saturday_night);
  CHECK(created < saturday_night + 1s);
}

TEST_CASE("S31: no kind of disruption begins outside a window, and each does inside") {
  const auto pools = [](int control_nodes, int compute_nodes) {
    return prod({control("cp", control_nodes), compute("web", compute_nodes)}, on_saturdays());
  };
  World world(pools(3, 2));
  auto desired = pools(3, 2);
  auto& spec = desired.clusters[0];
  SUBCASE("fewer compute nodes") { desired = pools(3, 1); }
  SUBCASE("fewer control nodes") { desired = pools(1, 2); }
  SUBCASE("a new control pool") { spec.pools[0].name = "cq"; }
  SUBCASE("a template revision") { spec.pools[1].template_revision = "v2"; }
  SUBCASE("a version") { spec.version = {1, 34, 5}; }
  SUBCASE("a reboot") { spec.policy.reboot_token = "patched"; }
  SUBCASE("new settings") { spec.settings.cert_sans = {"api.example.com"}; }
  SUBCASE("a taint that evicts") { spec.pools[1].metadata.taints = {{"example.com/a", "", "NoExecute"}}; }
  SUBCASE("certificates") { world.pass(24h * 7 * 44); }
  SUBCASE("destruction") {
    desired = no_clusters({"prod"});
    desired.destroy_rules["infra"] = {.windows = on_saturdays().windows};
  }
  SUBCASE("destruction that another manifest's policy allows") {
    desired = no_clusters({"prod"});
    desired.destroy_rules["other"] = {.windows = on_saturdays().windows, .allowed = {"prod"}};
  }
  REQUIRE(world.apply(desired) == "Waiting");
  // Outgoing nodes may be tainted, which moves no pod.
  CHECK(changes(world).size() == 2 * world.did({"taint"}).size());
  go_to(world, world.status().next_window.value());
  CHECK(world.rerun(1h) == (desired.clusters.empty() ? "gone" : "Converged"));
}

TEST_CASE("growth, labels and repairs need no window, also while a rollout waits for one") {
  World world(revision("v1", 2));
  auto desired = revision("v2", 2);
  auto& spec = desired.clusters[0];
  spec.policy = on_saturdays();
  SUBCASE("growth, past a change to the control nodes") {
    spec.settings.cert_sans = {"api.example.com"};
    spec.pools[2].min_count = spec.pools[2].max_count = 3;
    spec.pools.push_back(compute("c", 1));
    CHECK(world.apply(desired) == "Waiting");
    CHECK(world.did({"create", "cordon"}) == Lines{"create c/1", "create b/3"});
  }
  SUBCASE("labels") {
    spec.pools[0].metadata.labels["tier"] = "gold";
    CHECK(world.apply(desired) == "Waiting");
    CHECK(changes(world) == Lines{"update cp/1"});
  }
  SUBCASE("a dead node of the pool whose turn is last") {
    world.api().set_readiness("b/2", Readiness::Unreachable);
    world.pass(11min);
    CHECK(world.apply(desired) == "Waiting");
    CHECK(world.did({"power-off", "create"}) == Lines{"create b/2", "power-off b/2"});
  }
  CHECK(world.status().next_window == saturday_night);
}

TEST_CASE("a new pool does not wait for the window once a node that it replaces has died") {
  World world(old_pool(2));
  REQUIRE(world.apply(new_pool(2, on_saturdays())) == "Waiting");
  world.cloud.cut_power("old/1");
  world.pass(15min);
  CHECK(world.rerun() == "Waiting");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2", "old/2"});
  CHECK_FALSE(world.api().node("old/2").unschedulable);
}

TEST_CASE("certificates that would expire before the next window are renewed without one") {
  World world(old_pool(1, on_saturdays()));
  world.pass(24h * 364);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"renew"}) == Lines{"renew cp/1"});
}

TEST_CASE("a reboot that waits for the window does not keep certificates from being renewed in time") {
  World world(old_pool(1, on_saturdays()));
  world.pass(24h * 364);
  CHECK(world.apply(old_pool(1, on_saturdays(4h, {.reboot_token = "patched"}))) == "Waiting");
  CHECK(world.did({"renew"}) == Lines{"renew cp/1"});
  CHECK(std::ranges::count(world.did({"reboot"}), "reboot old/1") == 0);
}

TEST_CASE("S31: no node is cordoned by a plan whose window has closed while the remote was asked") {
  World world(old_pool(2));
  go_to(world, saturday_night);
  world.once_after("source", [&] { world.pass(2min); });
  CHECK(world.apply(old_pool(1, on_saturdays(1min))) == "Waiting");
  CHECK(changes(world).size() == 2 * world.did({"taint"}).size());
}

TEST_CASE("S31: a drain's timeout that comes in the middle of a pass deletes no node outside a window") {
  World world(old_pool(2));
  world.api().add_app({.name = "web", .first_nodes = {"old/2"}});
  world.api().eviction_answer = {apply::Eviction::Outcome::Refused, "denied by a webhook"};
  go_to(world, saturday_night);
  world.after_call = [&](const std::string& call) {
    if (call.starts_with("evict") && world.now() > saturday_night + 25min) world.pass(6min);
  };
  const auto policy = on_saturdays(5min, {.drain = {.on_timeout = OnDrainTimeout::DeleteNode}});
  CHECK(world.apply(old_pool(1, policy), 2h) == "Waiting");
  CHECK(world.now() > saturday_night + 30min);
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon old/2"});
}

TEST_CASE(
    "S31: a paused node stays cordoned while its host does not answer, as in the middle of an upgrade") {
  World world(rack_at(newer));
  go_to(world, saturday_night);
  world.before_call = [&](const std::string& call) { world.killed = call == "reboot rack/2"; };
  world.push(rack_at(newer, on_saturdays(1h, {.reboot_token = "patched"})));
  CHECK_THROWS_AS(world.run(), Killed);
  world.killed = false;
  world.before_call = nullptr;
  world.pass(2h);
  world.cloud.cut_power("rack/2");
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(world.api().node("rack/2").unschedulable);
}

TEST_CASE("S31: a node whose drain has begun is seen through when the window closes, and the next waits") {
  World world(at(older, {control("cp", 3), hosts("rack", {"h1", "h2"})}));
  go_to(world, saturday_night);
  auto desired = at(older, {control("cp", 1), hosts("rack", {"h1", "h2"})}, on_saturdays(1min));
  Lines expected{"cordon cp/3", "remove-member cp/3", "destroy cp/3"};
  SUBCASE("a control node's removal") {}
  SUBCASE("an upgrade") {
    desired = at(newer, {control("cp", 3), hosts("rack", {"h1", "h2"})}, on_saturdays(1min));
    expected = {"cordon cp/3", "upgrade cp/3", "uncordon cp/3"};
  }
  world.api().deploy({.name = "slow", .stop_time = 5min, .first_nodes = {"cp/3"}, .grace_period = 10min});
  CHECK(world.apply(desired) == "Waiting");
  CHECK(world.did({"cordon", "remove-member", "destroy", "upgrade", "uncordon"}) == expected);
  CHECK(world.status().next_window == saturday_night + 7 * 24h);
}

TEST_CASE("S31: a drain that is stuck past its window is paused, and its gate undone, until the next") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  world.api().gated.refuse("until", "the standby is behind");
  go_to(world, saturday_night);
  CHECK(world.apply(new_pool(1, on_saturdays(5min, {.gates = {gate_on("db")}})), 5h) == "Waiting");
  CHECK(world.now() < saturday_night + 35min);
  CHECK(world.did({"cordon", "start", "evict", "finish", "uncordon"}) ==
        Lines{"cordon old/1", "start db-0", "finish db-0"});
  CHECK(wait_of(world, wait_reasons::outside_window, "old/1").message == Naming{"cordoned"});

  world.effects.clear();
  world.api().gated.allow("until");
  world.pass(24h);
  CHECK(world.rerun() == "Waiting");
  CHECK(world.effects == Lines{});
  go_to(world, saturday_night + 7 * 24h);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S31: a drain that a killed run has left is not taken up days later, and DeleteNode waits too") {
  World world(old_pool(1));
  world.api().add_app({.name = "web", .replicas = 2});
  go_to(world, saturday_night);
  world.once_after("evict", [&] { world.killed = true; });
  world.push(new_pool(1, on_saturdays(4h, {.drain = {.on_timeout = OnDrainTimeout::DeleteNode}})));
  CHECK_THROWS_AS(world.run(), Killed);
  world.killed = false;
  world.effects.clear();
  world.pass(48h);
  CHECK(world.rerun() == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("a paused node that has no successor is uncordoned, so that its replicas come back meanwhile") {
  World world(rack_at(newer));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"rack/2"}, .local_data = true});
  world.api().add_app({.name = "queue", .kind = "StatefulSet", .first_nodes = {"rack/2"}});
  world.api().gated.refuse("until", "not yet");
  const auto policy = on_saturdays(5min, {.force = true, .reboot_token = "new", .gates = {gate_on("queue")}});
  go_to(world, saturday_night);
  CHECK(world.apply(rack_at(newer, policy), 5h) == "Waiting");
  CHECK(world.did({"evict", "reboot"}) == Lines{"reboot cp/1", "evict db-0"});
  CHECK_FALSE(world.api().node("rack/2").unschedulable);
  world.pass(1min);
  CHECK(world.api().available("db") == 1);

  world.effects.clear();
  CHECK(world.rerun() == "Waiting");
  CHECK(world.effects == Lines{});
  world.api().gated.allow("until");
  go_to(world, saturday_night + 7 * 24h);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"reboot"}) == Lines{"reboot rack/2", "reboot rack/1"});
}

TEST_CASE("S4, S31: outside a window a revert lifts the cordon at once, and the new nodes go in the next") {
  World world(old_pool(1));
  world.api().add_pod("scratch", "old/1");
  REQUIRE(world.apply(new_pool(1, forced()), 2min) == "Waiting");
  world.effects.clear();
  CHECK(world.apply(old_pool(1, on_saturdays())) == "Waiting");
  CHECK(world.did({"uncordon", "cordon", "destroy"}) == Lines{"uncordon old/1"});
}

TEST_CASE("S27: a rollout that only a lock holds, or that is only checked, commits nothing as windows pass") {
  World world(old_pool(2));
  auto policy = on_saturdays();
  SUBCASE("lock") { world.api().lock("old/2"); }
  SUBCASE("Preflight") { policy.checks_only = true; }
  REQUIRE(world.apply(old_pool(1, policy), 1min) == "Waiting");
  const auto commits = world.store.commits.size();
  for (const Time time : {saturday_night, saturday_night + 24h, saturday_night + 8 * 24h}) {
    go_to(world, time);
    CHECK(world.rerun(1min) == "Waiting");
  }
  CHECK(world.store.commits.size() == commits);
}

TEST_CASE("a live plan knows the next window, and an offline plan holds nothing for one") {
  World world(old_pool(2));
  const auto desired = old_pool(1, on_saturdays());
  const auto live = world.plan(desired);
  CHECK(live.schedule.opening == Opening{saturday_night, saturday_night + 4h});
  CHECK(live.steps.at(0).hold);
  const auto offline = diff::plan(desired, world.store.records, {}).clusters.at(0);
  CHECK(offline.schedule.windows.size() == 1);
  CHECK_FALSE(offline.schedule.opening);
  CHECK_FALSE(offline.steps.at(0).hold);
}

}  // namespace repool::test
