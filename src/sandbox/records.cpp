#include "sandbox/records.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

using nlohmann::json;

json encode(const MachineRecord& record) {
  const auto& identity = record.machine.identity;
  return {{"id", record.machine.id},
          {"name", identity.name},
          {"cluster", identity.cluster},
          {"role", to_string(identity.role)},
          {"pool", identity.pool},
          {"ordinal", identity.ordinal},
          {"specHash", identity.spec_hash},
          {"created", record.machine.created.time_since_epoch().count()},
          {"running", record.machine.running},
          {"serverType", record.server_type},
          {"image", record.image},
          {"cpuCount", record.cpu_count},
          {"memoryGb", record.memory_gb}};
}

MachineRecord decode_machine(const json& record) {
  return {.machine = {.id = record.at("id"),
                      .identity = {.name = record.at("name"),
                                   .cluster = record.at("cluster"),
                                   .role = parse_role(record.at("role").get<std::string>()).value(),
                                   .pool = record.at("pool"),
                                   .ordinal = record.at("ordinal"),
                                   .spec_hash = record.at("specHash")},
                      .created = Time(Duration(record.at("created").get<Duration::rep>())),
                      .running = record.at("running")},
          .server_type = record.at("serverType"),
          .image = record.at("image"),
          .cpu_count = record.at("cpuCount"),
          .memory_gb = record.at("memoryGb")};
}

json encode(const NodeMetadata& metadata) {
  auto taints = json::array();
  for (const auto& taint : metadata.taints) {
    taints.push_back({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}});
  }
  return {{"labels", metadata.labels}, {"annotations", metadata.annotations}, {"taints", taints}};
}

NodeMetadata decode_metadata(const json& metadata) {
  NodeMetadata result{.labels = metadata.at("labels"), .annotations = metadata.at("annotations")};
  for (const auto& taint : metadata.at("taints")) {
    result.taints.push_back(
        {.key = taint.at("key"), .value = taint.at("value"), .effect = taint.at("effect")});
  }
  return result;
}

json encode(const Access& access) {
  return {{"cluster", access.cluster},
          {"authority", access.authority},
          {"token", access.token},
          {"port", access.port}};
}

Access decode_access(const json& access) {
  Access result{.cluster = access.at("cluster"),
                .authority = access.at("authority"),
                .token = access.at("token"),
                .port = access.at("port")};
  log::add_secret(result.token);
  return result;
}

json read_record(const std::filesystem::path& file) {
  auto record = json::parse(read_file(file), nullptr, false);
  if (record.is_object()) return record;
  throw Error(fmt::format("{} is damaged; begin afresh with `repool sandbox down` and `up`", file.string()));
}

}  // namespace repool::sandbox
