// Workloads that need more of a drain than an eviction in their turn.
#include "apply/drain/manual_drain.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Selector of_label(const std::string& key, const std::string& value) {
  return {{.key = key, .values = {value}}};
}

// In their order, each as "evict APP" or "VERB NODE".
Lines steps(const World& world, std::initializer_list<std::string> verbs) {
  auto lines = world.did(verbs);
  for (auto& line : lines) line = line.substr(0, line.find("-x"));
  return lines;
}

FakeApp spread_app(int replicas, Lines first_nodes) {
  FakeApp app{.name = "shop", .replicas = replicas, .first_nodes = std::move(first_nodes)};
  app.needs.node_selector = of_label(keys::role, "compute");
  app.needs.spread = {{keys::hostname, 1, of_label("app", "shop")}};
  return app;
}

TEST_CASE("S15: workloads that serve one Service, or have one owner, do not go down together") {
  World world(old_pool(1));
  FakeApp app{.kind = "StatefulSet", .first_nodes = {"old/1"}, .labels = {{"serves", "shop"}}};
  int least = 1;
  SUBCASE("one Service") { world.api().services = {{"default", "shop", of_label("serves", "shop")}}; }
  SUBCASE("one owner") { app.parent = Owner{"Shop", "shop", "shop"}; }
  SUBCASE("but others do") { least = 0; }
  for (const char* name : {"blue", "green"}) {
    app.name = name;
    world.api().add_app(app);
  }
  int serving = -1;
  world.once_after("evict green-0", [&] { serving = world.api().available("blue"); });
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(serving == least);
}

TEST_CASE("S38: a webhook's backend moves last and alone, and admission is asked again after it") {
  World world(old_pool(2));
  auto& api = world.api();
  api.services = {{"default", "hook", of_label("app", "backend")}};
  api.webhooks = {{.name = "policy.example.com", .service_ns = "default", .service_name = "hook"}};
  api.add_app({.name = "backend", .kind = "StatefulSet", .first_nodes = {"old/2"}});
  api.add_app({.name = "web", .replicas = 2, .first_nodes = {"old/2", "old/1"}});
  int serving = 0;
  world.once_after("evict backend-0", [&] {
    serving = api.available("web");
    api.admission_refusals["web"] = "failed calling webhook";
  });
  CHECK(world.apply(new_pool(2), 1min) == "Waiting");
  CHECK(steps(world, {"evict"}) == Lines{"evict web", "evict backend-0"});
  CHECK(serving == 2);
  CHECK(world.status().waits.at(0).reason == "ReplacementRefused");
  api.admission_refusals.clear();
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("S38: the last backend of a webhook that has to admit its own replacement stays") {
  World world(old_pool(1));
  auto& api = world.api();
  api.services = {{"default", "hook", of_label("app", "backend")}};
  Webhook webhook{
      .name = "policy.example.com", .service_ns = "default", .service_name = "hook", .sees_new_pods = true};
  FakeApp app{.name = "backend", .first_nodes = {"old/1"}};
  bool passes = true;
  SUBCASE("as it is") { passes = false; }
  SUBCASE("not if it fails open") { webhook.fails_closed = false; }
  SUBCASE("or leaves its namespace out") { webhook.namespace_selector = of_label("injected", "yes"); }
  SUBCASE("or has two backends") { app.replicas = 2; }
  api.webhooks = {webhook};
  api.add_app(app);
  CHECK(world.apply(new_pool(1), 1min) == (passes ? "Converged" : "Refused"));
  if (passes) return;
  CHECK(world.status().risks.at(0).name == "WebhookBlocksItself");
  CHECK(world.apply(new_pool(1, forced()), 1min) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{});
}

TEST_CASE("S38: no further pod is evicted once a replacement cannot be created") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .first_nodes = {"old/1"}}).refusal = "exceeded quota";
  world.api().add_app(
      {.name = "web", .replicas = 3, .start_time = 10s, .first_nodes = {"old/1", "old/1", "old/1"}});
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(steps(world, {"evict"}) == Lines{"evict db", "evict web"});
}

