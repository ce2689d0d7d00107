#include "kube/api_cluster.hpp"

#include <atomic>

#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// A cluster with the Node "n" at version 5, whose watches tell only what a test pushes.
struct ScriptedCluster {
  ScriptedCluster() {
    api.on("GET /api/v1/nodes", {answer_list("5", {api_object("n", "5")})});
    for (const std::string path :
         {"/api/v1/pods", "/api/v1/replicationcontrollers", "/apis/policy/v1/poddisruptionbudgets",
          "/apis/apps/v1/deployments", "/apis/apps/v1/replicasets", "/apis/apps/v1/statefulsets",
          "/api/v1/services", "/api/v1/namespaces", "/api/v1/events", "/apis/batch/v1/jobs",
          "/api/v1/persistentvolumeclaims",
          "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
          "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"}) {
      api.on("GET " + path, {answer_list("5", {})});
    }
  }

  void push_node(const std::string& type, const json& node) {
    api.push("/api/v1/nodes", event_line(type, node));
  }

  std::string versions() const {
    std::string text;
    for (const auto& node : cluster->nodes())
      text += (text.empty() ? "" : " ") + node.name + "@" + node.resource_version;
    return text;
  }

  bool reaches(const std::string& wanted) const {
    return eventually([&] { return versions() == wanted; });
  }

  ScriptedApi api;
  std::atomic<int> wakes = 0;
  std::shared_ptr<apply::Cluster> cluster = kube::open_cluster(
      api.connection(), [this] { ++wakes; }, without_retries());
};

json namespaced(const std::string& ns, const std::string& name, const std::string& more = "{}") {
  auto object = api_object(name, "1", more);
  object["metadata"]["namespace"] = ns;
  return object;
}

TEST_CASE_FIXTURE(ScriptedCluster, "a view starts on its first use, and only once") {
  CHECK(api.server().connections() == 0);
  CHECK(versions() == "n@5");
  CHECK(versions() == "n@5");
  CHECK(api.server().requests().size() == 2);
  cluster->workloads();
  cluster->workloads();
  CHECK(api.server().requests().size() == 2 + 13 * 2);
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "workloads come sorted by namespace and name, with each controller's kind") {
  api.on("GET /api/v1/pods",
         {answer_list("5", {namespaced("a-b", "a"), namespaced("a", "z"), namespaced("a", "b")})});
  api.on("GET /apis/policy/v1/poddisruptionbudgets", {answer_list("5", {namespaced("a", "budget")})});
  api.on("GET /apis/apps/v1/deployments", {answer_list("5", {namespaced("a", "4")})});
  api.on("GET /apis/apps/v1/replicasets", {answer_list("5", {namespaced("a", "3")})});
  api.on("GET /api/v1/replicationcontrollers", {answer_list("5", {namespaced("a", "2")})});
  api.on("GET /apis/apps/v1/statefulsets", {answer_list("5", {namespaced("a", "1")})});
  const auto workloads = cluster->workloads();
  Lines seen;
  for (const auto& pod : workloads.pods) seen.push_back(full_name(pod));
  for (const auto& budget : workloads.budgets) seen.push_back(budget.name);
  for (const auto& controller : workloads.controllers) seen.push_back(controller.kind);
  CHECK(seen == Lines{"a/b", "a/z", "a-b/a", "budget", "StatefulSet", "ReplicationController", "ReplicaSet",
                      "Deployment"});
}

