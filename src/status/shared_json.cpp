#include "status/shared_json.hpp"

#include <nlohmann/json.hpp>

#include "status/host_json.hpp"
#include "status/rollout_json.hpp"

namespace repool::report {
namespace {

template <typename Item, typename Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json condition_json(const Condition& condition) {
  return {{"type", condition.type},
          {"status", condition.status ? "True" : "False"},
          {"reason", condition.reason},
          {"message", condition.message},
          {"lastTransitionTime", format_time(condition.last_transition)}};
}

Json node_json(const NodeRecord& node) {
  Json json{{"name", node.identity.name},
            {"role", to_string(node.identity.role)},
            {"pool", node.identity.pool},
            {"ordinal", node.identity.ordinal},
            {"specHash", node.identity.spec_hash},
            {"exists", node.exists},
            {"joined", node.joined},
            {"ready", node.ready},
            {"locked", node.locked},
            {"cordoned", node.cordoned},
            {"outgoing", node.outgoing}};
  if (node.version) json["version"] = to_string(*node.version);
  if (node.service_due) json["serviceDue"] = true;
  if (node.replacement) json["replacement"] = true;
  if (node.for_refused_commit) json["forRefusedCommit"] = true;
  if (node.superseded) json["superseded"] = true;
  if (!node.replaces.empty()) json["replaces"] = node.replaces;
  if (!node.drain_marks.empty()) json["drainMarks"] = node.drain_marks;
  if (!node.written_paths.empty()) json["writtenPaths"] = node.written_paths;
  if (node.host != HostRecord()) json["host"] = host_json(node.host);
  return json;
}

Json machine_json(const MachineSpec& machine) {
  return {{"provider", machine.provider},
          {"providerType", machine.provider_type},
          {"region", machine.region},
          {"zone", machine.zone},
          {"externalNetworkName", machine.external_network},
          {"serverType", machine.server_type},
          {"image", machine.image},
          {"storageDiskSize", machine.storage_disk_gb},
          {"cpuCount", machine.cpu_count},
          {"memory", machine.memory_gb},
          {"nvidiaGpuCount", machine.gpu_count},
          {"nvidiaGpuType", machine.gpu_type},
          {"spot", machine.spot}};
}

Json taint_json(const Taint& taint) {
  return {{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}};
}

Json pool_json(const PoolRecord& pool) {
  Json json{{"name", pool.name},
            {"role", to_string(pool.role)},
            {"specHash", pool.spec_hash},
            {"machine", machine_json(pool.machine)},
            {"labels", pool.metadata.labels},
            {"annotations", pool.metadata.annotations},
            {"taints", array_of(pool.metadata.taints, taint_json)}};
  if (!pool.hosts.empty()) json["hosts"] = pool.hosts;
  return json;
}

Json risk_json(const Risk& risk) {
  Json json{{"name", risk.name},       {"severity", to_string(risk.severity)},
            {"message", risk.message}, {"remedy", risk.remedy},
            {"objects", risk.objects}, {"nodes", risk.nodes}};
  if (!risk.version.empty()) json["version"] = risk.version;
  if (risk.waiver != Waiver::None) json["waiver"] = waiver_name(risk.waiver);
  return json;
}

Json acceptance_json(const Acceptance& acceptance) {
  return {{"name", acceptance.risk},
          {"by", accepted_by(acceptance)},
          {"commit", acceptance.commit},
          {"author", acceptance.author}};
}

}  // namespace

std::string waiver_name(Waiver waiver) {
  switch (waiver) {
    case Waiver::Accepted:
      return "accepted";
    case Waiver::Forced:
      return "forced";
    case Waiver::Awaited:
      return "awaited";
    case Waiver::None:
      break;
  }
  return {};
}

std::string accepted_by(const Acceptance& acceptance) { return acceptance.forced ? "force" : "acceptRisks"; }

Json risks_json(const std::vector<Risk>& risks) { return array_of(risks, risk_json); }

Json updates_json(const std::vector<ConditionalUpdate>& updates) {
  return array_of(updates, [](const ConditionalUpdate& update) {
    return Json{{"version", update.version}, {"riskNames", update.risk_names}};
  });
}

Json gates_json(const std::vector<GateRecord>& gates) {
  return array_of(gates, [](const GateRecord& gate) {
    return Json{{"name", gate.gate},
                {"pod", gate.pod},
                {"node", gate.node},
                {"stage", to_string(gate.stage)},
                {"answer", gate.answer}};
  });
}

Json wait_json(const Wait& wait) {
  Json json = Json::object();
  if (!wait.node.empty()) json["node"] = wait.node;
  json["reason"] = wait.reason;
  json["message"] = wait.message;
  if (!wait.command.empty()) json["command"] = wait.command;
  if (wait.since) json["since"] = format_time(*wait.since);
  return json;
}

Json waits_json(const std::vector<Wait>& waits) { return array_of(waits, wait_json); }

Json record_json(const ClusterRecord& record) {
  Json json{{"name", record.name},
            {"phase", to_string(record.phase)},
            {"message", record.message},
            {"observedCommit", record.observed_commit},
            {"sandbox", !record.sandbox.empty()}};
  if (!record.sandbox.empty()) json["sandboxId"] = record.sandbox;
  if (record.last_change) json["lastChangeTime"] = format_time(*record.last_change);
  if (record.suspended) json["suspended"] = true;
  if (record.next_window) json["nextWindowTime"] = format_time(*record.next_window);
  json["conditions"] = array_of(record.conditions, condition_json);
  json["waitingFor"] = waits_json(record.waits);
  json["risks"] = risks_json(record.risks);
  json["conditionalUpdates"] = updates_json(record.updates);
  json["conditionalUpdateRisks"] = record.updates.empty() ? Json::array() : risks_json(record.risks);
  json["acceptedRisks"] = array_of(record.acceptances, acceptance_json);
  json["gates"] = gates_json(record.gates);
  json["manifest"] = record.manifest;
  json["sourcePath"] = record.source_path;
  if (!record.source_branch.empty()) json["sourceBranch"] = record.source_branch;
  if (!record.applied_commit.empty()) json["appliedCommit"] = record.applied_commit;
  if (!record.moved_workloads.empty()) json["movedWorkloads"] = record.moved_workloads;
  if (record.rollout) json["rollout"] = rollout_json(*record.rollout);
  if (!record.notified.empty()) json["notified"] = record.notified;
  if (record.firewall.any())
    json["firewall"] = {{"sshSources", record.firewall.ssh}, {"apiSources", record.firewall.api}};
  if (!record.addons.empty()) json["addons"] = record.addons;
  if (record.version) json["version"] = to_string(*record.version);
  if (record.target_version) json["targetVersion"] = to_string(*record.target_version);
  json["network"] = record.network;
  if (record.pod_network != PodNetwork()) json["podNetwork"] = pod_network_json(record.pod_network);
  json["initialised"] = record.initialised;
  json["dismantled"] = record.dismantled;
  json["nodes"] = array_of(record.nodes, node_json);
  json["pools"] = array_of(record.pools, pool_json);
  for (const auto& [name, provider] : record.providers) json["providers"].push_back(provider_json(provider));
  return json;
}

std::string document(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string versioned_document(Json fields) {
  Json json{{"formatVersion", format_version}};
  for (const auto& field : fields.items()) json[field.key()] = std::move(field.value());
  return document(json);
}

}  // namespace repool::report
