#include "sandbox/kubelet/kubelets.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/kubelet/informer.hpp"
#include "sandbox/kubelet/node_sync.hpp"
#include "sandbox/kubelet/objects.hpp"
#include "sandbox/kubelet/pod_sync.hpp"
#include "sandbox/kubelet/work_queue.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

namespace {

constexpr Duration lease_interval = 10s;

std::string boot_id_of(const json& node) { return text_at(node, {"status", "nodeInfo", "bootID"}); }

// Once it has had files it is never Unknown again, which a status would take for no news.
DataDisk data_disk_of(const MachineRecord& record, const json& node) {
  if (is_marked(node, data_disk_annotation)) return DataDisk::HasFiles;
  const auto before = record.installed.data_disk;
  return before == DataDisk::HasFiles && !record.is_cut_off() ? DataDisk::Empty : before;
}

}  // namespace

struct Kubelets::State {
  State(kube::Client& api, MachineStore& machines) : client(api), machine_store(machines) {}

  void node_changed(const std::string& key, const json* before, const json& node) {
    node_work.add(key);
    if (before == nullptr || machine_id_of(*before) != machine_id_of(node) ||
        is_marked_silent(*before) != is_marked_silent(node) || boot_id_of(*before) != boot_id_of(node)) {
      resume(text_at(node, {"metadata", "name"}));
    }
  }

  void resume(const std::string& name) {
    lease_work.add('/' + name);
    const auto on_node = [&](const json& pod) { return text_at(pod, {"spec", "nodeName"}) == name; };
    for (const auto& pod : pods.keys_where(on_node)) pod_work.add(pod);
  }

  // For the machine that tends this Node's pods and Lease, if any does.
  std::optional<MachineStore::KubeletLock> tender_of(const json* node) const {
    if (node == nullptr || is_marked_silent(*node)) return std::nullopt;
    auto kubelet_lock = machine_store.voice_of(machine_id_of(*node));
    if (kubelet_lock && kubelet_lock->record().is_cut_off()) return std::nullopt;
    return kubelet_lock;
  }

  void sync_node(const std::string& key) {
    const auto node = nodes.find(key).object;
    const auto kubelet_lock = machine_store.voice_of(node ? machine_id_of(*node) : "");
    if (!kubelet_lock) return;
    const auto& record = kubelet_lock->record();
    const auto& installed = record.installed;
    if (const auto disk = data_disk_of(record, *node); disk != installed.data_disk)
      machine_store.install(record.machine.id, [&](Installation& changed) { changed.data_disk = disk; });
    if (!installed.ended_faults.empty()) {
      unmark_ended_faults(client, machine_store, *kubelet_lock);
      return node_work.add(key);
    }
    // Its file was deleted, which is the way back if the annotation has cost the cluster its quorum.
    if (is_marked(*node, unreachable_annotation) && installed.annotated && !record.unreachable)
      return unmark(client, *kubelet_lock, {unreachable_annotation});
    // First, since the API may end with its etcd member.
    if (!report_node(client, *kubelet_lock, *node) || !follow_switches(*kubelet_lock, *node)) return;
    node_work.add(key);
    resume(record.machine.identity.name);
  }

  // Cuts the machine off, or connects it again, as its Node's annotations say. False if nothing changes.
  bool follow_switches(const MachineStore::KubeletLock& kubelet_lock, const json& node) {
    const auto& record = kubelet_lock.record();
    const bool annotated = is_marked(node, unreachable_annotation);
    // The mirror may still have an annotation that a power cycle has just taken off.
    const bool hung =
        is_marked(node, hung_annotation) &&
        (record.installed.hung || is_marked(read_own_node(client, kubelet_lock), hung_annotation));
    if (annotated == record.installed.annotated && hung == record.installed.hung) return false;
    if (annotated != record.installed.annotated)
      machine_store.set_unreachable(record.machine.identity.name, annotated);
    machine_store.install(record.machine.id, [&](Installation& installed) {
      installed.annotated = annotated;
      installed.hung = hung && !installed.ended_faults.contains(hung_annotation);
    });
    return true;
  }

  void sync_lease(const std::string& key) {
    const auto node = nodes.find(key).object;
    if (const auto kubelet_lock = tender_of(node.get())) {
      renew_lease(client, *kubelet_lock, *node);
      lease_work.add(key, lease_interval);
      node_work.add(key);  // Makes up for a report that failed.
    }
  }

  void sync_pod(const std::string& key) {
    const auto pod = pods.find(key);
    if (!pod.object) return;
    const auto node = nodes.find('/' + text_at(*pod.object, {"spec", "nodeName"})).object;
    const auto kubelet_lock = tender_of(node.get());
    if (!kubelet_lock) return;
    if (const auto again = tend_pod(client, *kubelet_lock, *pod.object, *pod.memory))
      pod_work.add(key, *again);
  }

  kube::Client& client;
  MachineStore& machine_store;
  std::set<std::string> unreachable;
  Informer nodes;
  Informer pods;
  // Apart, so that a burst of pods cannot make a node look dead.
  WorkQueue node_work{1, [this](const std::string& key) { sync_node(key); }};
  WorkQueue lease_work{2, [this](const std::string& key) { sync_lease(key); }};
  WorkQueue pod_work{6, [this](const std::string& key) { sync_pod(key); }};
  kube::Watch node_watch{client, "/api/v1/nodes",
                         nodes.handlers([this](const std::string& key, const json* before, const json& node) {
                           node_changed(key, before, node);
                         })};
  kube::Watch pod_watch{
      client, "/api/v1/pods?fieldSelector=" + http::escape("spec.nodeName!="),
      pods.handlers([this](const std::string& key, const json*, const json&) { pod_work.add(key); })};
};

Kubelets::Kubelets(kube::Client& client, MachineStore& machine_store)
    : state_(std::make_unique<State>(client, machine_store)) {}

Kubelets::~Kubelets() = default;

void Kubelets::look_at_switches() {
  const auto before = std::exchange(state_->unreachable, state_->machine_store.unreachable_names());
  std::vector<std::string> switched;
  std::ranges::set_symmetric_difference(before, state_->unreachable, std::back_inserter(switched));
  for (const auto& name : switched) {
    state_->node_work.add('/' + name);
    state_->resume(name);
  }
  const auto has_ended_faults = [](const Installation& installed) { return !installed.ended_faults.empty(); };
  for (const auto& name : state_->machine_store.names_where(has_ended_faults))
    state_->node_work.add('/' + name);
}

}  // namespace repool::sandbox
