// Surges and image pulls in the in-memory cluster.
#include <algorithm>
#include <tuple>

#include "tests/support/fakes/fake_cluster.hpp"

namespace repool::test {

// Not a call of the timeline: each of those shifts the dice of the schedules that are kept by their seeds.
bool FakeCluster::has_surging_pod() {
  return std::ranges::any_of(pods, [](const auto& entry) { return entry.second.surge.has_value(); });
}

std::optional<apply::PodRefusal> FakeCluster::start_surge(const Pod& pod, const Surge& surge) {
  return timeline_.call("surge " + pod.name, [&] {
    if (patch_refusal || !pods.contains(pod.name)) return patch_refusal;
    if (has_node(pod.node) && is_locked(node(pod.node)))
      timeline_.violations.push_back("surged a pod on the locked " + alias(pod.node));
    timeline_.effects.push_back("surge " + pod.name);
    pods.at(pod.name).labels.erase(keys::template_hash);
    pods.at(pod.name).surge = surge;
    settle();
    return patch_refusal;
  });
}

std::optional<apply::PodRefusal> FakeCluster::undo_surge(const Pod& pod, const Surge& surge) {
  return timeline_.call("undo-surge " + pod.name, [&] {
    if (patch_refusal || !pods.contains(pod.name)) return patch_refusal;
    timeline_.effects.push_back("undo-surge " + pod.name);
    pods.at(pod.name).labels[keys::template_hash] = surge.template_hash;
    pods.at(pod.name).surge.reset();
    delete_surplus(apps_.at(pod.labels.at("app")));
    return patch_refusal;
  });
}

// As a ReplicaSet does: one that is not Ready first, and else the newest.
void FakeCluster::delete_surplus(const FakeApp& app) {
  std::vector<Pod*> owned;
  for (auto& [name, pod] : pods) {
    if (pod.labels.at("app") == app.name && !pod.terminates_at && !pod.surge) owned.push_back(&pod);
  }
  if (std::ssize(owned) <= app.replicas) return settle();
  terminate(
      *std::ranges::max(owned, {}, [](const Pod* pod) { return std::tuple(!pod->ready, pod->created); }));
}

bool FakeCluster::is_at_quota(const FakeApp& app) const {
  return app.quota && std::ranges::count_if(pods, [&](const auto& entry) {
                        return entry.second.labels.at("app") == app.name;
                      }) >= *app.quota;
}

bool FakeCluster::start_image_pull(const Pod& source, const std::string& name, const std::string& node,
                                   Duration /*limit*/) {
  if (!pull_time) return false;
  return timeline_.call("pull-images", [&] {
    if (pods.contains(name) || !has_node(node)) return true;
    timeline_.effects.push_back("pull " + source.labels.at("app") + " onto " + alias(node));
    auto& pod = add_pod(name, node);
    pod.labels[keys::image_pull] = "true";
    pod.phase = PodPhase::Pending;
    pod.ready = false;
    pod.ends_by_itself = true;
    pod.created = timeline_.now();
    timeline_.after(*pull_time, [this, name] {
      if (pods.contains(name)) pods.at(name).phase = PodPhase::Finished;
      timeline_.wake();
    });
    return true;
  });
}

void FakeCluster::delete_image_pull(const Pod& pod) {
  timeline_.call("delete-pull", [&] { remove_pod(pod.name); });
}

}  // namespace repool::test
