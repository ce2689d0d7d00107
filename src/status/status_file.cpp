#include "status/status_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "status/host_json.hpp"
#include "status/rollout_json.hpp"
#include "status/shared_json.hpp"

namespace repool::report {
namespace {

std::string text_at(const Json& json, const char* field) { return json.at(field).get<std::string>(); }
bool flag_at(const Json& json, const char* field) { return json.at(field).get<bool>(); }
int number_at(const Json& json, const char* field) { return json.at(field).get<int>(); }

template <typename Parse>
auto parsed_at(const Json& json, const char* field, Parse parse) {
  const auto value = parse(text_at(json, field));
  if (!value) throw Error(fmt::format("'{}' is no valid {}", text_at(json, field), field));
  return *value;
}

template <typename Read>
auto list_at(const Json& json, const char* field, Read read) {
  if (!json.at(field).is_array()) throw Error(fmt::format("{} is not a list", field));
  std::vector<decltype(read(json))> items;
  for (const auto& item : json.at(field)) items.push_back(read(item));
  return items;
}

// For a field that older files lack.
template <typename Read>
auto list_in(const Json& json, const char* field, Read read) {
  return json.contains(field) ? list_at(json, field, read) : std::vector<decltype(read(json))>();
}

std::string read_text(const Json& json) { return json.get<std::string>(); }

std::optional<Version> version_in(const Json& json, const char* field = "version") {
  return json.contains(field) ? std::optional(parsed_at(json, field, parse_version)) : std::nullopt;
}

std::optional<Time> time_in(const Json& json, const char* field) {
  return json.contains(field) ? std::optional(parsed_at(json, field, parse_time)) : std::nullopt;
}

std::optional<Waiver> parse_waiver(std::string_view text) {
  for (const auto waiver : {Waiver::Accepted, Waiver::Forced, Waiver::Awaited}) {
    if (waiver_name(waiver) == text) return waiver;
  }
  return std::nullopt;
}

Condition read_condition(const Json& json) {
  return {text_at(json, "type"), text_at(json, "status") == "True", text_at(json, "reason"),
          text_at(json, "message"), parsed_at(json, "lastTransitionTime", parse_time)};
}

Wait read_wait(const Json& json) {
  return {json.value("node", ""), text_at(json, "reason"), text_at(json, "message"),
          json.value("command", ""), time_in(json, "since")};
}

Risk read_risk(const Json& json) {
  return {text_at(json, "name"),
          text_at(json, "severity") == "warning" ? Severity::Warning : Severity::Blocker,
          text_at(json, "message"),
          json.value("remedy", ""),
          list_in(json, "objects", read_text),
          list_in(json, "nodes", read_text),
          json.value("version", ""),
          json.contains("waiver") ? parsed_at(json, "waiver", parse_waiver) : Waiver::None};
}

ConditionalUpdate read_update(const Json& json) {
  return {text_at(json, "version"), list_at(json, "riskNames", read_text)};
}

Acceptance read_acceptance(const Json& json) {
  return {text_at(json, "name"), text_at(json, "by") == "force", text_at(json, "commit"),
          text_at(json, "author")};
}

GateRecord read_gate(const Json& json) {
  return {text_at(json, "name"), text_at(json, "pod"), text_at(json, "node"),
          parsed_at(json, "stage", parse_gate_stage), text_at(json, "answer")};
}

NodeRecord read_node(const Json& json, const std::string& cluster) {
  return {.identity = {text_at(json, "name"), cluster, parsed_at(json, "role", parse_role),
                       text_at(json, "pool"), number_at(json, "ordinal"), text_at(json, "specHash")},
          .exists = flag_at(json, "exists"),
          .joined = flag_at(json, "joined"),
          .ready = flag_at(json, "ready"),
          .locked = flag_at(json, "locked"),
          .cordoned = flag_at(json, "cordoned"),
          .outgoing = flag_at(json, "outgoing"),
          .version = version_in(json),
          .host = json.contains("host") ? read_host(json.at("host")) : HostRecord(),
          .service_due = json.value("serviceDue", false),
          .replacement = json.value("replacement", false),
          .written_paths = json.value("writtenPaths", StringMap()),
          .for_refused_commit = json.value("forRefusedCommit", false),
          .superseded = json.value("superseded", false),
          .replaces = json.value("replaces", std::set<std::string>()),
          .drain_marks = json.value("drainMarks", StringMap())};
}

MachineSpec read_machine(const Json& json) {
  return {.provider = text_at(json, "provider"),
          .provider_type = text_at(json, "providerType"),
          .region = text_at(json, "region"),
          .zone = text_at(json, "zone"),
          .external_network = text_at(json, "externalNetworkName"),
          .server_type = text_at(json, "serverType"),
          .image = text_at(json, "image"),
          .storage_disk_gb = number_at(json, "storageDiskSize"),
          .cpu_count = number_at(json, "cpuCount"),
          .memory_gb = number_at(json, "memory"),
          .gpu_count = number_at(json, "nvidiaGpuCount"),
          .gpu_type = text_at(json, "nvidiaGpuType"),
          .spot = flag_at(json, "spot")};
}

Taint read_taint(const Json& json) {
  return {text_at(json, "key"), text_at(json, "value"), text_at(json, "effect")};
}

PoolRecord read_pool(const Json& json) {
  return {text_at(json, "name"),
          parsed_at(json, "role", parse_role),
          text_at(json, "specHash"),
          read_machine(json.at("machine")),
          {json.at("labels").get<StringMap>(), json.at("annotations").get<StringMap>(),
           list_at(json, "taints", read_taint)},
          "",
          json.value("hosts", std::vector<std::string>())};
}

ClusterRecord read_record(const Json& json) {
  ClusterRecord record{.name = text_at(json, "name"),
                       .sandbox = json.value("sandboxId", ""),
                       .manifest = text_at(json, "manifest"),
                       .source_path = text_at(json, "sourcePath"),
                       .observed_commit = text_at(json, "observedCommit"),
                       .phase = parsed_at(json, "phase", parse_phase),
                       .message = text_at(json, "message"),
                       .conditions = list_at(json, "conditions", read_condition),
                       .waits = list_at(json, "waitingFor", read_wait),
                       .risks = list_at(json, "risks", read_risk),
                       .network = text_at(json, "network"),
                       .initialised = flag_at(json, "initialised"),
                       .dismantled = flag_at(json, "dismantled"),
                       .pools = list_at(json, "pools", read_pool),
                       .target_version = version_in(json, "targetVersion"),
                       .updates = list_in(json, "conditionalUpdates", read_update),
                       .acceptances = list_in(json, "acceptedRisks", read_acceptance),
                       .gates = list_in(json, "gates", read_gate),
                       .suspended = json.value("suspended", false),
                       .next_window = time_in(json, "nextWindowTime"),
                       .source_branch = json.value("sourceBranch", ""),
                       .applied_commit = json.value("appliedCommit", ""),
                       .moved_workloads = json.value("movedWorkloads", std::vector<std::string>()),
                       .addons = json.value("addons", StringMap())};
  record.version = version_in(json);
  record.last_change = time_in(json, "lastChangeTime");
  record.nodes = list_at(json, "nodes", [&](const Json& node) { return read_node(node, record.name); });
  if (json.contains("firewall")) {
    json.at("firewall").at("sshSources").get_to(record.firewall.ssh);
    json.at("firewall").at("apiSources").get_to(record.firewall.api);
  }
  if (json.contains("rollout")) record.rollout = read_rollout(json.at("rollout"));
  record.notified = json.value("notified", std::set<std::string>());
  if (json.contains("podNetwork")) record.pod_network = read_pod_network(json.at("podNetwork"));
  if (json.contains("providers")) {
    for (const auto& provider : list_at(json, "providers", read_provider))
      record.providers[provider.name] = provider;
  }
  check_host_values(record);
  return record;
}

}  // namespace

std::string encode_record(const ClusterRecord& record) {
  check_host_values(record);
  return versioned_document(record_json(record));
}

ClusterRecord decode_record(std::string_view content, const std::string& file) {
  int version = 0;
  try {
    const auto json = Json::parse(content);
    version = number_at(json, "formatVersion");
    if (version <= format_version) return read_record(json);
  } catch (const std::exception& error) {
    std::string_view cause = error.what();
    if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
    throw Error(fmt::format(
        "the status file {} is damaged ({}); restore it from the history of repool/status, or delete "
        "it and the next run will write it again",
        file, cause));
  }
  throw Error(
      fmt::format("the status file {} has format version {}, and this repool reads up to {}; upgrade repool",
                  file, version, format_version));
}

}  // namespace repool::report
