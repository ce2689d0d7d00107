#include <algorithm>

#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired racked(const Version& version, int control_nodes = 1, const Policy& policy = {}) {
  return at(version, {control("cp", control_nodes), hosts("rack", {"h1", "h2", "h3"})}, policy);
}

FakeApp local_database(const Lines& nodes) {
  return {.name = "db",
          .kind = "StatefulSet",
          .replicas = 3,
          .start_time = 1min,
          .first_nodes = nodes,
          .local_data = true};
}

}  // namespace

TEST_CASE("S24: each node is drained, upgraded and uncordoned before the next, control nodes first") {
  World world(at(older, {control("cp", 3), hosts("rack", {"h1", "h2"})}));
  CHECK(world.apply(at(newer, {control("cp", 3), hosts("rack", {"h1", "h2"})}, {.max_unavailable = 5})) ==
        "Converged");
  Lines expected;
  for (const std::string node : {"cp/3", "cp/2", "cp/1", "rack/2", "rack/1"}) {
    expected.push_back("cordon " + node);
    if (node.starts_with("cp")) expected.push_back("back-up " + node);
    expected.insert(expected.end(), {"upgrade " + node, "uncordon " + node});
  }
  CHECK(world.did({"cordon", "back-up", "upgrade", "uncordon", "create", "destroy"}) == expected);
  CHECK(world.status().version == newer);
  for (const auto& node : world.api().nodes())
    CHECK_FALSE(node.metadata.annotations.contains(keys::maintenance));
}

TEST_CASE("a node stays cordoned until it has been Ready at the new version for minReadySeconds") {
  World world(racked(older));
  world.once_after("upgrade", [&] { world.after(5min, [&] { world.effects.emplace_back("settled"); }); });
  CHECK(world.apply(racked(newer, 1, {.min_ready = 5min})) == "Converged");
  CHECK(when(world, "settled") < when(world, "uncordon cp/1"));
}

TEST_CASE(
    "a pod that can only return to its node does not wait for minReadySeconds, but the next node does") {
  World world(racked(older));
  std::string node;
  std::string next;
  SUBCASE("the first node") { node = "rack/3", next = "cordon rack/2"; }
  SUBCASE("the last node") { node = "rack/1"; }
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {node}, .local_data = true});
  world.once_after("upgrade " + node, [&] {
    world.after(1min, [&] { world.effects.emplace_back("a minute"); });
    world.after(5min, [&] { world.effects.emplace_back("settled"); });
  });
  world.before_call = [&](const std::string&) {
    if (std::ranges::count(world.effects, "uncordon " + node) > 0)
      REQUIRE(parse_version(world.api().node(node).kubelet_version) == newer);
  };
  CHECK(world.apply(racked(newer, 1, {.min_ready = 5min})) == "Converged");
  CHECK(when(world, "uncordon " + node) < when(world, "a minute"));
  // The run does not end sooner either.
  const auto settled = when(world, "settled");
  if (!next.empty()) CHECK(settled < when(world, next));
}

TEST_CASE("a pod that fitted nowhere before a node's drain does not shorten its minReadySeconds") {
  World world(racked(older));
  world.api().add_app({.name = "huge", .fits_nowhere = true});
  world.once_after("upgrade rack/3",
                   [&] { world.after(5min, [&] { world.effects.emplace_back("settled"); }); });
  CHECK(world.apply(racked(newer, 1, {.min_ready = 5min})) == "Converged");
  CHECK(when(world, "settled") < when(world, "uncordon rack/3"));
}

TEST_CASE("S24: a bump with a new control pool joins at the old version, and upgrades only the survivors") {
  World world(at(older, {control("a", 1), compute("web", 1)}));
  CHECK(world.apply(at(newer, {control("b", 1), compute("web", 1)})) == "Converged");
  CHECK(world.did({"join", "destroy", "upgrade"}) ==
        Lines{"join b/1", "destroy a/1", "upgrade b/1", "join web/1", "destroy web/1"});
}

