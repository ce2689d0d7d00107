#include "apply/drain/manual_drain.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Policy with_db_gate(Policy policy = {}) {
  policy.gates.push_back(gate_on("db"));
  return policy;
}

void add_database(World& world, const Lines& nodes = {"old/1", "old/2"}) {
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = static_cast<int>(nodes.size()),
                       .first_nodes = nodes});
}

Lines gate_steps(const World& world) {
  return world.did({"start", "until", "evict", "finish", "settled", "destroy", "upgrade"});
}

// Makes db-0 the primary, for which alone there are a budget and a gate.
Policy guard_primary(World& world) {
  world.api().pods.at("db-0").labels["role"] = "primary";
  const Selector primary{{.key = "role", .values = {"primary"}}};
  world.api().fixed_budgets.push_back(
      {.ns = "default", .name = "primary", .selector = primary, .min_available = "1", .expected_pods = 1});
  auto policy = with_db_gate();
  policy.gates[0].selector = primary;
  return policy;
}

// A rollout that db-0's `until` holds, on old/1.
void hold_at_until(World& world, const Policy& policy = with_db_gate()) {
  add_database(world, {"old/1"});
  world.api().gated.refuse("until", "the standby is behind");
  REQUIRE(world.apply(new_pool(2, policy), 5min) == "Waiting");
  REQUIRE(gate_steps(world).back() == "start db-0");
  world.effects.clear();
}

}  // namespace

TEST_CASE("S15: a broken pod that changes whenever its gate is asked is still evicted") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  world.api().set_ready("db-0", false);
  world.after_call = [&](const std::string& call) {
    if (call.starts_with("until")) world.api().pods.at("db-0").unready_version += "1";
  };
  CHECK(world.apply(new_pool(1, with_db_gate()), 5min) == "Converged");
  CHECK(world.did({"until", "evict"}) == Lines{"until db-0", "evict db-0"});
}

TEST_CASE("a gate takes one pod at a time through start, until, the eviction, finish and settled") {
  World world(old_pool(2));
  add_database(world);
  world.api().add_budget("lax", "db", 2);
  world.api().gated.answers["finish"] = world.api().gated.answers["settled"] = [&](const Pod& pod) {
    CHECK(alias(pod.node).starts_with("new/"));
    return GateAnswer{GateAnswer::Verdict::Yes};
  };
  CHECK(world.apply(new_pool(2, with_db_gate({.max_unavailable = 2}))) == "Converged");
  CHECK(world.did({"start", "until", "evict", "finish", "settled"}) ==
        Lines{"start db-1", "until db-1", "evict db-1", "finish db-1", "settled db-1", "start db-0",
              "until db-0", "evict db-0", "finish db-0", "settled db-0"});
  CHECK(when(world, "settled db-1") < when(world, "destroy old/2"));
  CHECK(world.api().gated.gate_states.empty());
  CHECK(world.status().gates.empty());
}

TEST_CASE("a no and an error both hold the pod, past the drain's timeout and whatever the policy says") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  world.api().add_app({.name = "web"});
  const auto policy =
      with_db_gate({.force = true, .drain = {.timeout = 1min, .on_timeout = OnDrainTimeout::DeleteNode}});
  std::string answer;
  SUBCASE("no") {
    world.api().gated.refuse("until", "3 MB behind");
    answer = "no: 3 MB behind";
  }
  SUBCASE("error") {
    world.api().gated.refuse("until", "no such container", GateAnswer::Verdict::Error);
    answer = "error: no such container";
  }
  CHECK(world.apply(new_pool(1, policy), 10min) == "Waiting");
  CHECK(world.did({"destroy"}).empty());
  CHECK(world.did({"evict"}).size() == 1);
  CHECK(world.api().pods.at("db-0").node == world.api().node("old/1").name);
  CHECK(wait_of(world, wait_reasons::drain_timed_out, "old/1").message ==
        Naming{"1m", "default/db-0", "gate db", "until", answer});
  CHECK(world.status().gates == std::vector<GateRecord>{{"db", "default/db-0", world.api().node("old/1").name,
                                                         GateStage::Until, answer}});

  world.api().gated.allow("until");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"start"}) == Lines{"start db-0"});
}

TEST_CASE("a start that fails is repeated at the gate's interval, and until is not asked meanwhile") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  std::vector<Time> asked;
  world.api().gated.answers["start"] = [&](const Pod&) {
    asked.push_back(world.now());
    return GateAnswer{asked.size() < 3 ? GateAnswer::Verdict::Error : GateAnswer::Verdict::Yes};
  };
  CHECK(world.apply(new_pool(1, with_db_gate())) == "Converged");
  REQUIRE(asked.size() == 3);
  CHECK(asked[2] - asked[0] == 10s);
  CHECK(when(world, "start db-0") < when(world, "until db-0"));
}

