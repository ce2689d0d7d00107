#include "sandbox/node_duties.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "sandbox/objects.hpp"
#include "sandbox/sandbox.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

namespace {

constexpr const char* provider_prefix = "repool-sandbox://";
#ifdef __aarch64__
constexpr const char* architecture = "arm64";
#else
constexpr const char* architecture = "amd64";
#endif

std::string path_of_node(const std::string& name) { return "/api/v1/nodes/" + kube::path_segment(name); }

// The Ready condition's status and reason.
std::pair<std::string, std::string> readiness_of(const MachineRecord& record, const json& node) {
  if (is_marked_unreachable(node)) return {"Unknown", "NodeStatusUnknown"};
  if (is_broken(record)) return {"False", "KubeletNotReady"};
  return {"True", "KubeletReady"};
}

json node_conditions(const MachineRecord& record, const json& node) {
  const auto [status, reason] = readiness_of(record, node);
  auto conditions = json::array();
  for (const char* pressure : {"MemoryPressure", "DiskPressure", "PIDPressure"}) {
    conditions.push_back(make_condition(node, pressure, status == "Unknown" ? status : "False"));
  }
  conditions.push_back(make_condition(node, "Ready", status, reason));
  if (status == "False") conditions.back()["message"] = "the sandbox's server type is a broken one";
  for (auto& condition : conditions) condition["lastHeartbeatTime"] = format_time(system_now());
  return conditions;
}

json node_status(const MachineRecord& record, const Version& version, const json& node) {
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
            {"kubeletVersion", to_string(version)},
            {"osImage", record.image},
            {"operatingSystem", "linux"},
            {"architecture", architecture},
            {"containerRuntimeVersion", "sandbox://1"}}}};
}

json new_node(const MachineRecord& record, const Version& version, NodeMetadata metadata) {
  const auto& name = record.machine.identity.name;
  metadata.labels.insert({{"kubernetes.io/hostname", name},
                          {"kubernetes.io/os", "linux"},
                          {"kubernetes.io/arch", architecture}});
  json node{
      {"apiVersion", "v1"},
      {"kind", "Node"},
      {"metadata", {{"name", name}, {"labels", metadata.labels}, {"annotations", metadata.annotations}}},
      {"spec", {{"providerID", provider_prefix + name}, {"taints", encode(metadata).at("taints")}}}};
  node["status"] = node_status(record, version, node);
  return node;
}

// False if the Node changed meanwhile.
bool take_over_node(kube::Client& client, const Fleet::Voice& voice, const Version& version) {
  const auto& machine = voice.record().machine;
  const kube::Call read{.path = path_of_node(machine.identity.name), .stop = voice.stop()};
  const auto response = client.send(read);
  if (response.status == 404) return false;
  const auto node = client.body_of(read, response);
  const auto owner = machine_id_of(node);
  if (owner.empty()) {
    throw Error(fmt::format("cannot join {}: a Node that is not the sandbox's has that name; delete it first",
                            machine.identity.name));
  }
  if (owner == machine.id && text_at(node, {"status", "nodeInfo", "kubeletVersion"}) == to_string(version)) {
    return true;
  }
  return patch_status(client, read.path, node, node_status(voice.record(), version, node), voice.stop());
}

}  // namespace

void register_node(kube::Client& client, const Fleet::Voice& voice, const Version& version,
                   const NodeMetadata& metadata) {
  const kube::Call create{.method = "POST",
                          .path = "/api/v1/nodes",
                          .body = new_node(voice.record(), version, metadata).dump(),
                          .stop = voice.stop()};
  for (int attempt = 0; attempt < 20; ++attempt) {
    const auto response = client.send(create);
    if (http::succeeded(response)) return;
    if (response.status != 409) client.fail(create, response);
    if (take_over_node(client, voice, version)) return;
  }
  throw Unavailable(
      fmt::format("cannot join {}: its Node keeps changing", voice.record().machine.identity.name));
}

std::string machine_id_of(const json& node) {
  if (text_at(node, {"spec", "providerID"}) != provider_prefix + text_at(node, {"metadata", "name"}))
    return "";
  return text_at(node, {"status", "nodeInfo", "machineID"});
}

bool is_marked_unreachable(const json& node) {
  return kube::value_at(node, {"metadata", "annotations"}).contains(unreachable_annotation);
}

bool is_broken(const MachineRecord& record) { return record.server_type.starts_with("broken"); }

void report_node(kube::Client& client, const Fleet::Voice& voice, const json& node) {
  if (text_at(condition_of(node, "Ready"), {"status"}) == readiness_of(voice.record(), node).first) return;
  patch_status(client, path_of_node(text_at(node, {"metadata", "name"})), node,
               {{"conditions", node_conditions(voice.record(), node)}}, voice.stop());
}

void renew_lease(kube::Client& client, const Fleet::Voice& voice, const json& node) {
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
                 .stop = voice.stop()});
}

}  // namespace repool::sandbox
