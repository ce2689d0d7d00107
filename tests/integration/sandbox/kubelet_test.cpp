// The stand-in kubelets, against the shared control plane.
#include <nlohmann/json.hpp>

#include <set>

#include "kube/objects/fields.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "tests/integration/sandbox/shared.hpp"

namespace repool::test {

using kube::text_at;
using nlohmann::json;

namespace {

struct OnCluster {
  ~OnCluster() { CHECK_NOTHROW(cluster.clear_workloads()); }

  std::string phase(const std::string& pod) {
    return text_at(cluster.get(pod_path(pod)), {"status", "phase"});
  }
  bool terminating(const std::string& pod) {
    return cluster.get(pod_path(pod)).at("metadata").contains("deletionTimestamp");
  }
  bool becomes_gone(const std::string& pod) {
    return eventually([&] { return !cluster.exists(pod_path(pod)); });
  }
  void annotate(const std::string& pod, const std::string& key, const json& value) {
    cluster.patch(pod_path(pod), {{"metadata", {{"annotations", {{key, value}}}}}});
  }
  // Pods are taken in turn, so once a later one has come and gone, the earlier ones have had theirs.
  void let_kubelets_catch_up() {
    cluster.create_pod({.name = "latecomer", .node = healthy});
    cluster.wait_ready("latecomer", 1);
    cluster.remove(pod_path("latecomer"));
    REQUIRE(becomes_gone("latecomer"));
  }

  SandboxCluster& cluster = shared_cluster();
  std::string healthy = cluster.node_name(1);
};

// So that other test cases' pods stay away.
NodeMetadata reserved() { return {.taints = {{"reserved", "yes", "NoSchedule"}}}; }

}  // namespace

TEST_CASE_FIXTURE(OnCluster, "a Node carries its metadata, its spec's capacity and the version asked for") {
  auto metadata = reserved();
  metadata.labels = {{"tier", "web"}, {"empty", ""}};
  metadata.annotations = {{"note", "two\nlines \"quoted\""}};
  const auto machine = cluster.add_node(metadata, {.server_type = "cax21", .cpu_count = 3, .memory_gb = 5});
  const auto path = node_path(machine.identity.name);
  const auto node = cluster.get(path);
  const auto labels = kube::text_map_at(node, {"metadata", "labels"});
  CHECK(labels.at("tier") == "web");
  CHECK(labels.at("empty").empty());
  CHECK(labels.at("kubernetes.io/hostname") == machine.identity.name);
  CHECK(labels.at("kubernetes.io/os") == "linux");
  CHECK(labels.at("kubernetes.io/arch") == "arm64");
  CHECK(text_at(node, {"metadata", "annotations", "note"}) == metadata.annotations.at("note"));
  CHECK(node.at("spec").at("taints") == R"([{"key":"reserved","value":"yes","effect":"NoSchedule"}])"_json);
  CHECK(text_at(node, {"status", "allocatable", "pods"}) == "110");
  CHECK(text_at(node, {"status", "allocatable", "cpu"}) == "3");
  CHECK(text_at(node, {"status", "allocatable", "memory"}) == "5Gi");
  CHECK(text_at(node, {"status", "nodeInfo", "kubeletVersion"}) == "v1.34.3");

  cluster.hosts().upgrade(machine, {1, 35, 2});
  cluster.hosts().join(machine, SandboxCluster::version, {});
  const auto again = cluster.get(path);
  CHECK(text_at(again, {"metadata", "uid"}) == text_at(node, {"metadata", "uid"}));
  CHECK(text_at(again, {"status", "nodeInfo", "kubeletVersion"}) == "v1.35.2");
}

TEST_CASE_FIXTURE(OnCluster, "a Node's Lease is renewed") {
  const auto lease = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/" + healthy;
  REQUIRE(eventually([&] { return cluster.exists(lease); }));
  const auto first = text_at(cluster.get(lease), {"spec", "renewTime"});
  CHECK(eventually([&] { return text_at(cluster.get(lease), {"spec", "renewTime"}) > first; }));
}

TEST_CASE_FIXTURE(OnCluster, "Ready is restored if the node controller took it away") {
  const auto unknown = R"({"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}})"_json;
  REQUIRE(condition_status(cluster.patch(node_path(healthy) + "/status", unknown), "Ready") == "Unknown");
  CHECK_NOTHROW(cluster.wait_node(healthy));
}

TEST_CASE_FIXTURE(OnCluster, "a broken server type is never Ready and starts no pod") {
  const auto name = cluster.add_node({}, {.server_type = "broken-large"}).identity.name;
  cluster.create_pod({.name = "stuck", .node = name});
  let_kubelets_catch_up();
  CHECK(condition_status(cluster.get(node_path(name)), "Ready") == "False");
  CHECK(phase("stuck") == "Pending");
}