TEST_CASE("until a workload has settled, its next pod stays and the emptied machine is kept") {
  World world(old_pool(2));
  add_database(world);
  world.api().gated.refuse("settled", "still copying");
  CHECK(world.apply(new_pool(2, with_db_gate({.max_unavailable = 2})), 40min) == "Waiting");
  CHECK(gate_steps(world) == Lines{"start db-1", "until db-1", "evict db-1", "finish db-1"});
  CHECK(wait_of(world, wait_reasons::gate, "old/2").message ==
        Naming{"gate db", "default/db-1", "settled", "no: still copying"});
  CHECK(wait_of(world, wait_reasons::drain_timed_out, "old/1").message ==
        Naming{"default/db-0", "gate db", "default/db-1"});

  SUBCASE("though its Node is deleted") { world.api().remove_node("old/2"); }
  SUBCASE("though the gate is renamed") {
    auto renamed = with_db_gate({.max_unavailable = 2});
    renamed.gates[0].name = "postgres";
    world.push(new_pool(2, renamed));
  }
  CHECK(world.rerun() == "Waiting");
  CHECK(world.did({"start", "evict", "destroy"}) == Lines{"start db-1", "evict db-1"});
  world.api().gated.allow("settled");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("force gives up an unsettled machine only for a replacement that is tied to its data") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet"}).fits_nowhere = true;
  CHECK(world.apply(new_pool(1, forced(with_db_gate())), 5min) == "Waiting");
  CHECK(world.did({"evict", "destroy"}) == Lines{"evict db-0"});
  world.api().pods.at("db-0").claims = {"data"};
  world.api().volumes["old/1"] = {{"pv-1", "default/data", false, true}};
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{"destroy old/1"});
}

TEST_CASE("finish does not wait for the replacement to be Ready, and settled does") {
  World world(old_pool(1));
  auto& app = world.api().add_app({.name = "db", .kind = "StatefulSet"});
  app.broken_pods = {"db-0"};
  CHECK(world.apply(new_pool(1, with_db_gate()), 5min) == "Waiting");
  CHECK(gate_steps(world) == Lines{"start db-0", "until db-0", "evict db-0", "finish db-0"});
  CHECK(wait_of(world, wait_reasons::gate, "old/1").message == Naming{"default/db-0", "Ready"});
}

TEST_CASE("a Deployment's replacement is the pod that is new, and not one of its peers") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .replicas = 2, .first_nodes = {"old/1", "cp/1"}});
  world.once_after("start db", [&] { world.api().add_pod("db-latecomer", "cp/1", "Job"); });
  auto policy = with_db_gate();
  policy.gates[0].selector[0].values.emplace_back("db-latecomer");
  const auto before = world.api().pods;
  CHECK(world.apply(new_pool(1, policy)) == "Converged");
  CHECK(world.did({"finish"}) != Lines{"finish db-latecomer"});
  const auto finished = world.did({"finish"});
  REQUIRE(finished.size() == 1);
  const auto name = finished[0].substr(std::string("finish ").size());
  CHECK(world.api().pods.contains(name));
  CHECK_FALSE(before.contains(name));
}

TEST_CASE("S4: a revert runs finish on the pod that start was run on") {
  World world(old_pool(1));
  hold_at_until(world);
  Policy reverted;
  SUBCASE("with the gate still in the policy") { reverted = with_db_gate(); }
  SUBCASE("with the gate reverted too") {}
  world.api().gated.refuse("finish", "busy");
  CHECK(world.apply(old_pool(1, reverted), 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::gate, "old/1").message == Naming{"finish", "no: busy"});
  for (const auto& wait : world.status().waits) CHECK(wait.command.empty());
  world.api().gated.allow("finish");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"start", "evict", "finish", "settled"}) == Lines{"finish db-0"});
  CHECK(world.api().gated.gate_states.empty());
}

TEST_CASE("S30: a finish that is only in the cluster's record calls no URL") {
  World world(old_pool(1));
  auto policy = with_db_gate();
  policy.gates[0].finish = GateCall{HttpCall{.url = "https://broker.example/stop"}};
  hold_at_until(world, policy);
  CHECK(world.apply(old_pool(1), 5min) == "Waiting");
  CHECK(world.did({"other"}).empty());
  const auto wait = wait_of(world, wait_reasons::gate, "old/1");
  CHECK(wait.message == Naming{"policy", "URL"});
  CHECK(wait.command == Naming{"delete configmap repool-gate-db"});
  CHECK(world.apply(old_pool(1, policy)) == "Converged");
  CHECK(world.did({"other"}) == Lines{"other db-0"});
}