TEST_CASE("S6, S24: a locked control node holds back the workers, and the status says so") {
  World world(racked(older, 3));
  world.api().lock("cp/3");
  CHECK(world.apply(racked(newer, 3)) == "Waiting");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/2", "upgrade cp/1"});
  CHECK(wait_of(world, wait_reasons::upgrade_held).message ==
        Naming{world.api().node("cp/3").name, "3 other nodes"});
  CHECK(world.log == Containing{"waiting for operator to remove label"});
  world.api().unlock("cp/3");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S19: a control node that is locked as it restarts holds the next until its kubelet reports") {
  World world(racked(older, 3));
  world.once_after("upgrade cp/3", [&] { world.api().lock("cp/3"); });
  world.before_call = [&](const std::string& call) {
    if (call == "upgrade cp/2") CHECK(parse_version(world.api().node("cp/3").kubelet_version) == newer);
    // So it is never stamped as worked on.
    if (call == "read-node cp/3" && is_locked(world.api().node("cp/3"))) throw Unavailable("it times out");
  };
  world.apply(racked(newer, 3), 5min);
  CHECK(when(world, "upgrade cp/3") < when(world, "upgrade cp/2"));
}

TEST_CASE("S7: a locked control node whose upgrade has broken off does not hold the other control nodes") {
  World world(racked(older, 3));
  world.before_call = [](const std::string& call) {
    if (call == "upgrade cp/3") throw Error("the kubelet's package cannot be installed");
  };
  REQUIRE(world.apply(racked(newer, 3)) == "Failed");
  world.cloud.host("cp/3").upgrading = true;
  world.cloud.host("cp/3").api_server = newer;
  world.api().lock("cp/3");
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/2", "upgrade cp/1"});
}

TEST_CASE("S7, S8: a compute node that is locked, even at the last moment, holds up only itself") {
  World world(racked(older));
  SUBCASE("before") { world.api().lock("rack/3"); }
  SUBCASE("once it is empty") {
    world.once_after("read-attached rack/3", [&] { world.api().lock("rack/3"); });
  }
  CHECK(world.apply(racked(newer)) == "Waiting");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1", "upgrade rack/2", "upgrade rack/1"});
}

