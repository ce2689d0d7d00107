#include "sandbox/kubelet/node_sync.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/architecture.hpp"
#include "model/error.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/kubelet/objects.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

namespace {

constexpr const char* provider_prefix = "repool-sandbox://";

// No container runs, so the processor of this computer does not matter.
std::string reported_architecture(const MachineRecord& record) {
  const auto known = architecture_of_server_type(record.server_type);
  return known.empty() ? "amd64" : known;
}

std::string path_of_node(const std::string& name) { return "/api/v1/nodes/" + kube::path_segment(name); }

// The Ready condition's status and reason.
std::pair<std::string, std::string> readiness_of(const MachineRecord& record, const json& node) {
  if (record.is_cut_off() || is_marked_silent(node)) return {"Unknown", "NodeStatusUnknown"};
  if (record.is_broken() || record.installed.booting) return {"False", "KubeletNotReady"};
  return {"True", "KubeletReady"};
}

json node_conditions(const MachineRecord& record, const json& node) {
  const auto [status, reason] = readiness_of(record, node);
  auto conditions = json::array();
  for (const char* pressure : {"MemoryPressure", "DiskPressure", "PIDPressure"}) {
    conditions.push_back(make_condition(node, pressure, status == "Unknown" ? status : "False"));
  }
  conditions.push_back(make_condition(node, "Ready", status, reason));
  if (status == "False") {
    conditions.back()["message"] =
        record.is_broken() ? "the sandbox's server type is a broken one" : "the machine is booting";
  }
  for (auto& condition : conditions) condition["lastHeartbeatTime"] = format_time(system_now());
  return conditions;
}

std::string kubelet_version(const MachineRecord& record) {
  return to_string(record.installed.version.value_or(Version{}));
}

json node_status(const MachineRecord& record, const json& node) {
  const json capacity{{"pods", "110"},
                      {"cpu", std::to_string(record.cpu_count > 0 ? record.cpu_count : 64)},
                      {"memory", fmt::format("{}Gi", record.memory_gb > 0 ? record.memory_gb : 256)},
                      {"ephemeral-storage", "1Ti"}};
  // It has no address, so that the API server has nowhere to send `kubectl logs`.
  return {{"capacity", capacity},
          {"allocatable", capacity},
          {"conditions", node_conditions(record, node)},
          {"nodeInfo",
           {{"machineID", record.machine.id},
            {"bootID", record.installed.boot_id},
            {"kubeletVersion", kubelet_version(record)},
            {"osImage", record.image},
            {"operatingSystem", "linux"},
            {"architecture", reported_architecture(record)},
            {"containerRuntimeVersion", "sandbox://1"}}}};
}

json new_node(const MachineRecord& record, NodeMetadata metadata) {
  const auto& name = record.machine.identity.name;
  metadata.labels.insert({{"kubernetes.io/hostname", name},
                          {"kubernetes.io/os", "linux"},
                          {"kubernetes.io/arch", reported_architecture(record)}});
  // Its files outlast its Node.
  if (record.installed.data_disk == DataDisk::HasFiles) metadata.annotations[data_disk_annotation] = "true";
  json node{
      {"apiVersion", "v1"},
      {"kind", "Node"},
      {"metadata", {{"name", name}, {"labels", metadata.labels}, {"annotations", metadata.annotations}}},
      {"spec", {{"providerID", provider_prefix + name}, {"taints", encode(metadata).at("taints")}}}};
  node["status"] = node_status(record, node);
  return node;
}

// False if the Node changed meanwhile.
bool take_over_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock) {
  const auto node = read_own_node(client, kubelet_lock);
  if (node.is_null()) return false;
  if (machine_id_of(node).empty()) {
    throw Error(fmt::format("cannot join {}: a Node that is not the sandbox's has that name; delete it first",
                            kubelet_lock.record().machine.identity.name));
  }
  return report_node(client, kubelet_lock, node);
}

constexpr int node_attempts = 20;

}  // namespace

void register_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                   const NodeMetadata& metadata) {
  const kube::Call create{.method = "POST",
                          .path = "/api/v1/nodes",
                          .body = new_node(kubelet_lock.record(), metadata).dump(),
                          .stop = kubelet_lock.stop()};
  for (int attempt = 0; attempt < node_attempts; ++attempt) {
    const auto response = client.send(create);
    if (http::succeeded(response)) return;
    if (response.status != 409) client.fail(create, response);
    if (take_over_node(client, kubelet_lock)) return;
  }
  throw Unavailable(
      fmt::format("cannot join {}: its Node keeps changing", kubelet_lock.record().machine.identity.name));
}

