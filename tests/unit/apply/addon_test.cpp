#include "diff/diff.hpp"
#include "diff/state/records.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired with_addons(std::vector<Addon> addons, Desired desired = old_pool(2)) {
  desired.clusters[0].addons = std::move(addons);
  return desired;
}

Addon cni_addon(const std::string& version = "1") {
  auto addon = fake_addon("cni", version);
  addon.before_nodes = true;
  return addon;
}

Policy closed_window() {
  Policy policy;
  policy.windows = {{1U << 5U, 2h, 4h}};
  return policy;
}

Lines addon_effects(const World& world) { return world.did({"apply-addon", "undo-addon", "delete-agent"}); }

Condition enforcement_in(const World& world) {
  const auto& conditions = world.status().conditions;
  const auto found = std::ranges::find(conditions, "NetworkPoliciesEnforced", &Condition::type);
  REQUIRE(found != conditions.end());
  return *found;
}

}  // namespace

TEST_CASE("add-ons go in order: a CNI before the compute nodes are made, the others once those are Ready") {
  World world;
  std::map<std::string, bool> awaited;
  world.once_after("store-addon", [&] {
    world.api().addon_port.on_apply = [&](const apply::AddonRequest& request) {
      awaited[request.addon.name] = request.awaits_pods;
      CHECK(world.api().has_node("old/2") == (request.addon.name != "cni"));
    };
  });
  CHECK(world.apply(with_addons({cni_addon(), fake_addon("b"), fake_addon("a")})) == "Converged");
  CHECK(addon_effects(world) == Lines{"apply-addon cni1", "apply-addon b1", "apply-addon a1"});
  CHECK(awaited == std::map<std::string, bool>{{"cni", false}, {"a", true}, {"b", true}});
  CHECK(world.status().addons == StringMap{{"a", "a1"}, {"b", "b1"}, {"cni", "cni1"}});

  world.effects.clear();
  CHECK(world.rerun() == "Converged");
  CHECK(world.effects == Lines{});
  world.api().addon_port.on_apply = [](const apply::AddonRequest& request) { CHECK(request.awaits_pods); };
  CHECK(world.apply(with_addons({cni_addon("2"), fake_addon("b"), fake_addon("a")})) == "Converged");
  CHECK(addon_effects(world) == Lines{"apply-addon cni2"});
}

TEST_CASE("an add-on goes before the drains of its commit, and waits while a node is down") {
  World world(with_addons({fake_addon("csi")}));
  SUBCASE("a replacement") {
    CHECK(world.apply(with_addons({fake_addon("csi", "2")}, new_pool(2))) == "Converged");
    CHECK(when(world, "apply-addon csi2") < when(world, "cordon old/1"));
  }
  SUBCASE("a node that is down") {
    world.cloud.cut_power("old/1");
    world.pass(1min);
    CHECK(world.apply(with_addons({fake_addon("csi", "2")}), 1min) == "Waiting");
    CHECK(addon_effects(world) == Lines{});
    CHECK(world.rerun() == "Converged");
  }
}

TEST_CASE(
    "S47: an add-on that was undone stops later ones, is not tried again for its commit, and holds no "
    "repair") {
  World world(with_addons({fake_addon("a"), fake_addon("b")}));
  world.api().addon_port.broken = {"a2"};
  const auto bad = with_addons({fake_addon("a", "2"), fake_addon("b", "2")});
  CHECK(world.apply(bad, 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::change_failed, "").message ==
        Naming{"add-on a", "undone", "its pod crashes"});
  world.cloud.cut_power("old/1");
  world.pass(1min);
  CHECK(world.rerun(2h) == "Waiting");
  CHECK(std::ranges::all_of(world.status().nodes, &NodeRecord::ready));
  CHECK(addon_effects(world) == Lines{"apply-addon a2", "undo-addon a2"});

  world.effects.clear();
  SUBCASE("a revert has nothing to do") {
    CHECK(world.apply(with_addons({fake_addon("a"), fake_addon("b")})) == "Converged");
    CHECK(addon_effects(world) == Lines{});
  }
  SUBCASE("any new commit tries again") {
    world.api().addon_port.broken.clear();
    CHECK(world.apply(bad) == "Converged");
    CHECK(addon_effects(world) == Lines{"apply-addon a2", "apply-addon b2"});
  }
}

TEST_CASE(
    "an add-on that changed nothing ends the run, and each run tries it with no further status commit") {
  World world(old_pool(1));
  world.api().addon_port.refused = {"a1"};
  const Time began = world.now();
  int tries = 0;
  world.before_call = [&](const std::string& call) { tries += call == "read-dry-run a" ? 1 : 0; };
  CHECK(world.apply(with_addons({fake_addon("a")}, old_pool(1)), 150s) == "Waiting");
  CHECK(tries == 1);
  CHECK(world.now() < began + 10s);
  CHECK(wait_of(world, wait_reasons::change_failed, "").message == Naming{"add-on a", "unknown field"});
  const auto commits = world.store.commits.size();
  CHECK(world.rerun(150s) == "Waiting");
  CHECK(tries == 2);
  CHECK(world.store.commits.size() == commits);
  world.api().addon_port.refused.clear();
  CHECK(world.rerun(10s) == "Converged");
}

