#include "kube/api_cluster.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "kube/addons/addons.hpp"
#include "kube/client/api_status.hpp"
#include "kube/cluster_objects.hpp"
#include "kube/events.hpp"
#include "kube/eviction.hpp"
#include "kube/gates/gates.hpp"
#include "kube/moves/volume_store.hpp"
#include "kube/node_store.hpp"
#include "kube/objects/node_patch.hpp"
#include "kube/objects/objects.hpp"
#include "kube/objects/surge.hpp"
#include "kube/pod_calls.hpp"
#include "kube/volumes.hpp"
#include "kube/webhooks.hpp"
#include "kube/workload_informers.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

WatchHandlers feeding(NodeStore& store) {
  return {.on_list_begin = [&] { store.begin_list(); },
          .on_listed = [&](const nlohmann::json& object) { store.add_listed(node_from(object)); },
          .on_changed = [&](const nlohmann::json& object) { store.watched(node_from(object)); },
          .on_deleted = [&](const nlohmann::json& object) { store.watched_deletion(node_from(object)); },
          .on_list_version = [&](const std::string& version) { store.end_list(version); }};
}

// The server takes an empty precondition for none.
void require_identity(const Node& node, std::string_view action) {
  if (node.uid.empty() || node.resource_version.empty()) {
    throw Error(
        fmt::format("cannot {} node {}: it was not read from the cluster", action, printable(node.name)));
  }
}

class ApiCluster final : public apply::Cluster {
 public:
  ApiCluster(Connection connection, std::function<void()> on_change, const Limits& limits,
             std::stop_token stop)
      : client_(connection, limits),
        on_change_(std::move(on_change)),
        stop_(std::move(stop)),
        addons_(open_addons(client_, std::move(connection), stop_)) {}

  Time now() override { return client_.server_time(); }

  std::vector<Node> nodes() override {
    std::call_once(nodes_started_,
                   [this] { node_watch_.emplace(client_, "/api/v1/nodes", feeding(store_)); });
    node_watch_->require_current(stop_);
    return store_.all();
  }

  Workloads workloads() override { return started_views().read(stop_); }
  bool has_surging_pod() override { return started_views().has_surging_pod(stop_); }

  std::optional<Node> read_node(const std::string& name) override {
    const auto object = fetch_node(name);
    if (!object) return std::nullopt;
    return node_from(*object);
  }

  std::vector<Pod> read_pods_on(const std::string& node) override {
    // An empty name would select the pods that are on no node.
    if (node.empty()) throw Error("cannot list the pods on a node that has no name");
    std::string selector = "spec.nodeName=";
    for (const char letter : node) {
      if (letter == '\\' || letter == ',' || letter == '=') selector += '\\';
      selector += letter;
    }
    return list_pods(with_query("/api/v1/pods", "fieldSelector", selector), [](const Pod&) { return true; });
  }

  std::vector<Pod> read_pods_with_volumes() override { return list_pods("/api/v1/pods", has_volumes); }

  std::vector<Controller> read_jobs() override { return list_jobs(client_, {.stop = stop_}); }

  std::vector<AttachedVolume> read_attached_volumes(const std::string& node) override {
    const auto object = fetch_node(node).value_or(nlohmann::json());
    return list_attached_volumes(client_, node, array_at(object, {"status", "volumesAttached"}), stop_);
  }

  std::vector<PersistentVolume> read_persistent_volumes() override {
    return list_persistent_volumes(client_, {.stop = stop_});
  }

  std::optional<Node> update_node(const Node& before, const Node& after) override {
    require_identity(before, "update");
    nlohmann::json stored_taints;
    if (before.metadata.taints != after.metadata.taints) {
      const auto object = fetch_node(before.name);
      if (!object || node_from(*object).resource_version != before.resource_version) return std::nullopt;
      stored_taints = array_at(*object, {"spec", "taints"});
    }
    auto call = node_call("PATCH", before.name);
    call.body = node_patch(before, after, stored_taints);
    call.content_type = "application/merge-patch+json";
    const auto response = client_.send(call);
    if (response.status == 409) {
      // So that the caller's next try, from `nodes`, does not meet the same conflict.
      fetch_node(before.name);
      return std::nullopt;
    }
    if (is_gone(response, before.name)) {
      store_.saw_gone(before);
      return std::nullopt;
    }
    return node_from(accept_node(call, response, before.name));
  }