TEST_CASE("S38: a job that cannot be retried is waited for on its cordoned node, while the others go on") {
  World world(old_pool());
  world.api().add_job("migrate", "old/3", 5min);
  world.api().add_app({.name = "web", .first_nodes = {"old/3"}});
  Policy policy{.drain = {.timeout = 1min, .on_timeout = OnDrainTimeout::DeleteNode}};
  CHECK(world.apply(new_pool(3, policy), 3min) == "Waiting");
  CHECK(steps(world, {"evict", "destroy"}) == Lines{"evict web", "destroy old/2", "destroy old/1"});
  CHECK(world.status().waits.at(0).reason == "JobRunning");
  SUBCASE("until it ends") {}
  SUBCASE("or for the policy's time") { policy.drain.job_timeout = 4min; }
  CHECK(world.apply(new_pool(3, policy)) == "Converged");
  CHECK(std::ranges::count(world.did({"evict"}), "evict migrate") == (policy.drain.job_timeout ? 1 : 0));
}

TEST_CASE("S38: a node that is worked on in place keeps all its pods while its job runs") {
  World world(old_pool());
  world.api().add_job("migrate", "old/3", 3min);
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/3"}, .local_data = true});
  CHECK(world.apply(old_pool(3, {.reboot_token = "once"}), 2min) == "Waiting");
  CHECK(world.did({"evict"}) == Lines{});
  CHECK(std::ranges::count(world.did({"reboot"}), "reboot old/1") == 1);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"evict"}) == Lines{"evict db-0"});
}

TEST_CASE("S37: an empty Node that skews a spread goes first, and its machine once the replica is Ready") {
  World world(old_pool(1));
  auto& app = world.api().add_app(spread_app(2, {"old/1", "old/1"}));
  // The second replica, which waits for the Node to go, fails.
  world.once_after("delete-node old/1", [&] { app.broken_pods = {"*"}; });
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(steps(world, {"delete-node", "destroy"}) == Lines{"delete-node old/1"});
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(world.did({"destroy"}) == Lines{});
  app.broken_pods.clear();
  SUBCASE("a revert brings the Node back") {
    CHECK(world.apply(old_pool(1)) == "Converged");
    CHECK(world.api().has_node("old/1"));
  }
  SUBCASE("the replica recovers") {
    for (const auto& [name, pod] : world.api().pods) world.api().set_ready(name, true);
    CHECK(world.rerun() == "Converged");
  }
  CHECK(world.api().available("shop") == 2);
}

TEST_CASE("S4: a revert gets past a spread that counts the bad pool's nodes") {
  World world(old_pool(2));
  auto app = spread_app(4, {"old/1", "old/2", "old/1", "old/2"});
  app.fails_on = "new";
  app.fault = "keeps crashing";
  world.api().add_app(app);
  REQUIRE(world.apply(new_pool(2), 2min) == "Waiting");
  CHECK(world.apply(old_pool(2), 5min) == "Converged");
  CHECK(world.api().available("shop") == 4);
}

TEST_CASE("S15: a budget that covers only some replicas leaves the others' pace in force") {
  World world(old_pool(1));
  world.api().add_app({.name = "db", .kind = "Cluster", .replicas = 3, .first_nodes = Lines(3, "old/1")});
  world.api().pods.at("db-0").labels["role"] = world.api().pods.at("db-1").labels["role"] = "voter";
  world.api().fixed_budgets = {{"default", "voters", "1", of_label("role", "voter"), 2, "", "2", 2}};
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(world.api().lowest_available.at("db") == 2);
}

TEST_CASE("a machine that is replaced for its version stays outgoing once its Node has gone") {
  auto desired = old_pool(1);
  World world(desired);
  world.api().add_app(spread_app(2, {"old/1", "old/1"}));
  ++desired.clusters[0].version.patch;
  CHECK(world.apply(desired, 10min) == "Converged");
  CHECK(steps(world, {"join", "delete-node", "destroy"}) ==
        Lines{"join old/1", "delete-node old/1", "destroy old/1"});
}

TEST_CASE("a Pending replica that the scheduler does not try again is made anew, once") {
  World world(old_pool(1));
  auto& app = world.api().add_app(spread_app(2, {"old/1", "old/1"}));
  world.once_after("delete-node old/1", [&] { app.fits_nowhere = true; });
  world.api().schedules_on_node_deletion = false;
  CHECK(world.apply(new_pool(1), 2min) == "Waiting");
  CHECK(world.did({"evict"}).size() == 3);
  app.fits_nowhere = false;
  CHECK(world.rerun(2min) == "Converged");
}

