#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

TEST_CASE_FIXTURE(CheckedCluster, "a well-kept workload on a healthy cluster raises nothing") {
  run("Deployment", "web", {"a", "b"});
  run("DaemonSet", "agent", {"a", "b", "c"});
  run("Job", "report", {"a", "a"});
  pod("agent-0").empty_dirs = {"cache"};
  pod("agent-0").grace_period = 0s;
  CHECK(severities_of(diff::workload_risks(snapshot())) == "none");
  CHECK(severities_of(diff::health_risks(snapshot())) == "none");
}

TEST_CASE_FIXTURE(CheckedCluster, "a workload that keeps state warns unless it has a budget") {
  run("StatefulSet", "db", {"a", "b"});
  run("Deployment", "wiki", {"a", "b"});
  pod("wiki-0").claims = {"wiki-0-scratch"};
  CHECK(risk("StatefulWithoutBudget").objects == Lines{"StatefulSet shop/db"});
  budget("db", "max 1");
  CHECK(verdict("StatefulWithoutBudget") == "none");
  pod("wiki-0").claims = {"pages"};
  CHECK(verdict("StatefulWithoutBudget") == "warning");
}

TEST_CASE_FIXTURE(CheckedCluster, "a single replica warns unless it has a budget") {
  run("Deployment", "web", {"a", "b"});
  workloads().pods.pop_back();
  run("Deployment", "elsewhere", {"b"});
  CHECK(verdict("SingleReplica") == "none");
  run("Deployment", "solo", {"a"});
  CHECK(verdict("SingleReplica") == "warning");
  CHECK(risk("SingleReplica").objects == Lines{"Deployment shop/solo"});
  budget("solo", "max 1");
  CHECK(verdict("SingleReplica") == "none");
}

TEST_CASE_FIXTURE(CheckedCluster,
                  "a single replica that surges does not warn, and any other says why it cannot") {
  run("Deployment", "solo", {"a"});
  auto& deployment = *std::ranges::find(workloads().controllers, "Deployment", &Controller::kind);
  deployment.max_surge = deployment.max_unavailable = "25%";
  auto& solo = pod("solo-0");
  solo.labels[keys::template_hash] = "1";
  solo.claims = {"shared"};
  workloads().shared_claims = {"shop/shared"};
  REQUIRE(verdict("SingleReplica") == "none");
  const char* cause = "";
  SUBCASE("a strategy") {
    deployment.max_surge = "";
    cause = "Recreate";
  }
  SUBCASE("no surge") {
    deployment.max_surge = "0%";
    cause = "maxSurge";
  }
  SUBCASE("an update that takes it down too") {
    deployment.max_unavailable = "1";
    cause = "maxUnavailable";
  }
  SUBCASE("a claim") { solo.claims.emplace_back(cause = "data"); }
  SUBCASE("a Service") {
    workloads().services = {
        {"shop", cause = "pinned", Selector{{.key = keys::template_hash, .values = {"1"}}}}};
  }
  SUBCASE("a toleration") {
    solo.needs.tolerations = {{}};
    cause = "cordon";
  }
  SUBCASE("a zone") {
    solo.needs.anti_affinity = {{.topology_key = "topology.kubernetes.io/zone"}};
    cause = "anti-affinity";
  }
  CHECK(risk("SingleReplica").message == Containing{cause});
}

TEST_CASE_FIXTURE(CheckedCluster, "replicas warn only if all of them are on one drained node") {
  run("Deployment", "spread", {"a", "a", "b"});
  run("Deployment", "elsewhere", {"c", "c"});
  run("Deployment", "solo", {"a"});
  run("Cluster", "pg", {"a", "a", "c"});
  CHECK(verdict("ReplicasOnOneNode") == "none");
  leaving = {"a", "b"};
  CHECK(verdict("ReplicasOnOneNode") == "none");
  pod("spread-2").terminates_at = seen.at;
  CHECK(verdict("ReplicasOnOneNode") == "none");
  run("Deployment", "heap", {"a", "a"});
  CHECK(verdict("ReplicasOnOneNode") == "warning");
  CHECK(risk("ReplicasOnOneNode").objects == Lines{"Deployment shop/heap"});
  CHECK(risk("ReplicasOnOneNode").nodes == Lines{"a"});
  CHECK(risk("ReplicasOnOneNode").message == Naming{"Deployment shop/heap", "node a"});
  pod("heap-0").needs.tolerations = {{}};
  CHECK(risk("ReplicasOnOneNode").remedy == Naming{"toleration"});
  pod("heap-0").needs.affinity = {{.selector = Selector()}};
  CHECK(risk("ReplicasOnOneNode").message == Naming{"pod affinity"});
}

TEST_CASE_FIXTURE(CheckedCluster,
                  "S16: a pod with no controller blocks by name, until the policy allows it") {
  run("", "debug", {"a", "b", "a", "a"});
  pod("debug-2").phase = PodPhase::Finished;
  pod("debug-3").mirror = true;
  const auto found = risk("UnmanagedPod");
  CHECK(found.severity == Severity::Blocker);
  CHECK(found.objects == Lines{"Pod shop/debug-0"});
  CHECK(found.remedy == Naming{"drain.allowUnmanagedPods"});
  CHECK(found.remedy == Naming{"Accepting", "waits"});
  policy.drain.allow_unmanaged_pods = true;
  CHECK(verdict("UnmanagedPod") == "warning");
}

TEST_CASE_FIXTURE(CheckedCluster, "emptyDir data warns once for a workload, and only where a pod moves") {
  run("Deployment", "web", {"a", "a", "b"});
  pod("web-2").empty_dirs = {"cache"};
  CHECK(verdict("EmptyDirData") == "none");
  pod("web-0").empty_dirs = pod("web-1").empty_dirs = {"uploads", "cache"};
  CHECK(verdict("EmptyDirData") == "warning");
  CHECK(risk("EmptyDirData").objects == Lines{"Deployment shop/web"});
  CHECK(risk("EmptyDirData").message == Naming{"(cache, uploads)"});
}

TEST_CASE_FIXTURE(CheckedCluster, "a grace period warns if it is 0, or longer than the drain timeout") {
  run("Deployment", "web", {"a", "b"});
  const auto with = [&](Duration grace) {
    pod("web-0").grace_period = grace;
    return verdict("ZeroGracePeriod") + " " + verdict("LongGracePeriod");
  };
  CHECK(with(0s) == "warning none");
  CHECK(with(1s) == "none none");
  CHECK(with(30min) == "none none");
  CHECK(with(30min + 1s) == "none warning");
  CHECK(risk("LongGracePeriod").remedy == Naming{"drain.timeout", "30m1s"});
  policy.drain.timeout = 1h;
  CHECK(with(30min + 1s) == "none none");
}

TEST_CASE_FIXTURE(CheckedCluster, "a gate warns if it covers no pod anywhere in the cluster") {
  run("StatefulSet", "postgres", {"b", "c"});
  policy.gates = {{.name = "db", .selector = {{.key = "app", .values = {"postgres"}}}}};
  CHECK(verdict("GateMatchesNothing") == "none");
  policy.gates.front().ns = "shpo";
  CHECK(verdict("GateMatchesNothing") == "warning");
  CHECK(risk("GateMatchesNothing").objects == Lines{"Gate db"});
  CHECK(risk("GateMatchesNothing").message == Naming{"db", "shpo"});
}

}  // namespace
}  // namespace repool::test