TEST_CASE("S19: no control node is upgraded while another member is unhealthy") {
  World world(racked(older, 3));
  const auto fail = [&] { world.cloud.etcd().set_healthy("cp/1", false); };
  SUBCASE("from the start") { fail(); }
  SUBCASE("since the snapshot") { world.once_after("back-up", fail); }
  CHECK(world.apply(racked(newer, 3), 2min) == "Waiting");
  CHECK(world.did({"upgrade"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::control_plane, "cp/3").message ==
        Naming{"etcd", "unhealthy", world.api().node("cp/1").name});
}

TEST_CASE("S15: a one-node cluster is upgraded under its pods, with warnings") {
  World world(at(older, {}));
  world.api().add_app({.name = "web", .replicas = 2});
  world.api().add_budget("web", "web", 0);
  Lines risks;
  for (const auto& risk : world.plan(at(newer, {})).risks) risks.push_back(risk.name);
  CHECK(risks == Lines{"ApiDowntime", "DrainSkipped"});
  CHECK(world.apply(at(newer, {})) == "Converged");
  CHECK(world.did({"evict", "upgrade"}) == Lines{"upgrade cp/1"});
  CHECK(times_logged(world, {world.api().node("cp/1").name, "not drained"}) > 0);
}

TEST_CASE("S15: a replica with local data is back and Ready before the next one goes, in a later run too") {
  World world(racked(older));
  world.api().add_app(local_database({"rack/1", "rack/2", "rack/3"}));
  world.api().volumes["rack/3"] = {{.name = "pv", .claim = "default/data", .local = true}};
  world.push(racked(newer));
  for (int run = 0; run < 20 && world.rerun(25s) != "Converged";) ++run;
  CHECK(world.status().phase == Phase::Converged);
  CHECK(world.did({"evict"}) == Lines{"evict db-2", "evict db-1", "evict db-0"});
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE("S15: two replicas that can only run on one node do not hang its upgrade, but do hold its reboot") {
  World world(racked(older));
  world.api().add_app(local_database({"rack/1", "rack/3", "rack/3"}));
  SUBCASE("upgrade") {
    CHECK(world.apply(racked(newer)) == "Converged");
    CHECK(times_logged(world, {world.api().node("rack/3").name, "keeps", "default/db-1"}) > 0);
  }
  SUBCASE("reboot") {
    CHECK(world.apply(racked(older, 1, {.reboot_token = "x"}), 5min) == "Waiting");
    CHECK(world.did({"reboot"}) == Lines{"reboot cp/1"});
  }
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE("S14: a budget holds an upgrade past the timeout, whatever onTimeout says") {
  World world(racked(older));
  world.api().add_app({.name = "web", .first_nodes = {"rack/3"}});
  world.api().add_budget("web", "web", 0);
  const Policy hasty{.drain = {.timeout = 1min, .on_timeout = OnDrainTimeout::DeleteNode}};
  CHECK(world.apply(racked(newer, 1, forced(hasty)), 5min) == "Waiting");
  CHECK(world.did({"upgrade", "destroy"}) == Lines{"upgrade cp/1"});
  CHECK(has_wait(world, wait_reasons::drain_timed_out, "rack/3"));
}

TEST_CASE("S4: calling off a reboot lifts our cordon, and an operator's outlasts one") {
  World world(racked(older));
  world.api().edit_node("cp/1", [](Node& node) { node.unschedulable = true; });
  world.api().add_pod("scratch", "rack/3");
  CHECK(world.apply(racked(older, 1, forced({.reboot_token = "x"})), 5min) == "Waiting");
  CHECK(world.apply(racked(older)) == "Converged");
  CHECK(world.did({"reboot", "cordon", "uncordon"}) ==
        Lines{"reboot cp/1", "cordon rack/3", "uncordon rack/3"});
}

TEST_CASE("a new rebootToken reboots each node once, and waits for its new kubelet; new nodes need none") {
  World world(old_pool(2));
  CHECK(world.apply(old_pool(3, {.reboot_token = "kernel"})) == "Converged");
  CHECK(world.did({"reboot", "ready", "uncordon"}) ==
        Lines{"ready old/3", "reboot cp/1", "ready cp/1", "uncordon cp/1", "reboot old/2", "ready old/2",
              "uncordon old/2", "reboot old/1", "ready old/1", "uncordon old/1"});
  world.store.records.clear();
  CHECK(world.plan(old_pool(3, {.reboot_token = "kernel"})).steps.empty());
}

TEST_CASE("a locked control node does not hold back the reboots of the others") {
  World world(old_pool(2));
  world.api().lock("cp/1");
  CHECK(world.apply(old_pool(2, {.reboot_token = "kernel"})) == "Waiting");
  CHECK(world.did({"reboot"}) == Lines{"reboot old/2", "reboot old/1"});
}

TEST_CASE("certificates are renewed within 60 days of their expiry, and no sooner") {
  World world(racked(older, 3));
  world.pass(24h * 304);
  CHECK(world.rerun() == "Converged");
  CHECK(world.effects == Lines{});
  world.pass(24h * 2);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"renew"}) == Lines{"renew cp/3", "renew cp/2", "renew cp/1"});
}

TEST_CASE("changed settings roll over the nodes that they concern") {
  World world(old_pool(1));
  auto desired = old_pool(1);
  desired.clusters[0].settings.cert_sans = {"api.example.com"};
  CHECK(world.apply(desired) == "Converged");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1"});
  desired.clusters[0].settings.patches["KubeletConfiguration"] = R"({"maxPods":200})";
  CHECK(world.apply(desired) == "Converged");
  CHECK(world.did({"upgrade", "destroy"}) == Lines{"upgrade cp/1", "upgrade cp/1", "upgrade old/1"});
}

TEST_CASE("S25: a run that finds the only API server down for an earlier run's upgrade waits for it") {
  World world(racked(older));
  world.before_call = [&](const std::string& call) { world.killed = call == "upgrade cp/1"; };
  CHECK_THROWS_AS(world.apply(racked(newer)), Killed);
  world.killed = false;
  world.before_call = nullptr;
  auto& host = world.cloud.host("cp/1");
  host.busy = host.upgrading = true;
  world.cloud.etcd().set_healthy("cp/1", false);
  world.after(3min, [&] {
    host.busy = false;
    world.cloud.etcd().set_healthy("cp/1", true);
  });
  CHECK(world.rerun() == "Converged");
  CHECK(times_logged(world, {"API", "task", world.api().node("cp/1").name}) > 0);
}

TEST_CASE("S24: an API server that is upgraded already forbids going back, though its kubelet is not") {
  World world(racked(older));
  world.cloud.host("cp/1").api_server = newer;
  CHECK(world.rerun() == "Refused");
  CHECK(world.status().risks.at(0).name == "VersionDowngrade");
}