TEST_CASE("S7: a lock undoes the start on its node's pod, and frees the gate for the others") {
  World world(old_pool(2));
  add_database(world, {"old/2", "old/1"});
  world.api().gated.refuse("until", "behind");
  CHECK(world.apply(new_pool(2, with_db_gate()), 5min) == "Waiting");
  world.api().lock("old/2");
  world.api().gated.allow("until");
  CHECK(world.rerun() == "Waiting");
  CHECK(gate_steps(world) == Lines{"start db-0", "finish db-0", "start db-1", "until db-1", "evict db-1",
                                   "finish db-1", "settled db-1", "destroy old/1"});
  world.effects.clear();
  world.api().unlock("old/2");
  CHECK(world.rerun() == "Converged");
  CHECK(gate_steps(world).front() == "start db-0");
}

TEST_CASE("S8: a lock that is set while a gate answers stops the eviction") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  world.once_after("until db-0", [&] { world.api().lock("old/1"); });
  CHECK(world.apply(new_pool(1, with_db_gate()), 5min) == "Waiting");
  CHECK(world.did({"evict"}).empty());
}

TEST_CASE("S15: a replica that fails while a gate answers stops the eviction") {
  World world(old_pool(1));
  add_database(world, {"old/1", "cp/1"});
  world.once_after("until db-0", [&] { world.api().set_ready("db-1", false); });
  CHECK(world.apply(new_pool(1, with_db_gate()), 5min) == "Waiting");
  CHECK(world.did({"evict"}).empty());
}

TEST_CASE("no start is run while the pod's budget is spent") {
  World world(old_pool(1));
  add_database(world, {"old/1", "cp/1"});
  world.api().add_budget("keep-db", "db", 1);
  world.api().set_ready("db-1", false);
  CHECK(world.apply(new_pool(1, with_db_gate()), 5min) == "Waiting");
  CHECK(gate_steps(world).empty());
  world.api().set_ready("db-1", true);
  CHECK(world.rerun() == "Converged");
}

TEST_CASE(
    "a start is run for a budget that guards only the primary, and the pod stays gated without its label") {
  World world(old_pool(1));
  add_database(world, {"old/1", "cp/1"});
  const auto policy = guard_primary(world);
  world.once_after("start db-0", [&] {
    std::swap(world.api().pods.at("db-0").labels, world.api().pods.at("db-1").labels);
  });
  CHECK(world.apply(new_pool(1, policy)) == "Converged");
  CHECK(gate_steps(world) ==
        Lines{"start db-0", "until db-0", "evict db-0", "finish db-0", "settled db-0", "destroy old/1"});
}

TEST_CASE("S15: the primary is not switched over while its standby is being moved") {
  World world(old_pool(1));
  add_database(world, {"old/1", "old/1"});
  world.api().gated.answers["start"] = [&](const Pod&) {
    CHECK(world.api().available("db") == 2);
    return GateAnswer{GateAnswer::Verdict::Yes};
  };
  world.apply(new_pool(1, guard_primary(world)), 5min);
  CHECK(gate_steps(world) == Lines{"evict db-1", "start db-0"});
}

TEST_CASE("S28: a pod is not evicted once another run has withdrawn it from its gate") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  world.once_after("until db-0", [&] {
    auto withdrawn = world.api().gated.gate_states.at("db");
    withdrawn.stage = GateStage::Finish;
    world.api().gated.write_gate_state(withdrawn);
  });
  CHECK(world.apply(new_pool(1, with_db_gate())) == "Converged");
  CHECK(world.did({"start", "finish", "evict"}) ==
        Lines{"start db-0", "finish db-0", "start db-0", "evict db-0", "finish db-0"});
}

TEST_CASE(
    "a reboot that waits at a gate does not get past it, and undoes its start when it is held or called "
    "off") {
  World world(old_pool(3, with_db_gate()));
  add_database(world, {"old/3"});
  const auto cordon = [&](const char* node) {
    world.api().edit_node(node, [](Node& stored) { stored.unschedulable = true; });
  };
  cordon("old/3");
  world.api().gated.refuse("until", "behind");
  CHECK(world.apply(old_pool(3, with_db_gate({.reboot_token = "x"})), 5min) == "Waiting");
  Lines expected{"reboot cp/1", "start db-0", "finish db-0"};
  SUBCASE("the other nodes are cordoned") {
    cordon("old/1");
    cordon("old/2");
    expected.pop_back();
  }
  SUBCASE("another node is down") { world.api().set_readiness("old/1", Readiness::NotReady); }
  SUBCASE("called off") { world.push(old_pool(3, with_db_gate())); }
  world.rerun(5min);
  CHECK(world.did({"reboot", "start", "finish", "evict"}) == expected);
}

