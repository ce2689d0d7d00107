// What only Kubernetes itself can confirm: the wording and shape of its answers, its paging and its rights.
#include <fmt/format.h>

#include "kube/api_cluster.hpp"
#include "support/base64.hpp"
#include "tests/integration/kube/scripted_api.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {
namespace {

using EvictionOutcome = apply::Eviction::Outcome;

// The ClusterRole is taken from the example, so that the example is held to what the calls need.
void grant_documented_rights(SandboxCluster& cluster) {
  const auto roles = read_file(REPOOL_SOURCE_DIR "/examples/deploy/drain-rbac.yaml");
  cluster.client().expect({.method = "POST",
                           .path = "/apis/rbac.authorization.k8s.io/v1/clusterroles",
                           .body = roles.substr(0, roles.find("\n---")),
                           .content_type = "application/yaml"});
  // A reconcile, which is the cluster's admin, also deletes Nodes through this adapter.
  cluster.client().expect({.method = "PATCH",
                           .path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/repool-drain",
                           .body = R"([{"op": "add", "path": "/rules/0/verbs/-", "value": "delete"}])",
                           .content_type = "application/json-patch+json"});
  cluster.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", json::parse(R"({
    "metadata": {"name": "repool"}, "roleRef": {"kind": "ClusterRole", "name": "repool-drain"},
    "subjects": [{"kind": "Group", "name": "drainers"}]})"));
}

kube::Connection connection_as(SandboxCluster& real, const std::string& group) {
  const TempDir folder;
  const auto& admin = real.connection();
  return kube::load_kubeconfig({folder.write(
      "config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority-data: "{}"}}}}]
users: [{{name: u, user: {{token: "{}", as: jane, as-groups: [{}]}}}}]
)",
                            admin.server, encode_base64(admin.transport.ca_pem), admin.token, group))});
}

SandboxCluster& shared_cluster() {
  static Sandbox sandbox;
  static SandboxCluster cluster(sandbox, "kube", 3);
  static std::once_flag granted;
  std::call_once(granted, [] {
    grant_documented_rights(cluster);
    kube::Client client(connection_as(cluster, "drainers"));
    REQUIRE(eventually([&] { return client.send({.path = "/api/v1/nodes"}).status == 200; }));
  });
  return cluster;
}

// The adapter has only the documented rights, and pages of two.
struct RealServer {
  RealServer() { real.clear_workloads(); }

  Pod start_pod(const std::string& name) {
    real.create_pod({.name = name, .node = real.node_name(1)});
    real.wait_ready(name, 1);
    return cluster->read_pods_on(real.node_name(1)).at(0);
  }

  SandboxCluster& real = shared_cluster();
  std::shared_ptr<apply::Cluster> cluster =
      kube::open_cluster(connection_as(real, "drainers"), {}, {.page_size = 2});
};

TEST_CASE_FIXTURE(RealServer, "a real server's pages add up to whole lists, which then follow changes") {
  real.create_deployment({.name = "web", .replicas = 5, .node = real.node_name(2)});
  real.wait_ready("web", 5);
  CHECK(cluster->nodes().size() == 3);
  CHECK(cluster->read_pods_on(real.node_name(2)).size() == 5);
  CHECK(cluster->read_pods_on(real.node_name(3)).empty());
  const auto workloads = cluster->workloads();
  CHECK(workloads.pods.size() == 5);
  REQUIRE(workloads.controllers.size() == 2);
  CHECK(workloads.controllers[0].max_unavailable == "25%");
  CHECK(workloads.controllers[1].owner.value().uid == workloads.controllers[0].uid);

  real.create_budget("web", 2);
  CHECK(eventually([&] {
    const auto budgets = cluster->workloads().budgets;
    return budgets.size() == 1 && budgets[0].disruptions_allowed == 2 &&
           covers(budgets[0], workloads.pods[0]);
  }));
}