std::string machine_id_of(const json& node) {
  if (text_at(node, {"spec", "providerID"}) != provider_prefix + text_at(node, {"metadata", "name"}))
    return "";
  return text_at(node, {"status", "nodeInfo", "machineID"});
}

bool is_marked(const json& node, const char* annotation) {
  return kube::value_at(node, {"metadata", "annotations"}).contains(annotation);
}

bool is_marked_silent(const json& node) {
  return is_marked(node, unreachable_annotation) || is_marked(node, hung_annotation) ||
         is_marked(node, kubelet_stopped_annotation);
}

json read_own_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock) {
  const kube::Call read{.path = path_of_node(kubelet_lock.record().machine.identity.name),
                        .stop = kubelet_lock.stop()};
  const auto response = client.send(read);
  return response.status == 404 ? json() : client.body_of(read, response);
}

bool report_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock, const json& node) {
  const auto& record = kubelet_lock.record();
  if (text_at(condition_of(node, "Ready"), {"status"}) == readiness_of(record, node).first &&
      text_at(node, {"status", "nodeInfo", "bootID"}) == record.installed.boot_id &&
      text_at(node, {"status", "nodeInfo", "kubeletVersion"}) == kubelet_version(record)) {
    return true;
  }
  return patch_status(client, path_of_node(record.machine.identity.name), node, node_status(record, node),
                      kubelet_lock.stop());
}

void report_node_now(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock) {
  for (int attempt = 0; attempt < node_attempts; ++attempt) {
    const auto node = read_own_node(client, kubelet_lock);
    if (machine_id_of(node) != kubelet_lock.record().machine.id || report_node(client, kubelet_lock, node))
      return;
  }
  throw Unavailable(fmt::format("cannot report on {}: its Node keeps changing",
                                kubelet_lock.record().machine.identity.name));
}

void unmark(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
            const std::set<std::string>& annotations) {
  json patch;
  for (const auto& annotation : annotations) patch["metadata"]["annotations"][annotation] = nullptr;
  client.expect({.method = "PATCH",
                 .path = path_of_node(kubelet_lock.record().machine.identity.name),
                 .body = patch.dump(),
                 .content_type = "application/merge-patch+json",
                 .retry = false,
                 .stop = kubelet_lock.stop()});
}

void unmark_ended_faults(kube::Client& client, MachineStore& machine_store,
                         const MachineStore::KubeletLock& kubelet_lock) {
  const auto& id = kubelet_lock.record().machine.id;
  const auto& ended = kubelet_lock.record().installed.ended_faults;
  if (ended.empty()) return;
  const auto node = read_own_node(client, kubelet_lock);
  const auto is_on_node = [&](const std::string& annotation) { return is_marked(node, annotation.c_str()); };
  if (machine_id_of(node) == id && std::ranges::any_of(ended, is_on_node))
    unmark(client, kubelet_lock, ended);
  machine_store.install(id, [&](Installation& installed) {
    for (const auto& annotation : ended) installed.ended_faults.erase(annotation);
  });
}

void renew_lease(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock, const json& node) {
  const auto name = text_at(node, {"metadata", "name"});
  auto now = format_time(system_now());
  now.insert(now.size() - 1, ".000000");  // A Lease's time must have microseconds.
  const json owner{
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", name}, {"uid", text_at(node, {"metadata", "uid"})}};
  const json lease{{"apiVersion", "coordination.k8s.io/v1"},
                   {"kind", "Lease"},
                   {"metadata", {{"name", name}, {"ownerReferences", json::array({owner})}}},
                   {"spec", {{"holderIdentity", name}, {"leaseDurationSeconds", 40}, {"renewTime", now}}}};
  client.expect({.method = "PATCH",
                 .path = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/" +
                         kube::path_segment(name) + "?fieldManager=kubelet&force=true",
                 .body = lease.dump(),
                 .content_type = "application/apply-patch+yaml",
                 .retry = false,
                 .stop = kubelet_lock.stop()});
}

}  // namespace repool::sandbox
