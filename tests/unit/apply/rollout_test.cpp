#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {

TEST_CASE("a new cluster gets its control nodes one at a time, and its compute nodes together") {
  World world;
  CHECK(world.apply(prod({control("cp", 2), compute("web", 2)})) == "Converged");
  CHECK(world.did({"create", "initialise", "ready"}) == Lines{"create cp/1", "initialise cp/1", "ready cp/1",
                                                              "create cp/2", "create web/1", "create web/2",
                                                              "ready cp/2", "ready web/1", "ready web/2"});
  CHECK(world.status().observed_commit == "commit1");
  CHECK(world.store.leases.empty());
}

TEST_CASE("a renamed pool is created whole, then the old one goes node by node, in the documented order") {
  World world(old_pool(2));
  world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/2"}});
  CHECK(world.apply(new_pool(2)) == "Converged");
  CHECK(world.did({"create", "ready", "taint", "cordon", "evict", "destroy", "delete-node"}) ==
        Lines{"create new/1", "create new/2", "ready new/1", "ready new/2", "taint old/2", "taint old/1",
              "cordon old/2", "evict db-1", "destroy old/2", "delete-node old/2", "cordon old/1",
              "evict db-0", "destroy old/1", "delete-node old/1"});
  CHECK(std::ranges::any_of(world.shown, [](const std::string& state) {
    return state == Naming{"old/2", "draining", "1 pod", "terminating"};
  }));
}

TEST_CASE("scaling down removes the highest ordinals, and 10 comes after 9") {
  World world(old_pool(11));
  CHECK(world.apply(old_pool(9)) == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"destroy old/11", "destroy old/10"});
}

TEST_CASE("maxUnavailable nodes are drained at once, and no more") {
  World world(old_pool(5));
  world.api().add_app({.name = "web", .replicas = 10, .max_unavailable = "5"});
  std::size_t most = 0;
  world.after_call = [&](const std::string&) {
    most = std::max(most, world.did({"cordon"}).size() - world.did({"destroy"}).size());
  };
  CHECK(world.apply(new_pool(5, {.max_unavailable = 2})) == "Converged");
  CHECK(most == 2);
}

TEST_CASE("control nodes are replaced one at a time, whatever maxUnavailable says") {
  World world(prod({control("a", 3), compute("web", 1)}));
  CHECK(world.apply(prod({control("b", 3), compute("web", 1)}, {.max_unavailable = 5})) == "Converged");
  CHECK(world.did({"create", "ready", "cordon", "destroy"}) ==
        Lines{"create b/1", "ready b/1", "create b/2", "ready b/2", "create b/3", "ready b/3", "cordon a/3",
              "destroy a/3", "cordon a/2", "destroy a/2", "cordon a/1", "destroy a/1"});
}

TEST_CASE("S10: no node is drained before the new ones have been Ready for minReadySeconds") {
  World world(old_pool(1));
  Time ready;
  Time cordoned;
  world.after_call = [&](const std::string&) {
    if (world.did({"ready"}).empty()) ready = world.now();
    if (world.did({"cordon"}).empty()) cordoned = world.now();
  };
  CHECK(world.apply(new_pool(1, {.min_ready = 90s})) == "Converged");
  CHECK(cordoned - ready >= 90s);
}

TEST_CASE("S10: a new node that falters has to stay Ready all over again") {
  World world(old_pool(1));
  world.after(60s, [&] { world.api().set_readiness("new/1", Readiness::NotReady); });
  world.after(70s, [&] { world.api().set_readiness("new/1", Readiness::Ready); });
  CHECK(world.apply(new_pool(1, {.min_ready = 90s}), 155s) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::node_not_ready, "new/1").message == Naming{"Ready", "1m30s"});
}

TEST_CASE("S10: a new node counts only once the scheduler may use it") {
  World world(old_pool(1));
  world.once_after("join", [&] {
    world.api().edit_node("new/1", [](Node& node) {
      node.metadata.taints = {{"node.kubernetes.io/not-ready", "", "NoSchedule"}};
    });
  });
  CHECK(world.apply(new_pool(1), 1min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S10: if a new node never becomes Ready, nothing is drained and no later pool starts") {
  World world(prod({compute("a1", 1), compute("b1", 1)}));
  CHECK(world.apply(prod({broken(compute("a2", 2)), compute("b2", 1)}), 5min) == "Waiting");
  CHECK(world.did({"create", "taint"}) == Lines{"create a2/1", "create a2/2"});
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::node_not_ready, "a2/1").message == Naming{"not Ready", "yet"});
}

