#include <algorithm>

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Condition condition(const World& world, const std::string& type) {
  const auto& conditions = world.status().conditions;
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  REQUIRE(found != conditions.end());
  return *found;
}

void refuse_commit_at(World& world, const std::string& path, const Risk& blocker) {
  const ClusterRecord stored = world.status();
  apply::record_refusal(world.access().ports_of("prod"), {.commit = "bad", .path = path, .sandbox = "box"},
                        "prod", &stored, {blocker});
}

void give_lease_to_another(World& world, Duration span) {
  world.store.leases["prod"] = {{"another run", world.now() + span}, -1};
}

}  // namespace

TEST_CASE("S1: an invalid manifest is recorded as refused, and all else stays as it was") {
  World world(old_pool());
  const auto nodes = world.status().nodes;
  refuse_commit_at(world, ".", {"InvalidManifest", Severity::Blocker, "a.yaml:3:1: cut short"});
  CHECK(world.effects == Lines{"record Refused"});
  CHECK(world.status().nodes == nodes);
  CHECK(condition(world, "Accepted").message == "a.yaml:3:1: cut short");
  CHECK(world.rerun() == "Converged");
  CHECK(condition(world, "Accepted").status);
}

TEST_CASE("S27: an idle run takes no lease and commits nothing, and neither does one that waits as before") {
  World world(old_pool(1));
  std::string phase = "Waiting";
  SUBCASE("converged") { phase = "Converged"; }
  SUBCASE("locked") {
    world.api().lock("old/1");
    world.apply(new_pool(1));
  }
  SUBCASE("refused") { phase = world.apply(prod({compute("old", 1, "debian-12")})); }
  world.effects.clear();
  world.store.leases_taken = 0;
  world.pass(1h);
  CHECK(world.rerun() == phase);
  CHECK(world.effects == Lines{});
  CHECK(world.store.leases_taken == 0);
}

TEST_CASE("S27: a drain that is held as before commits nothing") {
  World world(old_pool(1));
  world.api().add_app({.name = "db"});
  world.api().eviction_answer = {apply::Eviction::Outcome::Refused, "denied by a webhook"};
  world.apply(new_pool(1), 1h);
  world.effects.clear();
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(world.effects == Lines{});
}

TEST_CASE("S27: if the status cannot be written, the run fails before it has made anything") {
  World world(old_pool(1));
  world.before_call = [](const std::string& call) {
    if (call.starts_with("write")) throw Error("rejected by a hook");
  };
  CHECK(world.apply(new_pool(1)) == "Failed");
  CHECK(world.effects == Lines{});
}

TEST_CASE("the status commits say which commit it was, whose, what was done and with what outcome") {
  World world(old_pool(1));
  const auto name = world.api().node("old/1").name;
  world.apply(new_pool(1));
  CHECK(world.store.commits.front().starts_with(
      "prod: Progressing at commit2 (sandbox)\n\n1 node to create, 1 node to remove\n"));
  CHECK(world.store.commits.back() == Containing{"- deleted Node " + name + "\n"});
  CHECK(world.store.commits.back().ends_with(
      "Source-Commit: commit2\nSource-Subject: Change the pools\n"
      "Source-Author: A Tester <tester@example.com>\nOutcome: Converged\n"));
}

TEST_CASE("a fixed label is on record, although the cluster was converged before and after") {
  World world(old_pool(1));
  world.pass(1min);
  world.api().edit_node("old/1", [](Node& node) { node.metadata.labels.erase("claudie.io/nodepool"); });
  CHECK(world.rerun() == "Converged");
  CHECK(world.store.commits.at(0) == Naming{"set", "claudie.io/nodepool=old"});
}

TEST_CASE("each condition stands on its own, and keeps its time until its status turns") {
  World world(old_pool(1));
  const auto accepted_since = condition(world, "Accepted").last_transition;
  world.pass(1h);
  world.api().lock("old/1");
  world.apply(new_pool(1));
  CHECK(condition(world, "Accepted").last_transition == accepted_since);
  CHECK(condition(world, "NodesReady").status);
  CHECK(condition(world, "Locked").status);
  CHECK_FALSE(condition(world, "Converged").status);
  CHECK(condition(world, "Converged").last_transition >= accepted_since + 1h);
}