TEST_CASE("a pod under two gates needs both") {
  World world(old_pool(1));
  add_database(world, {"old/1"});
  auto policy = with_db_gate();
  policy.gates.push_back(
      {.name = "disks", .selector = policy.gates[0].selector, .until = {ExecCall{.command = {"healthy"}}}});
  world.api().gated.refuse("healthy", "degraded");
  CHECK(world.apply(new_pool(1, policy), 5min) == "Waiting");
  CHECK(world.did({"evict"}).empty());
  world.api().gated.allow("healthy");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("the pods of a machine that is powered off pass no gate") {
  World world(old_pool(2, with_db_gate()));
  add_database(world, {"old/1"});
  world.api().gated.refuse("start", "no route to host", GateAnswer::Verdict::Error);
  world.api().set_readiness("old/1", Readiness::Unreachable);
  world.pass(10min);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"power-off"}) == Lines{"power-off old/1"});
}

TEST_CASE("in place, a pod that can only come back on its node settles before the next node is cordoned") {
  const auto policy = with_db_gate({.upgrade_in_place = true});
  World world(at(older, {compute("old", 2)}, policy));
  world.api().add_app({.name = "db",
                       .kind = "StatefulSet",
                       .replicas = 2,
                       .first_nodes = {"old/1", "old/2"},
                       .local_data = true});
  world.api().gated.refuse("settled", "catching up");
  CHECK(world.apply(at(newer, {compute("old", 2)}, policy)) == "Waiting");
  CHECK(world.did({"cordon"}) == Lines{"cordon cp/1", "cordon old/2"});
  CHECK(when(world, "uncordon old/2") < when(world, "finish db-1"));
  world.api().gated.allow("settled");
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S27: an answer that is new each time makes a status commit only once a minute") {
  World world(old_pool(1));
  hold_at_until(world);
  int lag = 0;
  world.api().gated.answers["until"] = [&](const Pod&) {
    return GateAnswer{GateAnswer::Verdict::No, std::to_string(++lag)};
  };
  world.store.commits.clear();
  CHECK(world.rerun(10min) == "Waiting");
  CHECK(world.store.commits.size() <= 11);
  CHECK(world.status().gates.at(0).answer == "no: " + std::to_string(lag));

  world.api().gated.refuse("until", "behind");
  world.rerun(1min);
  world.store.commits.clear();
  world.rerun(1min);
  CHECK(world.store.commits.empty());
}

TEST_CASE("a manual drain warns of a gate that matches no pod") {
  World world(old_pool(2));
  add_database(world, {"old/1"});
  apply::drain_nodes(world.api(), world, world, {world.api().node("old/1").name}, {},
                     {gate_on("db"), gate_on("dbb")});
  CHECK(split(world.log, '\n').at(0) == Naming{"warning", "gate dbb", "no pod"});
}

TEST_CASE("a manual drain takes the gates, and a reconcile leaves its passage alone") {
  World world(old_pool(2, with_db_gate()));
  add_database(world, {"old/1"});
  const auto gates = with_db_gate().gates;
  const auto drain = [&](const Lines& names) {
    return apply::drain_nodes(world.api(), world, world, names, {.timeout = 2min}, gates);
  };
  const auto node = world.api().node("old/1").name;
  world.api().gated.refuse("until", "behind");
  const auto held = drain({node});
  CHECK(held.waits.at(0).message == Naming{"default/db-0", "gate db", "until", "no: behind"});
  CHECK(held.gates.at(0).answer == "no: behind");
  CHECK(world.rerun() == "Converged");
  CHECK(gate_steps(world) == Lines{"start db-0"});

  SUBCASE("and goes on") {
    world.api().gated.allow("until");
    CHECK(drain({node}).drained == Lines{node});
    CHECK(gate_steps(world) ==
          Lines{"start db-0", "until db-0", "evict db-0", "finish db-0", "settled db-0"});
  }
  SUBCASE("or, once the node is uncordoned, is undone by a drain of no node") {
    world.api().edit_node("old/1", [](Node& stored) { stored.unschedulable = false; });
    CHECK(drain({}).waits.empty());
    CHECK(gate_steps(world) == Lines{"start db-0", "finish db-0"});
  }
  CHECK(world.api().gated.gate_states.empty());
}

}  // namespace repool::test