TEST_CASE_FIXTURE(RealServer, "a real server names the right that is missing, and refuses a wrong token") {
  const auto pod = start_pod("kept");
  const auto stranger = kube::open_cluster(connection_as(real, "strangers"), {});
  CHECK(failure_of([&] { stranger->nodes(); }) == Containing{R"(User "jane" cannot list resource "nodes")"});
  CHECK(failure_of([&] { stranger->evict(pod); }) == Containing{R"(cannot create resource "pods/eviction")"});

  auto connection = real.connection();
  connection.token = "not-the-token";
  CHECK(failure_of([&] { kube::open_cluster(connection, {})->evict(pod); }) == Naming{"HTTP 401"});
}

TEST_CASE_FIXTURE(RealServer, "S13: a real server spares a pod that has the name but another UID") {
  const auto pod = start_pod("successor");
  auto earlier = pod;
  earlier.uid = "00000000-0000-0000-0000-000000000000";
  CHECK(cluster->evict(earlier).outcome == EvictionOutcome::Gone);
  CHECK(real.count_ready("successor") == 1);

  CHECK(cluster->evict(pod).outcome == EvictionOutcome::Accepted);
  REQUIRE(eventually([&] { return !real.exists(pod_path("successor")); }));
  CHECK(cluster->evict(pod).outcome == EvictionOutcome::Gone);
  earlier.ns = "no-such-namespace";
  CHECK(cluster->evict(earlier).outcome == EvictionOutcome::Gone);
}

TEST_CASE_FIXTURE(RealServer, "S15: a real server spares a pod that has got Ready since it was seen") {
  auto pod = start_pod("riser");
  CHECK(pod.unready_version == "");
  pod.unready_version = "1";
  CHECK(cluster->evict_if_unready(pod).outcome == EvictionOutcome::Refused);
  CHECK(real.count_ready("riser") == 1);

  pod.unready_version = real.get(pod_path("riser"))["metadata"]["resourceVersion"];
  CHECK(cluster->evict_if_unready(pod).outcome == EvictionOutcome::Accepted);
}

TEST_CASE_FIXTURE(RealServer, "S16: a real server's refusals, by one budget and by two, are outcomes") {
  real.create_stateful_set({.name = "db", .node = real.node_name(1)});
  real.wait_ready("db", 1);
  const auto pod = cluster->read_pods_on(real.node_name(1)).at(0);
  real.create_budget("db", 0);
  const auto by_one = cluster->evict(pod);
  CHECK(by_one.outcome == EvictionOutcome::Refused);
  CHECK(by_one.message == Containing{"The disruption budget db needs 1 healthy pods"});
  CHECK(by_one.retry_after.count() == 0);

  real.create_budget("db", 1, "second");
  const auto by_two = cluster->evict(pod);
  CHECK(by_two.outcome == EvictionOutcome::Refused);
  CHECK(by_two.message == Containing{"more than one PodDisruptionBudget"});
}

TEST_CASE_FIXTURE(RealServer, "a real server's refusal in a terminating namespace is an outcome") {
  real.post("/api/v1/namespaces",
            json::parse(R"({"metadata": {"name": "ending", "finalizers": ["test.repool.dev/hold"]}})"));
  real.remove("/api/v1/namespaces/ending");
  apply::Eviction eviction;
  CHECK(eventually([&] {
    eviction = cluster->evict({.ns = "ending", .name = "any", .uid = "any"});
    return eviction.outcome == EvictionOutcome::Refused;
  }));
  CHECK(eviction.message == Containing{"being terminated"});
}