TEST_CASE_FIXTURE(OnCluster, "a deleted Node comes back only by another join") {
  const auto machine = cluster.add_node(reserved());
  const auto path = node_path(machine.identity.name);
  cluster.remove(path);
  let_kubelets_catch_up();
  CHECK_FALSE(cluster.exists(path));

  cluster.hosts().join(machine, SandboxCluster::version, reserved());
  cluster.create_pod({.name = "back", .node = machine.identity.name});
  CHECK_NOTHROW(cluster.wait_ready("back", 1));
}

TEST_CASE_FIXTURE(OnCluster, "a machine that is off or gone leaves its Node and pods alone") {
  const auto machine = cluster.add_node(reserved());
  const auto& name = machine.identity.name;
  cluster.create_pod({.name = "old", .node = name});
  cluster.wait_ready("old", 1);
  SUBCASE("powered off") { cluster.machines().power_off(machine); }
  SUBCASE("destroyed") { cluster.machines().destroy(machine); }
  cluster.remove(pod_path("old"));
  cluster.create_pod({.name = "new", .node = name});
  let_kubelets_catch_up();
  CHECK(terminating("old"));
  CHECK(phase("new") == "Pending");
  CHECK(cluster.exists(node_path(name)));
  CHECK(error_of([&] { cluster.hosts().join(machine, {}, {}); }) == Naming{name, "powered off"});
}

TEST_CASE_FIXTURE(OnCluster, "S6: a new machine takes over the Node of its name, and the lock on it stays") {
  const auto first = cluster.add_node({.labels = {{keys::lock, ""}}, .taints = reserved().taints});
  cluster.machines().destroy(first);
  const auto second = cluster.machines().create(first.identity, {});
  cluster.create_pod({.name = "waiting", .node = first.identity.name});
  let_kubelets_catch_up();
  CHECK(phase("waiting") == "Pending");

  cluster.hosts().join(second, SandboxCluster::version, {});
  cluster.wait_ready("waiting", 1);
  CHECK(cluster.get(node_path(first.identity.name)).at("metadata").at("labels").contains(keys::lock));
}

TEST_CASE_FIXTURE(OnCluster, "a Node that is not the sandbox's is left alone") {
  const auto machine = cluster.machines().create(identity_of("shared", Role::Compute, 99), {});
  const auto& name = machine.identity.name;
  cluster.post("/api/v1/nodes", {{"metadata", {{"name", name}}}});
  cluster.create_pod({.name = "foreign", .node = name});
  CHECK(error_of([&] { cluster.hosts().join(machine, {}, {}); }) ==
        Naming{name, "Node", "not the sandbox's"});
  let_kubelets_catch_up();
  CHECK(condition_status(cluster.get(node_path(name)), "Ready").empty());
  CHECK(phase("foreign") == "Pending");
  cluster.remove(node_path(name));
}

TEST_CASE_FIXTURE(OnCluster, "an unreachable node is silent until the annotation goes") {
  const auto name = cluster.add_node(reserved()).identity.name;
  cluster.create_pod({.name = "held", .node = name});
  cluster.wait_ready("held", 1);
  cluster.set_unreachable(name, true);
  cluster.remove(pod_path("held"));
  let_kubelets_catch_up();
  CHECK(terminating("held"));

  cluster.set_unreachable(name, false);
  CHECK(becomes_gone("held"));
}

TEST_CASE_FIXTURE(OnCluster, "a burst of pods of every kind becomes Ready, each with its own address") {
  const StringMap first{{"kubernetes.io/hostname", healthy}};
  cluster.create_deployment({.name = "web", .replicas = 150});
  cluster.create_stateful_set({.name = "db", .replicas = 3});
  cluster.create_daemon_set({.name = "agent", .node_selector = first});
  cluster.wait_ready("web", 150);
  cluster.wait_ready("db", 3);
  cluster.wait_ready("agent", 1);
  std::set<std::string> addresses;
  for (const auto& pod : cluster.pods("web")) addresses.insert(text_at(pod, {"status", "podIP"}));
  CHECK(addresses.size() == 150);
  CHECK(cluster.pods("db").at(0).at("status").at("containerStatuses").at(0).at("ready") == true);

  cluster.remove("/apis/apps/v1/namespaces/default/deployments/web");
  CHECK(eventually([&] { return cluster.pods("web").empty(); }));
}