TEST_CASE("S10: a drain pauses when a new node fails under it") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 3});
  world.once_after("evict", [&] { world.api().set_readiness("new/2", Readiness::NotReady); });
  CHECK(world.apply(new_pool(2), 5min) == "Waiting");
  CHECK(disruptions(world) == Lines{"cordon old/1", "evict db-2"});
}

TEST_CASE("S11: with room on the new nodes, every pod moves once, also past a locked node") {
  World world(old_pool(4));
  world.api().add_app({.name = "web", .replicas = 12});
  world.api().lock("old/1");
  CHECK(world.apply(new_pool(2)) == "Waiting");
  world.api().unlock("old/1");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"evict"}).size() == 12);
}

TEST_CASE("S4: a pool that never worked is fixed under its own name") {
  World world(old_pool());
  CHECK(world.apply(prod({broken(compute("new", 3))}), 1min) == "Waiting");
  CHECK(world.apply(new_pool()) == "Converged");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "new/1", "new/2", "new/3"});
}

TEST_CASE("S4: after a create that fails, a revert converges and leaves the old nodes untouched") {
  World world(old_pool());
  world.before_call = [](const std::string& call) {
    if (call == "create new/3") throw Error("no such server type");
  };
  CHECK(world.apply(new_pool()) == "Failed");
  CHECK(world.status().message == "no such server type");
  CHECK(world.apply(old_pool()) == "Converged");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "old/1", "old/2", "old/3"});
  CHECK(world.did({"cordon"}) == Lines{"cordon new/2", "cordon new/1"});
}

TEST_CASE("S4: a first control node that never works is fixed without a second control plane") {
  World world;
  CHECK(world.apply(prod({broken(control("cp", 1)), compute("web", 1)}), 1min) == "Waiting");
  CHECK(world.apply(prod({control("cp", 1), compute("web", 1)})) == "Converged");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "web/1"});
  CHECK(world.did({"initialise"}).size() == 1);
}