TEST_CASE_FIXTURE(ScriptedCluster, "a view whose first list fails throws that failure, until it is fixed") {
  api.on("GET /apis/apps/v1/statefulsets", {answer_status(403, "Forbidden", "cannot list statefulsets")});
  const auto failure = [&] { return failure_of([&] { cluster->workloads(); }); };
  CHECK(failure() == Naming{"Error:", "GET", "apis/apps/v1/statefulsets"});
  CHECK(failure() == Containing{"cannot list statefulsets"});
  api.on("GET /apis/apps/v1/statefulsets", {answer_list("5", {})});
  CHECK(eventually([&] { return failure() == "(nothing was thrown)"; }));
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "a Node's heartbeat is stored without a wake-up, and a real change wakes") {
  cluster->nodes();
  wakes = 0;
  push_node("MODIFIED", api_object("n", "6"));
  push_node("MODIFIED", api_object("n", "7"));
  REQUIRE(reaches("n@7"));
  CHECK(wakes == 0);
  push_node("MODIFIED", api_object("n", "8", R"({"spec": {"unschedulable": true}})"));
  push_node("DELETED", api_object("n", "9"));
  CHECK(eventually([&] { return wakes == 2; }));
  CHECK(versions().empty());
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "pods wake only for what the model holds, and a new list drops those that went") {
  api.on("GET /api/v1/pods",
         {answer_list("5", {namespaced("a", "p")}), answer_list("9", {namespaced("a", "q")})});
  cluster->workloads();
  wakes = 0;
  api.push("/api/v1/pods",
           event_line("MODIFIED", namespaced("a", "p", R"({"status": {"hostIP": "127.0.0.2"}})")) +
               event_line("ERROR", status_object(410, "Expired", "too old")));
  REQUIRE(eventually([&] { return api.calls("WATCH /api/v1/pods").size() == 2; }));
  CHECK(wakes == 1);
  REQUIRE(cluster->workloads().pods.size() == 1);
  CHECK(cluster->workloads().pods[0].name == "q");

  api.push("/api/v1/pods",
           event_line("MODIFIED", namespaced("a", "q", R"({"status": {"phase": "Running"}})")) +
               event_line("DELETED", namespaced("a", "q")));
  CHECK(eventually([&] { return wakes == 3; }));
  CHECK(cluster->workloads().pods.empty());
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "own writes and reads show at once, and a lagging watch does not undo them") {
  const auto before = cluster->nodes().at(0);
  api.on("PATCH /api/v1/nodes/n", {answer(200, api_object("n", "10"))});
  CHECK(cluster->update_node(before, before).value().resource_version == "10");
  CHECK(versions() == "n@10");
  push_node("MODIFIED", api_object("n", "6"));
  push_node("ADDED", api_object("o", "7"));
  CHECK(reaches("n@10 o@7"));

  api.on("GET /api/v1/nodes/n", {answer(200, api_object("n", "11"))});
  api.on("GET /api/v1/nodes/o", {answer_not_found("nodes", "o")});
  const auto fresh = cluster->read_node("n").value();
  CHECK_FALSE(cluster->read_node("o"));
  CHECK(versions() == "n@11");

  api.on("DELETE /api/v1/nodes/n", {answer(200, {})});
  api.on("GET /api/v1/nodes/n", {answer_not_found("nodes", "n")});
  CHECK(cluster->delete_node(fresh));
  CHECK(versions().empty());
  push_node("MODIFIED", api_object("n", "11"));
  push_node("ADDED", api_object("p", "12"));
  CHECK(reaches("p@12"));
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "S9: an update sends only the differences, and keeps other taints as they are") {
  api.on("GET /api/v1/nodes/n", {answer(200, api_object("n", "5", R"({
    "metadata": {"labels": {"theirs": "1", "old": "1", "ours": "1"}, "annotations": {"theirs": "1"}},
    "spec": {"taints": [{"key": "theirs", "effect": "NoExecute", "timeAdded": "2025-01-01T00:00:00Z"}]}})"))});
  api.on("PATCH /api/v1/nodes/n", {answer(200, api_object("n", "6"))});
  const auto before = cluster->read_node("n").value();
  auto after = before;
  after.metadata.labels = {{"theirs", "1"}, {"ours", "2"}, {"new", ""}};
  cluster->update_node(before, after);
  after = before;
  after.unschedulable = true;
  after.metadata.taints.push_back({"ours", "x", "PreferNoSchedule"});
  cluster->update_node(before, after);

  const auto patches = api.calls("PATCH /api/v1/nodes/n");
  CHECK(patches.at(0).header("content-type") == "application/merge-patch+json");
  CHECK(patches.at(0).body ==
        R"({"metadata":{"labels":{"new":"","old":null,"ours":"2"},"resourceVersion":"5"}})");
  CHECK(patches.at(1).body ==
        R"({"metadata":{"resourceVersion":"5"},"spec":{"taints":[)"
        R"({"effect":"NoExecute","key":"theirs","timeAdded":"2025-01-01T00:00:00Z"},)"
        R"({"effect":"PreferNoSchedule","key":"ours","value":"x"}],"unschedulable":true}})");
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "an update of a Node that has changed or gone gives nothing, and fixes the view") {
  const auto before = cluster->nodes().at(0);
  api.on("PATCH /api/v1/nodes/n",
         {answer_status(409, "Conflict", "modified"), answer_not_found("nodes", "n")});
  api.on("GET /api/v1/nodes/n", {answer(200, api_object("n", "8"))});
  CHECK_FALSE(cluster->update_node(before, before));
  CHECK(versions() == "n@8");
  CHECK_FALSE(cluster->update_node(before, before));
  CHECK(versions().empty());
}

TEST_CASE_FIXTURE(ScriptedCluster, "S8: a Node is deleted only at the UID and version at which it was read") {
  const auto node = cluster->nodes().at(0);
  api.on("DELETE /api/v1/nodes/n",
         {answer_status(409, "Conflict", "modified"), answer_not_found("nodes", "n")});
  api.on("GET /api/v1/nodes/n", {answer(200, api_object("n", "8"))});
  CHECK_FALSE(cluster->delete_node(node));
  CHECK(versions() == "n@8");
  CHECK(
      api.calls("DELETE /api/v1/nodes/n").at(0).body ==
      R"({"apiVersion":"v1","kind":"DeleteOptions","preconditions":{"resourceVersion":"5","uid":"uid-n"}})");
  CHECK(cluster->delete_node(node));

  const Node unread{.name = "n"};
  CHECK(failure_of([&] { cluster->delete_node(unread); }) == Naming{"delete", "n", "not read"});
  CHECK(failure_of([&] { cluster->update_node(unread, unread); }) == Naming{"n", "not read"});
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "S8: only the API's own NotFound for that Node reads as a Node that is gone") {
  const auto node = cluster->nodes().at(0);
  for (const auto& reply :
       {answer_text(404, "default backend - 404"), answer(404, {{"message", "no route"}}),
        answer_status(404, "NotFound", "the server could not find the requested resource"),
        answer_not_found("clusters", "n"), answer_not_found("nodes", "other"), answer_text(503, "down"),
        Handler(hang_up)}) {
    for (const std::string method : {"GET", "PATCH", "DELETE"}) api.on(method + " /api/v1/nodes/n", {reply});
    CHECK(failure_of([&] { cluster->read_node("n"); }) == Naming{"GET", "api/v1/nodes/n"});
    CHECK(failure_of([&] { cluster->update_node(node, node); }) == Naming{"PATCH", "api/v1/nodes/n"});
    CHECK(failure_of([&] { cluster->delete_node(node); }) == Naming{"DELETE", "api/v1/nodes/n"});
  }
  api.on("GET /api/v1/nodes/n", {answer_text(200, "{}")});
  CHECK(failure_of([&] { cluster->read_node("n"); }) == Naming{"n", "not that Node"});
  CHECK(versions() == "n@5");
}

TEST_CASE_FIXTURE(ScriptedCluster, "S30: a name stays a name in a URL and in a selector") {
  for (const std::string name : {"", "..", "n/status"}) {
    CHECK(failure_of([&] { cluster->read_node(name); }) == Naming{'"' + name + '"', "Kubernetes object"});
  }
  api.on("GET /api/v1/nodes/a%3Fb%23c%20d", {answer_not_found("nodes", "a?b#c d")});
  CHECK_FALSE(cluster->read_node("a?b#c d"));
  cluster->read_pods_on("a,b=c&d");
  CHECK(api.calls("GET /api/v1/pods").at(0).target ==
        "/api/v1/pods?fieldSelector=spec.nodeName%3Da%5C%2Cb%5C%3Dc%26d&limit=500");
}

TEST_CASE_FIXTURE(ScriptedCluster,
                  "S12: a node's pods are read whole from the server, and not from a cache") {
  api.on("GET /api/v1/pods",
         {answer_list("5", {namespaced("a", "p")}, "next"), answer_status(410, "Expired", "old"),
          answer_list("9", {namespaced("b", "q"), namespaced("a", "p")})});
  Lines names;
  for (const auto& pod : cluster->read_pods_on("n")) names.push_back(full_name(pod));
  CHECK(names == Lines{"a/p", "b/q"});
  CHECK(api.calls("GET /api/v1/pods").at(2).target ==
        "/api/v1/pods?fieldSelector=spec.nodeName%3Dn&limit=500");
}

TEST_CASE("a stop ends a cluster's calls that wait on the server") {
  ScriptedApi api;
  std::stop_source source;
  api.on("GET /api/v1/nodes", {[&](Exchange& exchange) {
           source.request_stop();
           exchange.hang();
         }});
  const auto cluster = kube::open_cluster(api.connection(), {}, {.silence = 1h, .call = 1h, .first_list = 1h},
                                          source.get_token());
  CHECK(failure_of([&] { cluster->nodes(); }) == Naming{"Unavailable:", "/api/v1/nodes", "stopped"});
  CHECK(failure_of([&] { cluster->read_node("n"); }) == Naming{"stopped"});
}

}  // namespace
}  // namespace repool::test