TEST_CASE_FIXTURE(OnCluster, "Kubernetes' own budgets hold for stand-in pods") {
  cluster.create_stateful_set({.name = "db", .replicas = 2});
  cluster.wait_ready("db", 2);
  cluster.create_budget("db", 0);
  const json eviction{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", {{"name", "db-0"}}}};
  const auto answer = cluster.client().send(
      {.method = "POST", .path = pod_path("db-0") + "/eviction", .body = eviction.dump(), .retry = false});
  CHECK(answer.status == 429);
}

TEST_CASE_FIXTURE(OnCluster, "ready-after holds a pod until it is over or changed") {
  cluster.create_pod({.name = "slow", .annotations = {{sandbox::ready_after_annotation, "1h"}}});
  REQUIRE(eventually([&] { return phase("slow") == "Running"; }));
  let_kubelets_catch_up();
  CHECK(cluster.count_ready("slow") == 0);

  annotate("slow", sandbox::ready_after_annotation, "1500ms");
  cluster.wait_ready("slow", 1);
  annotate("slow", sandbox::ready_after_annotation, "1h");
  cluster.wait_ready("slow", 0);
  annotate("slow", sandbox::ready_after_annotation, nullptr);
  cluster.wait_ready("slow", 1);
}

TEST_CASE_FIXTURE(OnCluster, "stop-after holds a terminating pod, but not beyond its grace period") {
  const StringMap slow{{sandbox::stop_after_annotation, "1h"}};
  cluster.create_pod({.name = "patient", .annotations = slow, .grace_seconds = 3600});
  cluster.create_pod({.name = "hurried", .annotations = slow, .grace_seconds = 1});
  for (const char* name : {"patient", "hurried"}) {
    cluster.wait_ready(name, 1);
    cluster.remove(pod_path(name));
  }
  CHECK(becomes_gone("hurried"));
  CHECK(terminating("patient"));
  annotate("patient", sandbox::stop_after_annotation, "0");
  CHECK(becomes_gone("patient"));
}

TEST_CASE_FIXTURE(OnCluster, "an annotation that is not a duration counts as 0, and an Event says so") {
  cluster.create_pod({.name = "typo", .annotations = {{sandbox::ready_after_annotation, "5 minutes"}}});
  cluster.wait_ready("typo", 1);
  json events;
  eventually([&] {
    events = cluster.get("/api/v1/namespaces/default/events?fieldSelector=reason=InvalidAnnotation");
    return !events.at("items").empty();
  });
  REQUIRE(events.at("items").size() == 1);
  CHECK(text_at(events.at("items").at(0), {"message"}) ==
        Naming{sandbox::ready_after_annotation, "duration"});
}

TEST_CASE_FIXTURE(OnCluster, "a pod that has finished stays so") {
  cluster.create_pod({.name = "done"});
  cluster.wait_ready("done", 1);
  cluster.patch(pod_path("done") + "/status",
                R"({"status":{"phase":"Succeeded","conditions":[{"type":"Ready","status":"False"}]}})"_json);
  let_kubelets_catch_up();
  CHECK(phase("done") == "Succeeded");
  CHECK(cluster.count_ready("done") == 0);
}

TEST_CASE_FIXTURE(OnCluster, "init containers complete, and a readiness gate holds the pod until it opens") {
  cluster.post("/api/v1/namespaces/default/pods", R"({
    "metadata": {"name": "gated", "labels": {"app": "gated"}},
    "spec": {"readinessGates": [{"conditionType": "example.com/open"}],
             "initContainers": [{"name": "once", "image": "i"},
                                {"name": "sidecar", "image": "i", "restartPolicy": "Always"}],
             "containers": [{"name": "main", "image": "i"}]}})"_json);
  REQUIRE(eventually([&] { return phase("gated") == "Running"; }));
  const auto init = cluster.get(pod_path("gated")).at("status").at("initContainerStatuses");
  CHECK(init.at(0).at("state").contains("terminated"));
  CHECK(init.at(1).at("state").contains("running"));
  CHECK(cluster.count_ready("gated") == 0);

  cluster.patch(pod_path("gated") + "/status",
                R"({"status":{"conditions":[{"type":"example.com/open","status":"True"}]}})"_json);
  cluster.wait_ready("gated", 1);
}

TEST_CASE_FIXTURE(OnCluster, "a Job that waits for its pod's outcome lets a deleted pod go") {
  const std::string jobs = "/apis/batch/v1/namespaces/default/jobs";
  cluster.post(jobs, R"({
    "metadata": {"name": "batch"},
    "spec": {"podReplacementPolicy": "Failed", "backoffLimit": 0, "template": {
      "metadata": {"labels": {"app": "batch"}},
      "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "i"}]}}}})"_json);
  cluster.wait_ready("batch", 1);
  const auto pod = text_at(cluster.pods("batch").at(0), {"metadata", "name"});
  cluster.remove(pod_path(pod));
  CHECK(becomes_gone(pod));
  cluster.remove(jobs + "/batch");
}

}  // namespace repool::test
