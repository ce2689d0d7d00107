#include "tests/integration/placement/real_scheduler.hpp"

#include <algorithm>
#include <functional>
#include <future>

#include "kube/cluster_objects.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/pod_requirements.hpp"
#include "model/error.hpp"

namespace repool::test {
namespace {

using kube::text_at;
using nlohmann::json;

std::string collection_for(const json& object, const std::string& resource) {
  const auto ns = text_at(object, {"metadata", "namespace"});
  return "/api/v1/" + (ns.empty() ? "" : "namespaces/" + ns + "/") + resource;
}

// Trials side by side, and the objects of each in their order.
void create_all(ClusterApi& cluster, std::vector<Trial>& trials, std::vector<json> Trial::*objects,
                const std::string& resource) {
  constexpr std::size_t workers = 4;
  std::vector<std::future<void>> running;
  running.reserve(workers);
  for (std::size_t worker = 0; worker < workers; ++worker) {
    running.push_back(std::async(std::launch::async, [&, worker] {
      for (auto index = worker; index < trials.size(); index += workers) {
        for (auto& object : trials[index].*objects)
          object = cluster.post(collection_for(object, resource), object);
      }
    }));
  }
  for (auto& worker : running) worker.get();
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition, 10min)) throw Error("gave up waiting until " + what);
}

// Returns the list once `is_done` holds for all in it. Waiting on the last that is not spares most lists.
json await_all(ClusterApi& cluster, const std::string& resource, const std::string& fields,
               const std::function<bool(const json&)>& is_done) {
  while (true) {
    auto items = cluster.get(kube::with_query("/api/v1/" + resource, "fieldSelector", fields)).at("items");
    const json* last = nullptr;
    const auto version = [](const json& item) {
      return std::stol(text_at(item, {"metadata", "resourceVersion"}));
    };
    for (const auto& item : items) {
      if (!is_done(item) && (last == nullptr || version(item) > version(*last))) last = &item;
    }
    if (last == nullptr) return items;
    const auto path = collection_for(*last, resource) + "/" + text_at(*last, {"metadata", "name"});
    wait_until(path + " is dealt with", [&] { return is_done(cluster.get(path)); });
  }
}

// Those that it has refused.
json await_scheduler(ClusterApi& cluster) {
  return await_all(cluster, "pods", "spec.nodeName=", [](const json& pod) {
    return !condition_status(pod, "PodScheduled").empty();
  });
}

// A pod that came before the one it seeks, or that evens out its spread, is tried again only after a while.
// One made anew is tried at once.
void retry_seekers(ClusterApi& cluster) {
  auto refused = await_scheduler(cluster);
  for (auto before = refused.size() + 1; refused.size() < before; refused = await_scheduler(cluster)) {
    before = refused.size();
    for (auto& pod : refused) {
      if (kube::value_at(pod, {"spec", "affinity", "podAffinity"}).is_null() &&
          !pod["spec"].contains("topologySpreadConstraints"))
        continue;
      const auto pods = collection_for(pod, "pods");
      cluster.remove(pods + "/" + text_at(pod, {"metadata", "name"}) + "?gracePeriodSeconds=0");
      pod["metadata"].erase("resourceVersion");
      cluster.post(pods, pod);
    }
  }
}

// As a drain sends them: the first replica of each workload by its rank, and then each next one, as they
// come.
void sort_as_evicted(std::vector<json>& pods) {
  std::map<std::string, int> earlier;
  std::vector<std::pair<std::pair<int, decltype(placing_rank({}))>, json>> ranked;
  for (auto& pod : pods) {
    const int replica = earlier[text_at(pod, {"metadata", "labels", "app"})]++;
    auto needs = kube::needs_from(pod);
    // The server makes a request of this limit.
    if (pod.dump().find("limits") != std::string::npos) needs.requests.other["gpu"] = 1;
    ranked.emplace_back(std::pair(replica, placing_rank(replica == 0 ? needs : PodNeeds())), std::move(pod));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::ranges::transform(ranked, pods.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

SchedulerResult ask_scheduler(ClusterApi& cluster, std::vector<Trial>& trials) {
  const std::string namespaces = "/api/v1/namespaces";
  cluster.post(namespaces, {{"metadata", {{"name", other_namespace}}}});
  create_all(cluster, trials, &Trial::volumes, "persistentvolumes");
  create_all(cluster, trials, &Trial::claims, "persistentvolumeclaims");
  create_all(cluster, trials, &Trial::nodes, "nodes");
  wait_until("the namespace takes pods",
             [&] { return cluster.exists(namespaces + "/" + other_namespace + "/serviceaccounts/default"); });
  await_all(cluster, "persistentvolumeclaims", "", [](const json& claim) {
    return text_at(claim, {"status", "phase"}) == "Bound";
  });
  for (auto& trial : trials) sort_as_evicted(trial.moving);
  for (const auto pods : {&Trial::running, &Trial::pending, &Trial::moving})
    create_all(cluster, trials, pods, "pods");
  retry_seekers(cluster);

  SchedulerResult result{.cluster_objects = kube::read_cluster_objects(cluster.client(), false, {})};
  cluster.client().list("/api/v1/pods", [&](const json& pod) {
    result.node_by_pod[text_at(pod, {"metadata", "name"})] = text_at(pod, {"spec", "nodeName"});
  });
  return result;
}

}  // namespace repool::test
