#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

struct CheckedBudgets : CheckedCluster {
  std::string never() const { return verdict("BudgetNeverAllows"); }

  // With this as the only budget.
  std::string never_under(const std::string& app, const std::string& setting, int expected_pods = 0) {
    workloads().budgets.clear();
    budget(app, setting).expected_pods = expected_pods;
    return never();
  }
};

TEST_CASE_FIXTURE(CheckedBudgets,
                  "a budget that allows nothing with all pods healthy blocks, and says how to fix it") {
  run("Deployment", "web", {"a", "b", "c"});
  budget("web", "min 3");
  const auto found = risk("BudgetNeverAllows");
  CHECK(found.severity == Severity::Blocker);
  CHECK(found.message == Naming{"PodDisruptionBudget shop/web", "Deployment shop/web", "minAvailable", "3"});
  CHECK(found.remedy == Naming{"Lower", "minAvailable"});
  CHECK(found.remedy == Naming{"Accepting", "PDB"});
  CHECK(found.objects == Lines{"Deployment shop/web", "PodDisruptionBudget shop/web"});
  CHECK(found.nodes == Lines{"a"});
}

TEST_CASE_FIXTURE(CheckedBudgets,
                  "a budget's percentages are rounded up, as the disruption controller does") {
  run("Deployment", "web", {"a", "b", "c"});
  for (const std::string setting : {"max 0", "max 0%", "min 3", "min 4", "min 100%", "min 67%", "max "})
    CHECK_MESSAGE(never_under("web", setting) == "blocker", setting);
  for (const std::string setting : {"max 1", "max 1%", "max 100%", "min 2", "min 66%", "min 0", "min 0%"})
    CHECK_MESSAGE(never_under("web", setting) == "none", setting);
}

TEST_CASE_FIXTURE(CheckedBudgets,
                  "a budget is no risk if it allows one now, or holds no pod that has to move") {
  run("Deployment", "web", {"a", "b"});
  auto& strict = budget("web", "min 2");
  REQUIRE(never() == "blocker");
  SUBCASE("it allows one") { strict.disruptions_allowed = 1; }
  SUBCASE("the pod is Pending") { pod("web-0").phase = PodPhase::Pending; }
  SUBCASE("the pod is terminating") { pod("web-0").terminates_at = seen.at; }
  SUBCASE("another node is drained") { leaving = {"c"}; }
  SUBCASE("it is in another namespace") { strict.ns = "other"; }
  SUBCASE("the workload is scaled to zero") { workloads().controllers.front().replicas = 0; }
  SUBCASE("the pods' controller is not in the view yet") { workloads().controllers.clear(); }
  CHECK(never() == "none");
}

TEST_CASE_FIXTURE(CheckedBudgets,
                  "a budget with no owner is a warning if an operator is known to get past it") {
  run("StatefulSet", "db", {"a"});
  auto& strict = budget("db", "min 1");
  REQUIRE(never() == "blocker");
  const auto select = [&](const std::string& key, const std::string& value) {
    pod("db-0").labels[key] = value;
    strict.selector = Selector{{.key = key, .values = {value}}};
  };
  SUBCASE("Zalando") { select("spilo-role", "master"); }
  SUBCASE("Rook") { select("app", "rook-ceph-mon"); }
  SUBCASE("the owner of its controller") {
    workloads().controllers.front().owner = Owner{"Redis", "db", "db"};
  }
  SUBCASE("one that sees eviction requests") { workloads().webhooks = {{.is_for_evictions = true}}; }
  CHECK(never() == "warning");
}

TEST_CASE_FIXTURE(CheckedBudgets, "CloudNativePG lifts its budget only if it has a second instance") {
  run("Cluster", "pg", {"a"});
  SUBCASE("one") {
    pod("pg-0").labels["cnpg.io/cluster"] = "pg";
    budget("pg", "min 1").owner = pod("pg-0").owner;
    CHECK(never() == "blocker");
    CHECK(risk("BudgetNeverAllows").remedy == Naming{"enablePDB: false"});
  }
  SUBCASE("two") {
    run("Cluster", "standby", {"b"});
    pod("standby-0").owner = pod("pg-0").owner;
    pod("pg-0").labels["cnpg.io/cluster"] = "pg";
    budget("pg", "min 1").owner = pod("pg-0").owner;
    CHECK(never() == "warning");
  }
}

TEST_CASE_FIXTURE(CheckedBudgets, "a budget that is only exhausted stays no risk while its pods move") {
  run("StatefulSet", "db", {"a", "a", "b"});
  pod("db-1").ready = false;
  CHECK(never_under("db", "min 2", 3) == "none");
  pod("db-1").terminates_at = seen.at;
  CHECK(never_under("db", "min 2", 3) == "none");
  workloads().pods.erase(workloads().pods.begin() + 1);
  CHECK(never_under("db", "min 2", 2) == "none");
  CHECK(never_under("db", "max 1", 3) == "none");
}

TEST_CASE_FIXTURE(CheckedBudgets, "a budget counts the replicas of all its workloads, and no finished pod") {
  run("Deployment", "web", {"a", "b"});
  workloads().controllers.front().replicas = 1;
  pod("web-1").phase = PodPhase::Finished;
  pod("web-1").ready = false;
  CHECK(never_under("web", "min 1", 2) == "blocker");
  run("Deployment", "canary", {"c"});
  pod("canary-0").labels = {{"app", "web"}};
  CHECK(never_under("web", "min 1", 3) == "none");
}