TEST_CASE(
    "S47: a revert after a run that was killed in mid-apply puts the former add-on back, outside a window "
    "too") {
  World world(with_addons({fake_addon("a")}));
  world.once_after("apply-addon a", [&] { world.killed = true; });
  CHECK_THROWS_AS(world.apply(with_addons({fake_addon("a", "2")})), Killed);
  world.killed = false;
  CHECK(world.apply(with_addons({fake_addon("a")}, old_pool(2, closed_window()))) == "Converged");
  CHECK(world.api().addon_port.installed.at("a") == "a1");
}

TEST_CASE(
    "S31, S32: a change to an add-on waits for a window, a first install does not, and suspend holds both") {
  World world(with_addons({fake_addon("a")}));
  const auto both = with_addons({fake_addon("new"), fake_addon("a", "2")}, old_pool(2, closed_window()));
  auto held = both;
  SUBCASE("suspended") { held.clusters[0].policy.suspended = true; }
  SUBCASE("only checked") { held.clusters[0].policy.checks_only = true; }
  CHECK(world.apply(held) == "Waiting");
  CHECK(addon_effects(world) == Lines{});
  CHECK(world.apply(both) == "Waiting");
  CHECK(addon_effects(world) == Lines{"apply-addon new1"});
  CHECK(has_wait(world, wait_reasons::outside_window, ""));
}

TEST_CASE("the takeover of a Helm release waits for a window, as a first install does not") {
  World world(old_pool(2));
  world.api().addon_port.seen.taken_over = {"running"};
  auto desired = with_addons({fake_addon("fresh"), fake_addon("running")});
  desired.clusters[0].policy = closed_window();
  CHECK(world.apply(desired) == "Waiting");
  CHECK(addon_effects(world) == Lines{"apply-addon fresh1"});
}

TEST_CASE("a cluster that refuses an add-on's state still gets its nodes") {
  World world(old_pool(1));
  world.before_call = [](const std::string& call) {
    if (call == "store-addon cni") throw Unavailable("failed calling webhook");
  };
  CHECK(world.apply(with_addons({cni_addon()})) == "Waiting");
  CHECK(world.api().has_node("old/2"));
  CHECK(wait_of(world, wait_reasons::change_failed, "").message == Naming{"cni", "failed calling webhook"});
}

TEST_CASE("an add-on that leaves the policy keeps its objects, and is applied anew if it comes back") {
  World world(with_addons({fake_addon("a")}));
  CHECK(world.apply(old_pool(2)) == "Converged");
  CHECK(world.api().addon_port.installed.contains("a"));
  CHECK(world.status().addons.empty());
  CHECK(world.apply(with_addons({fake_addon("a")})) == "Converged");
  CHECK(addon_effects(world) == Lines{"apply-addon a1"});
}

TEST_CASE("an offline plan has a step for each add-on that differs from the base") {
  const auto base = diff::converged_records(with_addons({fake_addon("a"), fake_addon("b"), fake_addon("c")}));
  const auto plan =
      diff::plan(with_addons({fake_addon("a"), fake_addon("b", "2"), fake_addon("d")}), base, {});
  Lines steps;
  for (const auto& step : plan.clusters.at(0).cluster_steps)
    steps.push_back(words_of(step).action + (" " + step.name));
  CHECK(steps == Lines{"apply-addon b", "apply-addon d", "remove-addon c"});
}

TEST_CASE(
    "the NetworkPolicy agent is installed, put back and deleted, and the hosts tell whether it enforces") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool(1));
  auto& added = world.api().addon_port;
  const auto agent = fake_addon(network_policy_addon);
  const auto wanted = with_addons({agent}, old_pool(1));
  added.seen.has_network_policies = true;
  CHECK(world.apply(with_addons({agent}, old_pool(1, closed_window()))) == "Waiting");
  CHECK(enforcement_in(world).reason == "NotInstalled");

  CHECK(world.apply(wanted) == "Converged");
  CHECK(enforcement_in(world).reason == "AgentNotRunning");
  for (const auto& machine : world.cloud.aliases()) world.cloud.host(machine).enforces_policies = true;
  CHECK(world.rerun() == "Converged");
  CHECK(enforcement_in(world).status);

  added.seen.agent = Agent::Absent;
  CHECK(world.rerun() == "Converged");
  CHECK(world.apply(old_pool(1)) == "Converged");
  CHECK(enforcement_in(world).reason == "TurnedOff");
  added.seen.agent = Agent::Foreign;
  CHECK(world.apply(wanted) == "Converged");
  CHECK(addon_effects(world) ==
        Lines{"apply-addon network-policies1", "apply-addon network-policies1", "delete-agent"});
}

}  // namespace repool::test
