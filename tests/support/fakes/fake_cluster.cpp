// The port's calls and the Nodes. Workloads are in fake_workloads.cpp.
#include "tests/support/fakes/fake_cluster.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {
namespace {

bool has_taint(const Node& node, const std::string& key) {
  return std::ranges::count(node.metadata.taints, key, &Taint::key) > 0;
}

}  // namespace

std::vector<Node> FakeCluster::nodes() {
  return timeline_.call("nodes", [&] {
    if (stale_nodes) return *stale_nodes;
    std::vector<Node> list;
    list.reserve(nodes_.size());
    for (const auto& [name, node] : nodes_) list.push_back(node);
    return list;
  });
}

Workloads FakeCluster::workloads() {
  return timeline_.call("workloads",
                        [&] { return stale_workloads ? *stale_workloads : current_workloads(); });
}

std::optional<Node> FakeCluster::read_node(const std::string& name) {
  return timeline_.call("read-node", name, [&] {
    return nodes_.contains(name) ? std::optional(nodes_.at(name)) : std::nullopt;
  });
}

std::vector<Pod> FakeCluster::read_pods_on(const std::string& node) {
  return timeline_.call("read-pods", node, [&] {
    auto list = current_workloads().pods;
    std::erase_if(list, [&](const Pod& pod) { return pod.node != node; });
    return list;
  });
}

std::vector<AttachedVolume> FakeCluster::read_attached_volumes(const std::string& node) {
  return timeline_.call("read-attached", node, [&] {
    std::vector<AttachedVolume> attached;
    for (const auto& volume : volumes[volumes.contains(node) ? node : alias(node)]) {
      if (volume.attached) attached.push_back({volume.name, volume.claim});
    }
    return attached;
  });
}

std::vector<PersistentVolume> FakeCluster::persistent_volumes() const {
  auto all = volume_port.persistent_volumes();
  all.insert(all.end(), other_volumes.begin(), other_volumes.end());
  for (const auto& [node, held] : volumes) {
    const NodeTerm only_there{
        .labels = {{.key = keys::hostname, .values = {has_node(node) ? resolve(node) : node}}}};
    for (const auto& volume : held) {
      if (volume.local) all.push_back({volume.name, volume.claim, {only_there}});
    }
  }
  return all;
}

std::vector<PersistentVolume> FakeCluster::read_persistent_volumes() {
  return timeline_.call("read-volumes", [&] { return persistent_volumes(); });
}

std::vector<Pod> FakeCluster::read_pods_with_volumes() {
  return timeline_.call("read-all-pods", [&] {
    auto found = current_workloads().pods;
    std::erase_if(found, std::not_fn(has_volumes));
    return found;
  });
}

std::vector<Controller> FakeCluster::read_jobs() {
  return timeline_.call("read-jobs", [&] { return jobs; });
}

std::string FakeCluster::read_admission(const Pod& pod) {
  return timeline_.call("read-admission", [&] {
    const auto refusal = admission_refusals.find(pod.labels.at("app"));
    return refusal == admission_refusals.end() ? "" : refusal->second;
  });
}

ClusterObjects FakeCluster::read_cluster_objects(bool with_api_uses) {
  return timeline_.call("read-fixtures", [&] {
    return ClusterObjects{.volumes = persistent_volumes(),
                          .api_uses = with_api_uses ? api_uses : std::vector<ApiUse>(),
                          .jobs = jobs};
  });
}

std::optional<Node> FakeCluster::update_node(const Node& before, const Node& after) {
  const auto who = alias(before.name);
  return timeline_.call("update-node", before.name, [&]() -> std::optional<Node> {
    if (!nodes_.contains(before.name) || node(before.name).resource_version != before.resource_version)
      return {};
    const auto appears = [&](const char* key) { return has_taint(after, key) && !has_taint(before, key); };
    if (appears(keys::outgoing)) timeline_.effects.push_back("taint " + who);
    if (appears(keys::out_of_service)) timeline_.effects.push_back("out-of-service " + who);
    if (after.unschedulable != before.unschedulable) {
      timeline_.effects.push_back((after.unschedulable ? "cordon " : "uncordon ") + who);
      if (after.unschedulable && is_locked(before))
        timeline_.violations.push_back("cordoned the locked " + who);
    }
    timeline_.effects.push_back("update " + who);
    edit_node(before.name, [&](Node& stored) {
      stored.metadata = after.metadata;
      stored.unschedulable = after.unschedulable;
    });
    return node(before.name);
  });
}

