#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

struct CloudWorld : World {
  CloudWorld() {
    use_real_servers();
    begin_with(old_pool(2));
  }
};

Pool at_provider(Pool pool, const std::string& provider) {
  pool.machine.provider = provider;
  return pool;
}

}  // namespace

TEST_CASE("a server that is starting is waited for, and is on record with its ID meanwhile") {
  CloudWorld world;
  world.cloud.silent_for = 3min;
  CHECK(world.apply(new_pool(2), 1min) == "Waiting");
  CHECK(has_wait(world, wait_reasons::server_starting, "new/1"));
  CHECK(world.status().nodes.at(1).host.server_id == world.cloud.host("new/1").found.server_id);
  CHECK(world.did({"create", "join", "destroy"}) == Lines{"create new/1", "create new/2"});
  CHECK(world.rerun() == "Converged");
  CHECK(world.log.find("warning") == std::string::npos);

  world.cloud.silent_for = 1h;
  CHECK(world.apply(new_pool(3), 6min) == "Waiting");
  CHECK(has_wait(world, wait_reasons::host_unreachable, "new/3"));
}

TEST_CASE("S25: a server that a killed run left switched off is taken up again") {
  CloudWorld world;
  world.once_after("create new/1", [&] {
    for (auto& [name, machine] : world.cloud.machines) machine.running = alias(name) != "new/1";
    world.killed = true;
  });
  CHECK_THROWS_AS(world.apply(new_pool(1)), Killed);
  world.killed = false;
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"create"}) == Lines{"create new/1"});
}

TEST_CASE("S25: a provider is on record before it is used, and until it has been tidied") {
  CloudWorld world;
  world.before_call = [&](const std::string& call) {
    if (call == "create new/1") CHECK(world.status().providers.contains("other"));
    if (call == "tidy prod") throw Error("a firewall is protected");
  };
  CHECK(world.apply(prod(
            {at_provider(control("cp2", 1), "other"), at_provider(compute("new", 1), "other")})) == "Failed");
  CHECK(world.cloud.aliases() == Lines{"cp2/1", "new/1"});
  CHECK(world.status().providers.contains("cloud"));

  world.before_call = nullptr;
  CHECK(world.rerun() == "Converged");
  CHECK(world.cloud.leftovers.empty());
  CHECK_FALSE(world.status().providers.contains("cloud"));
}

TEST_CASE("S25: what an earlier run left is tidied even while a lock holds the rollout") {
  CloudWorld world;
  world.api().lock("old/1");
  CHECK(world.apply(new_pool(1), 5min) == "Waiting");
  CHECK_FALSE(world.cloud.leftovers.empty());
  CHECK(world.apply(new_pool(1), 1min) == "Waiting");
  CHECK(world.cloud.leftovers.empty());
}

TEST_CASE("S8: a lock that is set while the deletion waits its turn at the provider still counts") {
  CloudWorld world;
  world.once_after("queue old/2", [&] { world.api().lock("old/2"); });
  CHECK(world.apply(new_pool(2), 5min) == "Waiting");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2", "old/2"});
}

TEST_CASE("S28: a change that waits its turn at the provider is not made once the lease is lost") {
  for (const std::string queued : {"queue new/1", "queue old/2"}) {
    CloudWorld world;
    world.once_after(queued, [&] {
      world.store.renewals_fail = true;
      world.effects.clear();
    });
    CHECK(world.apply(new_pool(1)) == "Failed");
    CHECK(world.effects == Lines{});
  }
}

TEST_CASE("S6: the disk of a locked node whose server somebody deleted is not tidied away") {
  CloudWorld world;
  world.api().lock("old/1");
  world.cloud.lose("old/1");
  world.cloud.leftovers = {"old/1"};
  CHECK(world.rerun(2min) == "Waiting");
  CHECK(world.apply(old_pool(2), 2min) == "Waiting");
  CHECK(world.cloud.leftovers.contains("old/1"));
}

TEST_CASE("S25: a provider's last traces go only once the status has no server there") {
  CloudWorld world;
  world.once_after("tidy", [&] { CHECK(world.status().nodes.empty()); });
  CHECK(world.apply(no_clusters({"prod"})) == "gone");
  CHECK_FALSE(world.after_call);
}

TEST_CASE(
    "S25: a run that finds servers after the status was lost records their provider, even if it fails") {
  CloudWorld world;
  world.store.records.clear();
  world.before_call = [](const std::string& call) {
    if (call == "connect prod") throw Unavailable("no control host answers");
  };
  CHECK(world.rerun() == "Failed");
  CHECK(world.status().providers.contains("cloud"));
}

TEST_CASE("S2: a cluster whose servers are all missing from the list is not forgotten without allowDestroy") {
  CloudWorld world;
  for (const auto& machine : world.cloud.aliases()) world.cloud.lose(machine);
  CHECK(world.apply(no_clusters()) == "Refused");
  CHECK(world.apply(no_clusters({"prod"})) == "gone");
}

TEST_CASE("S27, S28: an idle run tidies nothing, and one with work lists anew once it has the lease") {
  CloudWorld world;
  world.cloud.leftovers = {"stray"};
  world.cloud.lists_forgotten = 0;
  CHECK(world.rerun() == "Converged");
  CHECK(world.effects == Lines{});
  CHECK(world.store.leases_taken == 0);
  world.once_after("create", [&] { CHECK(world.cloud.lists_forgotten == 1); });
  CHECK(world.apply(old_pool(3)) == "Converged");
  CHECK_FALSE(world.after_call);
}

TEST_CASE("S26: beside Claudie's servers nothing is made, and nothing is tidied") {
  CloudWorld world;
  world.cloud.leftovers = {"stray"};
  world.cloud.surveyed.foreign = {{"cloud", "Claudie", {"control-abc-01"}}};
  CHECK(world.apply(new_pool(2)) == "Refused");
  CHECK(world.effects == Lines{"record Refused"});
}

}  // namespace repool::test