TEST_CASE_FIXTURE(CheckedBudgets, "a budget that selects only the primary has no other replica to count on") {
  run("StatefulSet", "db", {"a", "b", "c"});
  pod("db-0").labels = {{"app", "primary"}};
  CHECK(never_under("primary", "min 1") == "blocker");
  CHECK(never_under("primary", "max 1") == "blocker");
  CHECK(risk("BudgetNeverAllows").remedy == Naming{"Widen", "selector"});
  pod("db-1").labels = {{"app", "primary"}};
  CHECK(never_under("primary", "min 1") == "none");
}

TEST_CASE_FIXTURE(CheckedBudgets, "a budget that needs a number of replicas blocks where there is none") {
  std::string culprit;
  SUBCASE("no controller") {
    run("", "web", {"a", "b"});
    culprit = "Pod shop/web-0";
  }
  SUBCASE("a finished Job that shares the labels") {
    run("Deployment", "web", {"a", "b"});
    run("Job", "migrate", {"c"});
    pod("migrate-0").labels = {{"app", "web"}};
    pod("migrate-0").phase = PodPhase::Finished;
    culprit = "Job shop/migrate";
  }
  CHECK(never_under("web", "min 1") == "none");
  CHECK(never_under("web", "min 50%") == "blocker");
  CHECK(never_under("web", "max 1") == "blocker");
  CHECK(risk("BudgetNeverAllows").message == Naming{culprit, "replicas"});
}

TEST_CASE_FIXTURE(CheckedBudgets, "an operator's pods are counted by the budget's status, and only warn") {
  run("Cluster", "pg", {"a"});
  CHECK(never_under("pg", "max 1", 3) == "none");
  CHECK(never_under("pg", "min 1", 2) == "none");
  CHECK(never_under("pg", "max 1", 0) == "warning");
  CHECK(never_under("pg", "min 1", 1) == "warning");
  CHECK(risk("BudgetNeverAllows").message == Naming{"operator", "Cluster"});
}

TEST_CASE_FIXTURE(CheckedBudgets, "a budget that never allows only warns where there is a way past it") {
  run("StatefulSet", "db", {"a", "b"});
  auto& strict = budget("db", "max 0");
  std::string reason;
  SUBCASE("it has an owner") {
    strict.owner = Owner{"Kafka", "events"};
    reason = "Kafka events";
  }
  SUBCASE("the node is deleted at the timeout") {
    policy.drain.on_timeout = OnDrainTimeout::DeleteNode;
    reason = "DeleteNode";
  }
  SUBCASE("it protects a Job") {
    pod("db-0").owner = Owner{"Job", "import"};
    reason = "finished";
  }
  CHECK(never() == "warning");
  CHECK(risk("BudgetNeverAllows").message == Naming{reason});
}

TEST_CASE_FIXTURE(CheckedBudgets,
                  "a gate is a way past a budget only if its start can move the PDB to another pod") {
  run("StatefulSet", "db", {"a", "b"});
  policy.drain.on_timeout = OnDrainTimeout::DeleteNode;
  policy.gates = {{.name = "db", .ns = "shop", .start = GateCall{}}};
  CHECK(never_under("db", "min 2") == "blocker");
  pod("db-0").labels = {{"app", "primary"}};
  CHECK(never_under("primary", "min 1") == "warning");
  CHECK(risk("BudgetNeverAllows").message == Naming{"gate"});
  policy.gates.front().start.reset();
  CHECK(never() == "blocker");
}

TEST_CASE_FIXTURE(CheckedBudgets, "DeleteNode is no way past a budget on a node that comes back") {
  run("StatefulSet", "db", {"a", "b"});
  budget("db", "max 0");
  policy.drain.on_timeout = OnDrainTimeout::DeleteNode;
  in_place = {"b"};
  CHECK(never() == "blocker");
  CHECK(risk("BudgetNeverAllows").nodes == Lines{"b"});
}

TEST_CASE_FIXTURE(CheckedBudgets, "S16: two budgets on one moving pod block, whatever they allow") {
  run("Deployment", "web", {"a", "a", "b"});
  budget("web", "max 1").disruptions_allowed = 1;
  auto& second = budget("other", "max 1", "all");
  second.disruptions_allowed = 1;
  CHECK(verdict("BudgetsOverlap") == "none");

  second.selector = Selector{};
  const auto found = risk("BudgetsOverlap");
  CHECK(found.severity == Severity::Blocker);
  CHECK(found.objects ==
        Lines{"Deployment shop/web", "PodDisruptionBudget shop/all", "PodDisruptionBudget shop/web"});
  CHECK(found.message == Naming{"shop/web, shop/all", "Deployment shop/web"});
  CHECK(found.remedy == Naming{"Accepting", "PDB"});

  policy.drain.on_timeout = OnDrainTimeout::DeleteNode;
  CHECK(verdict("BudgetsOverlap") == "warning");
  pod("web-0").phase = pod("web-1").phase = PodPhase::Pending;
  CHECK(verdict("BudgetsOverlap") == "none");
}

}  // namespace
}  // namespace repool::test