bool FakeCluster::delete_node(const Node& node) {
  return timeline_.call("delete-node", node.name, [&] {
    if (!nodes_.contains(node.name)) return true;
    if (nodes_.at(node.name).resource_version != node.resource_version) return false;
    if (is_locked(nodes_.at(node.name)))
      timeline_.violations.push_back("deleted the locked " + alias(node.name));
    timeline_.effects.push_back("delete-node " + alias(node.name));
    remove_node(node.name);
    return true;
  });
}

apply::Eviction FakeCluster::evict(const Pod& pod) {
  believed_unready_.erase(pod.uid);
  return call_eviction(pod);
}

apply::Eviction FakeCluster::evict_if_unready(const Pod& pod) {
  believed_unready_[pod.uid] = pod.unready_version;
  return call_eviction(pod);
}

bool FakeCluster::delete_if_unready(const Pod& pod) {
  return timeline_.call("delete-pod " + pod.name, [&] {
    if (!pods.contains(pod.name) || pods.at(pod.name).uid != pod.uid || pods.at(pod.name).ready) return false;
    if (!pods.at(pod.name).never_ready)
      timeline_.violations.push_back("deleted " + pod.name + ", which has been Ready");
    timeline_.effects.push_back("delete-pod " + pod.name);
    terminate(pods.at(pod.name));
    return true;
  });
}

apply::Eviction FakeCluster::call_eviction(const Pod& pod) {
  return timeline_.call("evict " + pod.name, [&] {
    auto answer = eviction_answer.value_or(decide_eviction(pod));
    if (answer.outcome != apply::Eviction::Outcome::Accepted) return answer;
    if (has_node(pod.node) && is_locked(node(pod.node)))
      timeline_.violations.push_back("evicted from the locked " + alias(pod.node));
    timeline_.effects.push_back("evict " + pod.name);
    terminate(pods.at(pod.name));
    return answer;
  });
}

void FakeCluster::register_node(const std::string& name, const NodeMetadata& metadata,
                                const std::string& version) {
  const auto serial = std::to_string(++serial_);
  nodes_[name] = {name,  "node-" + serial,    serial,          metadata,
                  false, Readiness::NotReady, timeline_.now(), version};
  nodes_[name].created = timeline_.now();
  nodes_[name].metadata.labels.emplace(keys::hostname, name);
  settle();
}

std::string FakeCluster::resolve(const std::string& node) const {
  if (nodes_.contains(node)) return node;
  for (const auto& [name, candidate] : nodes_) {
    if (alias(name) == node) return name;
  }
  return {};
}

bool FakeCluster::has_node(const std::string& node) const { return !resolve(node).empty(); }

const Node& FakeCluster::node(const std::string& node) const {
  if (!has_node(node)) throw std::logic_error("the test names no such node: " + node);
  return nodes_.at(resolve(node));
}

void FakeCluster::edit_node(const std::string& node, const std::function<void(Node&)>& edit) {
  auto& stored = nodes_.at(this->node(node).name);
  edit(stored);
  stored.resource_version = std::to_string(++serial_);
  if (has_taint(stored, keys::out_of_service)) {
    std::erase_if(pods, [&](const auto& entry) { return entry.second.node == stored.name; });
  }
  settle();
}

void FakeCluster::set_readiness(const std::string& node, Readiness readiness) {
  if (this->node(node).readiness == readiness) return;
  edit_node(node, [&](Node& stored) {
    stored.readiness = readiness;
    stored.readiness_since = std::chrono::floor<std::chrono::seconds>(timeline_.now());
    for (auto& [name, pod] : pods) {
      if (pod.node == stored.name) pod.ready = readiness == Readiness::Ready && pod.fault.empty();
      pod.never_ready &= !pod.ready;
    }
  });
}

void FakeCluster::lock(const std::string& node, const std::string& value) {
  edit_node(node, [&](Node& stored) { stored.metadata.labels[keys::lock] = value; });
}

void FakeCluster::unlock(const std::string& node) {
  edit_node(node, [](Node& stored) { stored.metadata.labels.erase(keys::lock); });
}

void FakeCluster::remove_node(const std::string& node) {
  const auto name = this->node(node).name;
  // Kubernetes deletes the pods of a Node that is gone only after a while. Few are left by then.
  const bool is_cut_off = this->node(node).readiness != Readiness::Ready;
  nodes_.erase(name);
  for (const auto& [pod_name, pod] : std::map(pods)) {
    if (pod.node != name) continue;
    const bool lingers = !is_cut_off && !pod.needs.tolerations.empty();
    if (!lingers) pods.erase(pod_name);
    if (lingers)
      timeline_.after(40s, [this, was = pod] {
        if (pods.contains(was.name) && pods.at(was.name).uid == was.uid) remove_pod(was.name);
      });
  }
  schedules_on_node_deletion ? settle() : timeline_.wake();
}

}  // namespace repool::test
