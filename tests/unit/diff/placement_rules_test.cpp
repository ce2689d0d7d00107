#include "tests/unit/diff/crowded_cluster.hpp"

namespace repool::test {

TEST_CASE_FIXTURE(CrowdedCluster, "pods have to fit together, beside those that run on the other nodes") {
  app("old", {"b"}, asking_cpu(2000));
  app("web", {"a", "a", "a"}, asking_cpu(2000));
  CHECK(findings() == "");
  pod("old-0").needs = asking_cpu(2001);
  REQUIRE(findings() == "blocker NowhereToGo: StatefulSet shop/web");
  const auto found = placement().front();
  CHECK(found.message == Naming{"StatefulSet shop/web", "CPU"});
  CHECK_FALSE(found.message == by_bad_luck);
  CHECK(found.remedy == Naming{"nodes", "requests"});
  CHECK(found.nodes == Lines{"a"});
  CHECK(found.version.empty());
  CHECK(found.waiver == Waiver::None);
}

TEST_CASE_FIXTURE(CrowdedCluster, "the resource that is short is named") {
  app("web", {"a"}, {.requests = {.memory = 8LL << 30}});
  CHECK(findings() == "");
  auto& requests = pod("web-0").needs.requests;
  ++requests.memory;
  CHECK(obstacle() == Naming{"memory"});

  requests = {.other = {{"nvidia.com/gpu", 1}}};
  CHECK(obstacle() == Naming{"nvidia.com/gpu"});
  node("c").allocatable->other["nvidia.com/gpu"] = 1;
  CHECK(findings() == "");
  requests.milli_cpu = 4001;
  node("b").allocatable->milli_cpu = 8000;
  CHECK(obstacle() == Naming{"room", "requests"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "a pod with no requests needs a place, but no CPU") {
  app("old", {"b", "c"}, asking_cpu(9000));
  app("web", {"a"});
  node("b").allocatable->pods = 1;
  node("c").allocatable->pods = 2;
  CHECK(findings() == "");
  node("c").allocatable->pods = 1;
  CHECK(obstacle() == Naming{"limit", "pods"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "a taint keeps a pod out unless key, value and effect are tolerated") {
  app("web", {"a"});
  node("b").metadata.taints = {{"gpu", "yes", "NoSchedule"}};
  node("c").metadata.taints = {{"gpu", "yes", "PreferNoSchedule"}};
  CHECK(findings() == "");
  node("c").metadata.taints[0].effect = "NoSchedule";
  const auto with = [&](const Toleration& toleration) {
    pod("web-0").needs.tolerations = {toleration};
    return findings();
  };
  for (const auto& near : {Toleration{"cpu"}, {"gpu", "no"}, {"gpu", "yes", "NoExecute"}}) {
    CHECK(with(near) == "blocker NowhereToGo: StatefulSet shop/web");
    CHECK(obstacle() == Naming{"taint", "gpu=yes:NoSchedule"});
  }
  for (const auto& enough : {Toleration{}, {"gpu"}, {"gpu", "yes", "NoSchedule"}}) CHECK(with(enough) == "");
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "a pod avoids a PreferNoSchedule taint, though another then lacks its room") {
  label("disk", {{"b", "ssd"}});
  node("c").allocatable->milli_cpu = 16000;
  app("web", {"a"}, asking_cpu(3000));
  app("db", {"a"}, selecting("disk", "ssd"));
  pod("db-0").needs.requests.milli_cpu = 2000;
  pod("web-0").owner->kind = "ReplicaSet";
  pod("db-0").owner->kind = "StatefulSet";
  CHECK(findings() == "");
  node("c").metadata.taints = {{"spot", "", "PreferNoSchedule"}};
  CHECK(findings() == Naming{"blocker NowhereToGo: StatefulSet shop/db"});
  CHECK(obstacle() == by_bad_luck);
  pod("web-0").needs.tolerations = {{"spot"}};
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(CrowdedCluster, "a node selector and a node affinity both have to match one node") {
  label("disk", {{"a", "ssd"}, {"b", "hdd"}, {"c", "hdd"}});
  label("cores", {{"b", "4"}, {"c", "8"}});
  app("db", {"a"}, selecting("disk", "ssd"));
  CHECK(obstacle() == Naming{"nodeSelector", "disk=ssd"});
  CHECK(placement().at(0).remedy == Naming{"disk", "hdd"});
  label("disk", {{"b", "ssd"}});
  CHECK(findings() == "");
  auto& affinity = pod("db-0").needs.node_affinity;
  affinity = {{.labels = {{"cores", LabelRequirement::Operator::Greater, {"4"}}}}};
  CHECK(obstacle() == Naming{"nodeSelector", "disk=ssd", "node affinity", "cores>4"});
  affinity.push_back({.fields = {{.key = "metadata.name", .values = {"b"}}}});
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(CrowdedCluster, "a volume holds its pod in its zone") {
  label("zone", {{"a", "east"}, {"b", "west"}, {"c", "west"}});
  app("db", {"a"});
  pod("db-0").claims = {"data"};
  pin("data", "zone", {"east"});
  CHECK(obstacle() == Naming{"volume", "shop/data", "zone=east"});
  SUBCASE("where another node may be") { label("zone", {{"c", "east"}}); }
  SUBCASE("unless it is ephemeral") {
    pod("db-0").claims = {"db-0-scratch"};
    pin("db-0-scratch", "zone", {"east"});
  }
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(CrowdedCluster, "a host port is taken by protocol and address") {
  app("old", {"b"}, {.host_ports = {{80, "TCP", "10.0.0.1"}}});
  app("web", {"a", "a"}, {.host_ports = {{80, "TCP", ""}}});
  CHECK(obstacle() == Naming{"80/TCP"});
  pod("old-0").needs.host_ports[0].protocol = "UDP";
  CHECK(findings() == "");
  pod("old-0").needs.host_ports[0].protocol = "TCP";
  pod("web-0").needs.host_ports[0].address = pod("web-1").needs.host_ports[0].address = "10.0.0.2";
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(CrowdedCluster, "replicas that shun each other need a node each") {
  app("db", {"a", "b", "c"}, {.anti_affinity = {pods_of_app("db")}});
  CHECK(obstacle() == Naming{"anti-affinity", "app=db", "kubernetes.io/hostname"});
  pod("db-2").ns = "other";
  pod("db-2").needs.anti_affinity[0].namespaces = {"other"};
  CHECK(findings() == "");
  pod("db-0").needs.anti_affinity[0].namespace_selector = Selector{};
  CHECK(findings() == Naming{"blocker NowhereToGo"});
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "a pod that stays keeps others out of its zone, even from a cordoned node") {
  label("zone", {{"b", "west"}, {"c", "west"}});
  node("c").unschedulable = true;
  app("db", {"c"}, {.anti_affinity = {pods_of_app("web", "zone")}});
  app("web", {"a"});
  CHECK(obstacle() == Naming{"other pods", "anti-affinity", "app=web", "zone"});
  label("zone", {{"c", "east"}});
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(CrowdedCluster, "a pod has to get beside those that it seeks, also if they move") {
  app("api", {"a"}, {.affinity = {pods_of_app("cache")}});
  app("cache", {"a"});
  CHECK(findings() == "");
  pod("cache-0").node = "c";
  node("c").unschedulable = true;
  CHECK(obstacle() == Naming{"pod affinity", "app=cache", "kubernetes.io/hostname"});
}

TEST_CASE_FIXTURE(CrowdedCluster,
                  "the first of pods that seek each other goes anywhere, and the rest follow") {
  app("ring", {"a", "a"}, {.requests = {.milli_cpu = 2000}, .affinity = {pods_of_app("ring")}});
  CHECK(findings() == "");
  pod("ring-1").needs.requests.milli_cpu = 2001;
  CHECK(obstacle() == Naming{"CPU"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "what fits only in a lucky order is a warning, or a blocker if few are") {
  node("c").allocatable->milli_cpu = 3000;
  label("disk", {{"b", "ssd"}});
  app("db", {"a"}, selecting("disk", "ssd"));
  pod("db-0").needs.requests.milli_cpu = 4000;
  CHECK(findings() == "");
  // A drain evicts the larger pod first, but a Deployment's is replaced before a StatefulSet's has ended.
  app("web", {"a"}, asking_cpu(1000));
  pod("db-0").owner->kind = pod("web-0").owner->kind = "ReplicaSet";
  CHECK(findings() == "");
  pod("db-0").owner->kind = "StatefulSet";
  CHECK(findings() == Naming{"blocker NowhereToGo: StatefulSet shop/db"});
  CHECK(obstacle() == by_bad_luck);
  // Now it fails only if it comes after all three.
  pod("db-0").needs.requests.milli_cpu = 3000;
  for (const std::string more : {"api", "mail"}) app(more, {"a"}, asking_cpu(1000));
  for (const auto* name : {"web-0", "api-0", "mail-0"}) pod(name).owner->kind = "StatefulSet";
  CHECK(findings() == Naming{"warning PlacementUnknown: StatefulSet shop/db"});
  CHECK(placement().at(0).message == Naming{"order"});
  CHECK_FALSE(findings() == Naming{"blocker"});
  pod("db-0").needs.requests.milli_cpu = 4000;
  pod("web-0").needs.requests.milli_cpu = 10;
  for (int more = 0; more < 20; ++more) app("job" + std::to_string(more), {"a"}, asking_cpu(10));
  CHECK(findings() == Naming{"blocker NowhereToGo: StatefulSet shop/db"});
  CHECK(obstacle() == by_bad_luck);
}

}  // namespace repool::test