TEST_CASE(
    "S24: a worker that is in the middle of one upgrade does not overtake the control plane in the next") {
  World world(racked(older));
  world.api().add_pod("scratch", "rack/3");
  CHECK(world.apply(racked(newer, 1, forced()), 5min) == "Waiting");
  world.api().remove_pod("scratch");
  CHECK(world.apply(racked({1, 35, 0})) == "Converged");
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/1", "upgrade rack/3", "upgrade cp/1", "upgrade rack/3",
                                        "upgrade rack/2", "upgrade rack/1"});
}

TEST_CASE("S25: a node that was upgraded in place is gone before its repair, which has a new name, begins") {
  const std::vector pools{hosts("cp", {"h1", "h2", "h3"}, Role::Control), compute("web", 2)};
  World world(at(older, pools));
  world.apply(at(newer, pools, {.upgrade_in_place = true}));
  SUBCASE("static") {
    world.cloud.etcd().forget("cp/3");
    CHECK(world.rerun() == "Converged");
    CHECK(world.did({"destroy", "create"}) == Lines{"destroy cp/3", "create cp/3"});
  }
  SUBCASE("dynamic, and locked") {
    world.cloud.cut_power("web/2");
    world.api().lock("web/2");
    CHECK(world.rerun(15min) == "Waiting");
    CHECK(world.did({"destroy", "create"}) == Lines{});
  }
}

TEST_CASE("S7: a node that was locked in mid-drain and the one that waits for its replica both end") {
  World world(racked(older));
  world.api().add_app(local_database({"rack/1", "rack/2", "rack/3"}));
  world.once_after("evict db-2", [&] { world.api().lock("rack/3"); });
  CHECK(world.apply(racked(newer), 5min) == "Waiting");
  world.api().unlock("rack/3");
  CHECK(world.rerun() == "Converged");
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE("certificates are renewed whatever holds the compute nodes, and a locked node's are warned of") {
  World world(racked(older, 3));
  world.api().lock("cp/2");
  world.api().add_pod("scratch", "rack/3");
  SUBCASE("a dead host") { world.cloud.cut_power("rack/1"); }
  SUBCASE("a drain that is stuck") {
    world.apply(at(older, {control("cp", 3), hosts("rack", {"h1", "h2"})}, forced()), 1min);
  }
  world.pass(24h * 360);
  CHECK(world.rerun(2min) == "Waiting");
  CHECK(world.did({"renew"}) == Lines{"renew cp/3", "renew cp/1"});
  CHECK(world.status().risks.at(0).name == "CertificatesExpiring");
}

TEST_CASE("S7: a locked control node holds back no compute node for a change of settings alone") {
  World world(old_pool(1));
  world.api().lock("cp/1");
  auto desired = old_pool(2);
  desired.clusters[0].settings.cert_sans = {"api.example.com"};
  CHECK(world.apply(desired, 5min) == "Waiting");
  CHECK(world.did({"join"}) == Lines{"join old/2"});
}

TEST_CASE("S24: no worker overtakes a control node that the lost status has left without a machine") {
  const auto led_by = [](const std::string& pool, const Version& version) {
    return at(version, {hosts(pool, {pool + "1"}, Role::Control), hosts("rack", {"h1", "h2"})});
  };
  World world(led_by("a", older));
  world.api().lock("a/1");
  world.apply(led_by("b", older), 2min);
  world.store.records.clear();
  CHECK(world.apply(led_by("b", newer), 5min) == "Waiting");
  CHECK(std::ranges::count(world.effects, "cordon rack/2") == 0);
}

TEST_CASE(
    "the last open node is not cordoned while another is locked in mid-drain, or neither drain would end") {
  World world(old_pool(2));
  world.api().add_app({.name = "web", .replicas = 4});
  world.api().add_budget("web", "web", 1);
  world.once_after("evict", [&] { world.api().lock("old/2"); });
  CHECK(world.apply(old_pool(2, {.reboot_token = "patched"}), 5min) == "Waiting");
  CHECK(world.did({"cordon"}) == Lines{"cordon cp/1", "cordon old/2"});
  world.api().unlock("old/2");
  CHECK(world.rerun() == "Converged");
}

}  // namespace repool::test