  bool delete_node(const Node& node) override {
    require_identity(node, "delete");
    nlohmann::json options{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
    options["preconditions"]["uid"] = node.uid;
    options["preconditions"]["resourceVersion"] = node.resource_version;
    auto call = node_call("DELETE", node.name);
    call.body = to_json_text(options);
    const auto response = client_.send(call);
    const bool accepted = http::succeeded(response);
    if (!accepted && response.status != 409 && !is_gone(response, node.name)) client_.fail(call, response);
    // A finalizer keeps the Node after its deletion is accepted, so only a read shows that it is gone.
    const auto left = is_gone(response, node.name) ? std::nullopt : read_node(node.name);
    if (left && (!accepted || left->uid == node.uid)) return false;
    store_.saw_gone(node);
    return true;
  }

  apply::Eviction evict(const Pod& pod) override { return evict_pod(client_, pod, "", stop_); }
  apply::Eviction evict_if_unready(const Pod& pod) override {
    return evict_pod(client_, pod, pod.unready_version, stop_);
  }
  bool delete_if_unready(const Pod& pod) override { return delete_unready_pod(client_, pod, stop_); }

  std::optional<apply::PodRefusal> start_surge(const Pod& pod, const Surge& surge) override {
    return patch_pod(client_, pod, start_surge_patch(pod, surge), stop_);
  }
  std::optional<apply::PodRefusal> undo_surge(const Pod& pod, const Surge& surge) override {
    const auto stored = parse_or_null(client_.send({.path = pod_path(pod), .stop = stop_}).body);
    return patch_pod(client_, pod, undo_surge_patch(pod, surge, stored), stop_);
  }
  bool start_image_pull(const Pod& source, const std::string& name, const std::string& node,
                        Duration limit) override {
    return kube::start_image_pull(client_, source, name, node, limit, stop_);
  }
  void delete_image_pull(const Pod& pod) override { kube::delete_image_pull(client_, pod, stop_); }

  std::string read_admission(const Pod& pod) override { return kube::read_admission(client_, pod, stop_); }

  ClusterObjects read_cluster_objects(bool with_api_uses) override {
    return kube::read_cluster_objects(client_, with_api_uses, stop_);
  }

  void post_event(const NodeEvent& event) override { events_.post(event); }

  apply::Gates& gates() override { return *gates_; }
  apply::Addons& addons() override { return *addons_; }
  apply::Volumes& local_volumes() override { return *volumes_; }

 private:
  const WorkloadInformers& started_views() {
    std::call_once(workloads_started_, [this] { workload_views_.emplace(client_, on_change_); });
    return *workload_views_;
  }

  std::vector<Pod> list_pods(const std::string& path, bool (*is_wanted)(const Pod&)) {
    std::vector<Pod> pods;
    const auto take = [&](const nlohmann::json& object) {
      if (auto pod = pod_from(object); is_wanted(pod)) pods.push_back(std::move(pod));
    };
    client_.list(path, take, {.on_restart = [&] { pods.clear(); }, .stop = stop_, .outline = &pod_outline()});
    std::ranges::stable_sort(pods, {}, [](const Pod& pod) { return std::tie(pod.ns, pod.name); });
    return pods;
  }

  Call node_call(const char* method, const std::string& name) const {
    return {.method = method, .path = "/api/v1/nodes/" + path_segment(name), .stop = stop_};
  }

  // Any other 404 may be a proxy's, and must not read as a Node that has no lock.
  static bool is_gone(const http::Response& response, const std::string& name) {
    return response.status == 404 && says_not_found(status_of(response), "nodes", name);
  }

  std::optional<nlohmann::json> fetch_node(const std::string& name) {
    const auto known = store_.find(name);
    const auto call = node_call("GET", name);
    const auto response = client_.send(call);
    if (!is_gone(response, name)) return std::make_optional(accept_node(call, response, name));
    if (known) store_.saw_gone(*known);
    return std::nullopt;
  }

  nlohmann::json accept_node(const Call& call, const http::Response& response, const std::string& name) {
    auto object = client_.body_of(call, response);
    const auto node = node_from(object);
    if (node.name != name || node.resource_version.empty()) {
      throw Error(fmt::format("cannot read node {}: the answer is not that Node", printable(name)));
    }
    store_.saw(node);
    return object;
  }

  Client client_;
  std::function<void()> on_change_;
  std::stop_token stop_;
  std::unique_ptr<apply::Gates> gates_ = open_gates(client_, stop_);
  std::unique_ptr<apply::Addons> addons_;
  std::unique_ptr<apply::Volumes> volumes_ = open_volumes(client_, stop_);
  NodeStore store_{on_change_};
  std::once_flag nodes_started_;
  std::once_flag workloads_started_;
  // Last, since their threads use the rest.
  EventWriter events_{client_};
  std::optional<Watch> node_watch_;
  std::optional<WorkloadInformers> workload_views_;
};

}  // namespace

std::shared_ptr<apply::Cluster> open_cluster(Connection connection, std::function<void()> on_change,
                                             const Limits& limits, std::stop_token stop) {
  if (!on_change) on_change = [] {};
  return std::make_shared<ApiCluster>(std::move(connection), std::move(on_change), limits, std::move(stop));
}

}  // namespace repool::kube