TEST_CASE_FIXTURE(RealServer,
                  "S9: a real Node keeps others' taints, and is changed or deleted only as it was read") {
  real.post("/api/v1/nodes",
            json::parse(R"({"metadata": {"name": "loose", "finalizers": ["test.repool.dev/hold"]},
    "spec": {"taints": [{"key": "theirs", "effect": "NoExecute", "timeAdded": "2025-01-01T00:00:00Z"}]}})"));
  const auto stale = cluster->read_node("loose").value();
  // Kubernetes' controllers write to a new Node too, so a try may meet a conflict.
  REQUIRE(eventually([&] {
    const auto before = cluster->read_node("loose").value();
    auto after = before;
    after.metadata.taints.push_back({"ours", "", "PreferNoSchedule"});
    return cluster->update_node(before, after).has_value();
  }));
  const auto taints = real.get(node_path("loose"))["spec"]["taints"].dump();
  CHECK(taints == Containing{R"("key":"theirs","timeAdded":"2025-01-01T00:00:00Z")"});
  CHECK(taints == Containing{R"("key":"ours")"});

  auto cordoned = stale;
  cordoned.unschedulable = true;
  CHECK_FALSE(cluster->update_node(stale, cordoned));
  CHECK_FALSE(cluster->delete_node(stale));
  CHECK_FALSE(real.get(node_path("loose"))["metadata"].contains("deletionTimestamp"));

  REQUIRE(eventually([&] {
    CHECK_FALSE(cluster->delete_node(cluster->read_node("loose").value()));
    return real.get(node_path("loose"))["metadata"].contains("deletionTimestamp");
  }));
  real.patch(node_path("loose"), json::parse(R"({"metadata": {"finalizers": null}})"));
  CHECK_FALSE(cluster->read_node("loose"));
  CHECK(cluster->delete_node(stale));
  CHECK_FALSE(cluster->update_node(stale, cordoned));
}

void create_bound_volume(SandboxCluster& real, const std::string& name, json spec) {
  const auto reaches = [&](const char* phase) {
    return eventually(
        [&] { return real.get("/api/v1/persistentvolumes/" + name)["status"]["phase"] == phase; });
  };
  spec.merge_patch(json::parse(R"({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]})"));
  spec["claimRef"] = {{"namespace", "default"}, {"name", name}};
  real.post("/api/v1/persistentvolumes", {{"metadata", {{"name", name}}}, {"spec", spec}});
  // A claim that the controller meets before its volume waits for the next resync.
  REQUIRE(reaches("Available"));
  auto claim = json::parse(
      R"({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})");
  claim["metadata"]["name"] = claim["spec"]["volumeName"] = name;
  real.post("/api/v1/namespaces/default/persistentvolumeclaims", claim);
  REQUIRE(reaches("Bound"));
}

TEST_CASE_FIXTURE(RealServer,
                  "S18: a real server's attached and local volumes are found, with their claims") {
  const auto node = cluster->read_node(real.node_name(1)).value();
  create_bound_volume(real, "disk",
                      json::parse(R"({"csi": {"driver": "disk.example", "volumeHandle": "1"}})"));
  create_bound_volume(real, "pinned", json::parse(R"({"local": {"path": "/data"}, "nodeAffinity": {"required":
    {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["kube-node-1"]}]}]}}})"));
  const std::string attachments = "/apis/storage.k8s.io/v1/volumeattachments";
  real.post(attachments, json::parse(R"({"metadata": {"name": "disk"},
    "spec": {"attacher": "disk.example", "nodeName": "kube-node-1", "source": {"persistentVolumeName": "disk"}}})"));

  const auto pinned = cluster->read_persistent_volumes().at(1);
  CHECK(pinned.claim == "default/pinned");
  CHECK(pinned.path == "/data");
  CHECK(is_pinned_to(pinned.affinity, node));
  CHECK((cluster->read_attached_volumes(node.name) == std::vector<AttachedVolume>{{"disk", "default/disk"}}));
  CHECK(cluster->read_attached_volumes(real.node_name(2)).empty());
  real.remove(attachments + "/disk");
  CHECK(cluster->read_attached_volumes(node.name).empty());
}

}  // namespace
}  // namespace repool::test