TEST_CASE("S4: a revert in mid-rollout takes our cordons and taints off, and leaves an operator's") {
  World world(old_pool());
  world.api().add_app(
      {.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/2", "old/3"}});
  world.api().add_budget("db", "db", 0);
  world.api().edit_node("old/2", [](Node& node) {
    node.unschedulable = true;
    node.metadata.taints.push_back({"example.com/disk", "", "NoSchedule"});
  });
  const auto before = world.api().nodes();
  CHECK(world.apply(new_pool(3, forced({.max_unavailable = 2})), 5min) == "Waiting");
  CHECK(world.did({"cordon"}) == Lines{"cordon old/3"});

  CHECK(world.apply(old_pool()) == "Converged");
  CHECK(world.cloud.aliases() == Lines{"cp/1", "old/1", "old/2", "old/3"});
  for (const auto& node : before) {
    CHECK(world.api().node(node.name).metadata == node.metadata);
    CHECK(world.api().node(node.name).unschedulable == node.unschedulable);
  }
}

TEST_CASE("S4: a run that waits on a lock gives way to a newer commit before it drains") {
  World world(old_pool(1));
  world.api().lock("old/1");
  world.push(new_pool(1));
  world.after(5min + 1s, [&] {
    world.push(old_pool(1));
    world.api().unlock("old/1");
  });
  CHECK(world.run().superseded);
  CHECK(disruptions(world) == Lines{});
  CHECK(world.store.leases.empty());
}

TEST_CASE("S9: only the labels, annotations and taints that left the manifest are removed") {
  auto pool = compute("web", 1);
  pool.metadata = {
      {{"tier", "web"}, {"gone", "1"}}, {{"note", "a"}, {"gone", "1"}}, {{"gone", "", "NoSchedule"}}};
  World world(prod({pool}));
  world.api().edit_node("web/1", [](Node& node) {
    node.metadata.labels["theirs"] = "1";
    node.metadata.annotations["theirs"] = "1";
    node.metadata.taints.push_back({"gone", "", "PreferNoSchedule"});
  });
  pool.metadata = {{{"tier", "api"}}, {{"note", "b"}}, {{"fresh", "1", "NoSchedule"}}};
  CHECK(world.apply(prod({pool})) == "Converged");

  const auto& metadata = world.api().node("web/1").metadata;
  CHECK(metadata.labels.at("tier") == "api");
  CHECK(metadata.annotations.at("note") == "b");
  for (const auto* map : {&metadata.labels, &metadata.annotations}) {
    CHECK(map->contains("theirs"));
    CHECK_FALSE(map->contains("gone"));
  }
  CHECK(metadata.taints ==
        std::vector<Taint>{{"gone", "", "PreferNoSchedule"}, {"fresh", "1", "NoSchedule"}});
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S9: a label that someone sets during an update is not lost") {
  auto pool = compute("web", 1);
  World world(prod({pool}));
  world.before_call = [&](const std::string& call) {
    if (call != "update-node web/1") return;
    world.before_call = nullptr;
    world.api().edit_node("web/1", [](Node& node) { node.metadata.labels["theirs"] = "1"; });
  };
  pool.metadata.labels["tier"] = "web";
  CHECK(world.apply(prod({pool})) == "Converged");
  CHECK(world.api().node("web/1").metadata.labels.contains("theirs"));
  CHECK(world.api().node("web/1").metadata.labels.contains("tier"));
}

TEST_CASE("S2: a cluster that left the manifest stays until allowDestroy names it") {
  World world(old_pool(2));
  world.api().add_app({.name = "web", .replicas = 2});
  world.api().add_budget("web", "web", 0);
  CHECK(world.apply(no_clusters({"other"})) == "Refused");
  CHECK(world.did({"update", "destroy"}) == Lines{});
  CHECK(world.status().risks.at(0).name == "DestroyNotAllowed");

  world.cloud.pods_may_die = true;
  CHECK(world.apply(no_clusters({"prod"})) == "gone");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/2", "destroy old/1", "destroy cp/1"});
  CHECK(world.store.records.empty());
  CHECK(world.store.commits.back() == Containing{"prod: Destroyed"});
}

TEST_CASE("a commit that one cluster refuses changes no cluster") {
  auto both = old_pool(1);
  both.clusters.push_back(both.clusters[0]);
  both.clusters[1].name = "test";
  World world(both);
  both.clusters[0].pools[1].min_count = both.clusters[0].pools[1].max_count = 2;
  both.clusters[1].pools[1].machine.image = "debian-12";
  CHECK(world.apply(both) == "Refused");
  CHECK(world.did({"create", "update"}) == Lines{});
  CHECK(world.status().risks.at(0).name == "CommitRefused");
  CHECK(world.status().risks.at(0).message == Naming{"test"});
}

TEST_CASE("a cluster that fails holds up no other") {
  auto both = old_pool(1);
  both.clusters.push_back(both.clusters[0]);
  both.clusters[1].name = "test";
  World world;
  world.before_call = [](const std::string& call) {
    if (call == "list prod") throw Error("unauthorized");
  };
  CHECK(world.apply(both) == "Failed");
  CHECK(world.store.records.at("test").phase == Phase::Converged);
}

TEST_CASE("S10: a replacement that is cordoned, or locked and down, is no capacity") {
  World world(prod({compute("old", 1), compute("other", 1)}));
  world.api().lock("old/1");
  CHECK(world.apply(prod({compute("new", 1), compute("other", 1)}), 1min) == "Waiting");
  std::string reason = "NodeCordoned";
  SUBCASE("cordoned") {
    world.api().edit_node("new/1", [](Node& node) { node.unschedulable = true; });
  }
  SUBCASE("locked and down") {
    world.api().lock("new/1");
    world.api().set_readiness("new/1", Readiness::Unreachable);
    reason = "NodeNotReady";
  }
  world.api().unlock("old/1");
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(has_wait(world, reason, "new/1"));
}

TEST_CASE("a cordon in a pool that replaces nothing holds no drain, unless it leaves the pods no node") {
  World world(old_pool(3));
  world.api().edit_node("old/1", [](Node& node) { node.unschedulable = true; });
  CHECK(world.apply(old_pool(2)) == "Converged");
  CHECK(world.apply(old_pool(1), 1min) == "Waiting");
  CHECK(world.status().waits.at(0).command.starts_with("kubectl uncordon prod-old-"));
}

TEST_CASE("a pool that never becomes Ready is left for someone to look at, not made over and over") {
  World world(old_pool(1));
  CHECK(world.apply(prod({broken(compute("new", 1))}), 1h) == "Waiting");
  CHECK(world.did({"create", "destroy"}) == Lines{"create new/1"});
  CHECK(wait_of(world, wait_reasons::node_not_ready, "new/1").message == Naming{"Ready", "10m", "pool"});
}

TEST_CASE("a pool that is Ready, if not yet for minReadySeconds, is not edited in place") {
  World world(old_pool(1));
  CHECK(world.apply(new_pool(2, {.min_ready = 10min}), 1min) == "Waiting");
  CHECK(world.apply(prod({compute("new", 2, "debian-12")}, {.min_ready = 10min})) == "Refused");
}

TEST_CASE("S4: a cordon that an operator sets after lifting ours outlasts a revert") {
  World world(old_pool(1));
  world.once_after("read-pods old/1", [&] { world.api().lock("old/1"); });
  world.apply(new_pool(1), 1min);
  for (const bool cordon : {false, true}) {
    world.api().edit_node("old/1", [&](Node& node) { node.unschedulable = cordon; });
    world.rerun(1s);
  }
  world.apply(prod({compute("old", 2)}));
  CHECK(world.api().node("old/1").unschedulable);
}

TEST_CASE("a new template revision replaces one pool at a time, and each pod moves once") {
  World world(prod({compute("a", 2), compute("b", 2)}));
  world.api().add_app({.name = "web", .replicas = 8});
  auto revised = prod({compute("a", 2), compute("b", 2)});
  for (auto& pool : revised.clusters[0].pools) pool.template_revision = "v2";
  CHECK(world.apply(revised) == "Converged");
  CHECK(world.did({"create", "destroy"}) == Lines{"create cp/1", "destroy cp/1", "create a/1", "create a/2",
                                                  "destroy a/2", "destroy a/1", "create b/1", "create b/2",
                                                  "destroy b/2", "destroy b/1"});
  CHECK(world.did({"evict"}).size() == 8);
}

TEST_CASE("S7: a locked node of one pool does not hold back the next pool's template revision") {
  World world(prod({compute("a", 1), compute("b", 1)}));
  world.api().lock("a/1");
  CHECK(world.apply(revision("v2", 1)) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy b/1"});
}

TEST_CASE("the hosts of a renamed static pool leave and join again one at a time") {
  World world(prod({hosts("old", {"192.0.2.1", "192.0.2.2"})}));
  CHECK(world.apply(prod({hosts("new", {"192.0.2.1", "192.0.2.2"})})) == "Converged");
  CHECK(world.did({"cordon", "destroy", "ready"}) == Lines{"cordon old/2", "destroy old/2", "ready new/2",
                                                           "cordon old/1", "destroy old/1", "ready new/1"});
}

TEST_CASE("a dead node of a later pool does not hold the drain that waits for its pods") {
  World world(revision("", 2));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"a/2", "b/1"}});
  world.api().add_budget("db", "db", 1);
  world.api().set_readiness("b/1", Readiness::Unreachable);
  CHECK(world.apply(revision("v2", 2)) == "Converged");
}

TEST_CASE(
    "a drain that is under way keeps its place of maxUnavailable when an earlier pool's lock is lifted") {
  World world(revision("", 1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .stop_time = 25s, .first_nodes = {"b/1"}});
  const auto locked = world.api().node("a/1").name;
  world.api().lock(locked);
  world.once_after("evict", [&] { world.api().unlock(locked); });
  CHECK(world.apply(revision("v2", 1)) == "Converged");
  CHECK(world.did({"cordon", "destroy"}) == Lines{"cordon b/1", "destroy b/1", "cordon a/1", "destroy a/1"});
}

}  // namespace repool::test
