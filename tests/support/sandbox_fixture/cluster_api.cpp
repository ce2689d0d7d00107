#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

using nlohmann::json;

namespace {

constexpr const char* pods_path = "/api/v1/namespaces/default/pods";
constexpr const char* budgets_path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

// A test's own calls outlast an election in etcd, or a restart of the API server.
constexpr kube::Limits patient{.retry_for = 90s, .longest_pause = 500ms};

std::string apps_path(const std::string& kind) { return "/apis/apps/v1/namespaces/default/" + kind; }

void await_state(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw Error("gave up waiting until " + what);
}

json pod_of(const App& app) {
  return {{"metadata", {{"labels", {{"app", app.name}}}, {"annotations", app.annotations}}},
          {"spec",
           {{"containers", json::array({{{"name", "main"}, {"image", "sandbox.invalid/" + app.name}}})},
            {"nodeSelector", app.node_selector},
            {"nodeName", app.node},
            {"terminationGracePeriodSeconds", app.grace_seconds}}}};
}

json controller_of(const App& app, json spec) {
  spec["selector"] = {{"matchLabels", {{"app", app.name}}}};
  spec["template"] = pod_of(app);
  return {{"metadata", {{"name", app.name}}}, {"spec", spec}};
}

bool has_readiness_taint(const json& node) {
  return std::ranges::any_of(node.at("spec").value("taints", json::array()), [](const json& taint) {
    return taint.at("key") == "node.kubernetes.io/not-ready" ||
           taint.at("key") == "node.kubernetes.io/unreachable";
  });
}

}  // namespace

std::string node_path(const std::string& name) { return "/api/v1/nodes/" + name; }

std::string pod_path(const std::string& name) { return fmt::format("{}/{}", pods_path, name); }

std::string condition_status(const json& object, const std::string& type) {
  for (const auto& condition : object.value("/status/conditions"_json_pointer, json::array())) {
    if (condition.at("type") == type) return condition.at("status");
  }
  return "";
}

ClusterApi::ClusterApi(const SandboxFolder& sandbox, const std::string& cluster)
    : kubeconfig_file_(
          sandbox.scratch().write(cluster + ".kubeconfig", sandbox::kubeconfig(sandbox.dir(), cluster))),
      connection_(kube::load_kubeconfig({.file = kubeconfig_file_})),
      client_(std::make_unique<kube::Client>(connection_, patient)) {}

json ClusterApi::get(const std::string& path) { return client().expect({.path = path}); }

bool ClusterApi::exists(const std::string& path) {
  const kube::Call call{.path = path};
  const auto response = client().send(call);
  if (response.status != 200 && response.status != 404) client().fail(call, response);
  return response.status == 200;
}

json ClusterApi::post(const std::string& path, const json& object) {
  return client().expect({.method = "POST", .path = path, .body = object.dump()});
}

json ClusterApi::patch(const std::string& path, const json& changes) {
  return client().expect({.method = "PATCH",
                          .path = path,
                          .body = changes.dump(),
                          .content_type = "application/merge-patch+json"});
}

void ClusterApi::remove(const std::string& path) {
  const kube::Call call{.method = "DELETE", .path = path};
  const auto response = client().send(call);
  if (!http::succeeded(response) && response.status != 404) client().fail(call, response);
}

void ClusterApi::create_deployment(const App& app) {
  post(apps_path("deployments"), controller_of(app, {{"replicas", app.replicas}}));
}

void ClusterApi::create_stateful_set(const App& app) {
  post(apps_path("statefulsets"), controller_of(app, {{"replicas", app.replicas},
                                                      {"serviceName", app.name},
                                                      {"podManagementPolicy", "Parallel"}}));
}

void ClusterApi::create_daemon_set(const App& app) {
  post(apps_path("daemonsets"), controller_of(app, json::object()));
}

void ClusterApi::create_pod(const App& app) {
  auto pod = pod_of(app);
  pod["metadata"]["name"] = app.name;
  post(pods_path, pod);
}

void ClusterApi::create_budget(const std::string& app, int max_unavailable, const std::string& name) {
  const auto& budget = name.empty() ? app : name;
  post(budgets_path,
       {{"metadata", {{"name", budget}}},
        {"spec", {{"maxUnavailable", max_unavailable}, {"selector", {{"matchLabels", {{"app", app}}}}}}}});
  await_state(fmt::format("budget {} has a status", budget), [&] {
    return get(fmt::format("{}/{}", budgets_path, budget)).at("status").value("observedGeneration", 0) > 0;
  });
}

json ClusterApi::pods(const std::string& app) {
  return get(kube::with_query(pods_path, "labelSelector", "app=" + app)).at("items");
}

int ClusterApi::count_ready(const std::string& app) {
  return static_cast<int>(std::ranges::count_if(pods(app), [](const json& pod) {
    return condition_status(pod, "Ready") == "True" && !pod.at("metadata").contains("deletionTimestamp");
  }));
}

void ClusterApi::wait_ready(const std::string& app, int count) {
  await_state(fmt::format("{} pods of {} are Ready", count, app), [&] { return count_ready(app) == count; });
}

void ClusterApi::clear_workloads() {
  remove(budgets_path);
  // A controller that has not yet seen its deletion may still make a ReplicaSet or a pod.
  await_state("the namespace is empty", [&] {
    bool empty = true;
    for (const auto& path : {apps_path("deployments"), apps_path("statefulsets"), apps_path("daemonsets"),
                             apps_path("replicasets"), std::string(pods_path)}) {
      if (get(path + "?limit=1").at("items").empty()) continue;
      remove(path + "?gracePeriodSeconds=0");
      empty = false;
    }
    return empty;
  });
}

void ClusterApi::wait_node(const std::string& node, const std::string& status) {
  await_state(fmt::format("node {} has Ready={}", node, status), [&] {
    const auto found = get(node_path(node));
    return condition_status(found, "Ready") == status && (status != "True" || !has_readiness_taint(found));
  });
}

void ClusterApi::set_unreachable(const std::string& node, bool unreachable) {
  const auto value = unreachable ? json("true") : json();
  patch(node_path(node), {{"metadata", {{"annotations", {{sandbox::unreachable_annotation, value}}}}}});
  wait_node(node, unreachable ? "Unknown" : "True");
}

}  // namespace repool::test
