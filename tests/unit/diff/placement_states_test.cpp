#include "diff/state/node_markers.hpp"
#include "tests/unit/diff/crowded_cluster.hpp"

namespace repool::test {

TEST_CASE_FIXTURE(CrowdedCluster, "pods that are ending take no room, and Pending ones take it if they fit") {
  app("old", {"b", "c"}, asking_cpu(4000));
  app("web", {"a"}, asking_cpu(4000));
  CHECK(findings() == Naming{"blocker NowhereToGo"});
  SUBCASE("terminating") { pod("old-0").terminates_at = seen.at; }
  SUBCASE("finished") { pod("old-0").phase = PodPhase::Finished; }
  CHECK(findings() == "");
  app("new", {""}, asking_cpu(4001));
  CHECK(findings() == "");
  pod("new-0").needs = asking_cpu(1);
  CHECK(findings() == "blocker NowhereToGo: StatefulSet shop/web");
  CHECK_FALSE(obstacle() == by_bad_luck);
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "a workload that is fixed, but whose new pod is still Pending, blocks nothing") {
  app("web", {"a", ""}, selecting("pool", "old"));
  node("b").metadata.labels["pool"] = "new";
  CHECK(findings() == Naming{"blocker NowhereToGo"});
  pod("web-1").needs = selecting("pool", "new");
  CHECK(findings() == Naming{"warning PlacementUnknown"});
  CHECK(placement().size() == 1);
  pod("web-1").node = "b";
  CHECK(findings() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "a drain that just fits raises nothing at any of its stages") {
  app("db", {"a", "b"}, {.requests = {.milli_cpu = 3000}, .anti_affinity = {pods_of_app("db")}});
  app("web", {"a", "a"}, {.requests = {.milli_cpu = 1000}, .affinity = {pods_of_app("db")}});
  for (const auto& [name, next] : StringMap{{"db-0", "c"}, {"web-0", "b"}}) {
    CHECK(findings() == "");
    auto replacement = pod(name);
    pod(name).terminates_at = seen.at;
    CHECK(findings() == "");
    replacement.name += "-new";
    replacement.node = "";
    workloads().pods.push_back(replacement);
    CHECK(findings() == "");
    workloads().pods.back().node = next;
  }
  CHECK(findings() == "");
  pod("web-1").needs.requests.milli_cpu = 1001;
  CHECK(findings() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "a pod that does not come back on another node needs none") {
  const auto on_a = selecting(keys::hostname, "host-a");
  run("", "bare", {"a"});
  run("DaemonSet", "agent", {"a"});
  run("InstanceManager", "engine", {"a"});
  run("Deployment", "collector", {"a"});
  workloads().controllers[0].owner = Owner{"CephCluster", "ceph", "uid-ceph"};
  app("local", {"a"});
  pod("local-0").claims = {"disk"};
  pin("disk", keys::hostname, {"host-a"});
  for (auto& one : workloads().pods) one.needs = on_a;
  CHECK(findings() == "");

  workloads().controllers[0].owner.reset();
  pod("engine-0").needs = selecting("disk", "ssd");
  const auto risks = placement();
  REQUIRE(risks.size() == 2);
  CHECK(findings_in({risks[0]}) == "blocker NowhereToGo: Deployment shop/collector");
  CHECK_FALSE(risks[0].message == by_bad_luck);
  CHECK(risks[1].objects == Lines{"InstanceManager shop/engine"});
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "a node is closed by an operator's cordon or by being lost, and not by what passes") {
  app("web", {"a"});
  node("c").unschedulable = true;
  auto& other = node("b");
  other.metadata.taints = {{"node.kubernetes.io/not-ready", "", "NoSchedule"},
                           {"node.cilium.io/agent-not-ready", "", "NoSchedule"}};
  other.readiness = Readiness::NotReady;
  other.readiness_since = seen.at;
  other = diff::marked_in_maintenance(other, seen.at);
  CHECK(findings() == "");
  SUBCASE("cordoned") { other.metadata.annotations.erase(keys::cordoned); }
  SUBCASE("unreachable") { other.readiness = Readiness::Unreachable; }
  SUBCASE("not Ready for long") { other.readiness_since -= 1h; }
  CHECK(obstacle() == Naming{"open"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "nodes that come back are out one at a time, and their pods may wait") {
  leaving = {};
  in_place = {"a", "b", "c"};
  label("zone", {{"a", "east"}, {"b", "east"}, {"c", "west"}});
  app("web", {"a", "b", "c"}, asking_cpu(2000));
  CHECK(findings() == "");
  app("db", {"a", "c"}, {.anti_affinity = {pods_of_app("db", "zone")}});
  const auto risks = placement();
  REQUIRE(risks.size() == 1);
  CHECK(findings_in(risks) == "warning NowhereToGo: StatefulSet shop/db");
  CHECK(risks[0].nodes == Lines{"c"});
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "among hundreds of nodes the last place is found, and no place is used twice") {
  for (int more = 0; more < 298; ++more) {
    seen.nodes.push_back(node("b"));
    seen.nodes.back().name = seen.nodes.back().metadata.labels[keys::hostname] = "n" + std::to_string(more);
  }
  app("db", Lines(300, "a"), {.requests = {.milli_cpu = 1000}, .anti_affinity = {pods_of_app("db")}});
  app("web", Lines(300, "a"), asking_cpu(3000));
  CHECK(findings() == "");
  SUBCASE("by room") { app("extra", {"a"}, asking_cpu(1)); }
  SUBCASE("by anti-affinity") { app("db", {"a"}); }
  CHECK(findings() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "when room is short, it is the pods of a locked node that lack it") {
  leaving = {"a", "b"};
  app("one", {"a"}, asking_cpu(3000));
  app("two", {"b"}, asking_cpu(3000));
  for (const std::string locked : {"a", "b"}) {
    label(keys::lock, {{locked, ""}});
    const auto risks = placement();
    REQUIRE(risks.size() == 1);
    CHECK(risks[0].nodes == Lines{locked});
    node(locked).metadata.labels.erase(keys::lock);
  }
}

TEST_CASE_FIXTURE(
    CrowdedCluster,
    "pods that fit only on another architecture are a blocker, unless they are known to run there") {
  label(keys::architecture, {{"a", "amd64"}, {"b", "arm64"}, {"c", "amd64"}});
  app("web", {"a", "c"}, asking_cpu(2000));
  CHECK(findings() == "");
  pod("web-1").needs = asking_cpu(2001);
  CHECK(findings() == Naming{"blocker ArchitectureChange: StatefulSet shop/web"});
  CHECK(placement().at(0).message == Naming{"amd64 to arm64"});
  SUBCASE("by a replica") {
    pod("web-1").node = "b";
    pod("web-1").needs = {};
    node("c").unschedulable = true;
  }
  SUBCASE("by their affinity") {
    pod("web-0").needs.node_affinity = {
        {.labels = {{.key = keys::architecture, .values = {"amd64", "arm64"}}}}};
  }
  CHECK(findings() == "");
}

}  // namespace repool::test