TEST_CASE("a stop ends the run before its next change, records how it stands and frees the lease") {
  World world(old_pool(1));
  world.api().add_app({.name = "web", .replicas = 8});
  world.once_after("evict", [&] { world.stop = true; });
  CHECK(world.apply(new_pool(1)) == "Waiting");
  CHECK(world.did({"evict"}).size() == 1);
  const auto pod = split(world.did({"evict"}).at(0), ' ').at(1);
  CHECK(world.store.commits.back() == Naming{"evicted", "default/" + pod});
  CHECK(world.store.leases.empty());
}

TEST_CASE(
    "S28: while another run holds the lease nothing is changed or recorded; once it expires the work is "
    "done") {
  World world(old_pool(1));
  give_lease_to_another(world, 10min);
  world.push(new_pool(1));
  const auto outcome = world.run(5min);
  const auto& wait = outcome.records.at("prod").waits.at(0);
  CHECK(wait.reason == wait_reasons::lease_held);
  CHECK(wait.message == Naming{"another run"});
  CHECK(outcome.unfinished);
  CHECK(world.effects == Lines{});
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("a run that waits for the lease and for a host says each once") {
  World world(old_pool(1));
  give_lease_to_another(world, 10min);
  world.cloud.host("old/1").contact = Contact::Silent;
  world.run(1min);
  CHECK(times_logged(world, {"another run", "lease"}) == 1);
  CHECK(times_logged(world, {world.api().node("old/1").name, "host"}) == 1);
}

TEST_CASE("S28: a run that waited for the lease does not apply its commit over a newer one") {
  World world(old_pool(1));
  give_lease_to_another(world, 3s);
  world.push(new_pool(1));
  world.after(2500ms, [&] { world.push(old_pool(1)); });
  CHECK(world.run().superseded);
  CHECK(world.did({"create"}) == Lines{});
}

TEST_CASE("S28: a run that loses its lease stops before its next change") {
  for (const std::string last : {"write", "join", "update-node", "evict", "read-pods", "destroy"}) {
    CAPTURE(last);
    World world(old_pool(1));
    world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2});
    world.once_after(last, [&] {
      give_lease_to_another(world, 1h);
      world.effects.clear();
    });
    CHECK(world.apply(new_pool(1)) == "Failed");
    std::erase(world.effects, "ready new/1");
    CHECK(world.effects == Lines{});
    CHECK(world.store.leases.at("prod").holder.name == "another run");
  }
}

TEST_CASE("a short outage in mid-rollout is ridden out, and a long one fails the run") {
  World world(old_pool(1));
  Duration outage{};
  std::string phase;
  SUBCASE("short") { std::tie(outage, phase) = std::pair(30s, "Converged"); }
  SUBCASE("long") { std::tie(outage, phase) = std::pair(5min, "Failed"); }
  world.once_after("join", [&] {
    world.before_call = [&, end = world.now() + outage](const std::string& call) {
      if (call == "nodes" && world.now() < end) throw Unavailable("connection refused");
    };
  });
  CHECK(world.apply(new_pool(1)) == phase);
  CHECK(times_logged(world, {"connection refused", "again"}) > 0);
}

TEST_CASE("S28: a lease that runs out during a slow call stops the change that would follow it") {
  for (const std::string slow : {"create new/1", "read-node old/1"}) {
    World world(old_pool(1));
    world.once_after(slow, [&] {
      world.store.renewals_fail = true;
      world.effects.clear();
    });
    CHECK(world.apply(new_pool(2)) == "Failed");
    CHECK(world.effects == Lines{});
  }
}

TEST_CASE("a stop just as the lease is taken records nothing that was not seen") {
  World world(old_pool(1));
  world.store.records.clear();
  world.once_after("acquire", [&] {
    world.stop = true;
    world.before_call = [](const std::string& call) {
      if (call == "nodes") throw Unavailable("stopped");
    };
  });
  CHECK(world.run().unfinished);
  CHECK(world.effects == Lines{});
  CHECK(world.store.leases.empty());
}

TEST_CASE("a source that refuses a cluster does not become its owner") {
  World world(old_pool(1));
  refuse_commit_at(world, "elsewhere", {"InvalidManifest"});
  CHECK(world.status().source_path == ".");
}

TEST_CASE("a failure does not repeat the blocker of an earlier commit") {
  World world(old_pool());
  CHECK(world.apply(no_clusters()) == "Refused");
  world.before_call = [](const std::string& call) {
    if (call == "list prod") throw Error("no such project");
  };
  CHECK(world.apply(old_pool()) == "Failed");
  CHECK(world.status().risks.empty());
}

}  // namespace repool::test