TEST_CASE("replicas that skew their own spread leave the node, though one of them is Pending") {
  World world(old_pool(1));
  world.api().add_app(spread_app(5, Lines(5, "old/1")));
  CHECK(world.apply(new_pool(1), 5min) == "Converged");
  CHECK(world.api().lowest_available.at("shop") == 3);
}

TEST_CASE("a pod that tolerates the cordon is evicted once, and again when its Node has gone") {
  World world(old_pool(1));
  FakeApp app{.name = "operator", .first_nodes = {"old/1", "old/1"}};
  app.needs.tolerations = {{}};
  world.api().add_app(app);
  SUBCASE("a rollout") {
    CHECK(world.apply(new_pool(1), 5min) == "Converged");
    CHECK(steps(world, {"evict", "delete-node", "destroy"}) ==
          Lines{"evict operator", "delete-node old/1", "evict operator", "destroy old/1"});
  }
  SUBCASE("`repool drain` leaves it, as kubectl does") {
    CHECK(apply::drain_nodes(world.api(), world, world, {world.api().node("old/1").name}, {}).waits.empty());
    CHECK(steps(world, {"evict"}) == Lines{"evict operator"});
  }
  SUBCASE("behind a gate it holds the node, and the wait names the toleration") {
    CHECK(world.apply(new_pool(1, {.gates = {gate_on("operator")}}), 2min) == "Waiting");
    CHECK(steps(world, {"evict", "delete-node"}) == Lines{"evict operator"});
    CHECK(wait_of(world, wait_reasons::draining, "old/1").message ==
          Naming{"toleration", "node.kubernetes.io/unschedulable"});
  }
  CHECK(world.api().available("operator") == 1);
}

TEST_CASE(
    "an operator that watches eviction requests gets one, after the gates, though the budget allows none") {
  World world(old_pool(1));
  auto& api = world.api();
  api.add_app({.name = "guest", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  api.add_budget("guest", "guest", 0);
  api.webhooks = {{.name = "migrate.example.com", .sees_evictions = true, .is_for_evictions = true}};
  Lines before;
  world.once_after("evict guest-0", [&] {
    before = world.did({"start", "until"});
    api.remove_pod("guest-0");
  });
  CHECK(world.apply(new_pool(1, {.gates = {gate_on("guest")}}), 2min) == "Converged");
  CHECK_FALSE(before.empty());
}

TEST_CASE("S37: a pod that tolerates the cordon does not count on another node that is about to go") {
  World world(old_pool(2));
  FakeApp app{.name = "operator", .start_time = 0s, .first_nodes = {"old/2", "old/1"}};
  app.needs.tolerations = {{}};
  world.api().add_app(app);
  int serving = 0;
  world.once_after("destroy old/2", [&] {
    for (const auto& [name, pod] : world.api().pods)
      serving += pod.ready && alias(pod.node).starts_with("new/") ? 1 : 0;
  });
  // So that old/1 is still there when the replacement is scheduled.
  world.api().add_app({.name = "slow", .stop_time = 20s, .first_nodes = {"old/1"}});
  CHECK(world.apply(new_pool(2, {.max_unavailable = 2}), 5min) == "Converged");
  CHECK(serving == 2);
}

TEST_CASE("S15: a budget on the primary alone does not let it go while another replica is down") {
  World world(old_pool(1));
  auto& api = world.api();
  api.add_app({.name = "db", .kind = "StatefulSet", .replicas = 2, .first_nodes = {"old/1", "old/1"}});
  api.pods.at("db-0").labels["role"] = "primary";
  api.fixed_budgets = {{.ns = "default",
                        .name = "primary",
                        .selector = of_label("role", "primary"),
                        .disruptions_allowed = 1,
                        .min_available = "1",
                        .expected_pods = 1}};
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(api.lowest_available.at("db") == 1);
}

TEST_CASE("pods that are hard to place are evicted first") {
  World world(old_pool(1));
  for (const auto& [name, cpu] :
       {std::pair("a-small", 100), std::pair("b-large", 900), std::pair("c-port", 10)}) {
    FakeApp app{.name = name, .first_nodes = {"old/1"}};
    app.needs.requests.milli_cpu = cpu;
    if (cpu == 10) app.needs.host_ports = {{80, "TCP"}};
    world.api().add_app(app);
  }
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(steps(world, {"evict"}) == Lines{"evict c-port", "evict b-large", "evict a-small"});
}

}  // namespace
}  // namespace repool::test
