#include "sandbox/store/serialization.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

using nlohmann::json;

namespace {

json encode_installation(const Installation& installed) {
  return {{"prepared", installed.prepared},
          {"setUp", installed.set_up},
          {"miswired", installed.mesh_outdated},
          {"withdrawn", installed.withdrawn},
          {"booting", installed.booting},
          {"down", installed.down},
          {"annotated", installed.annotated},
          {"hung", installed.hung},
          {"endedFaults", installed.ended_faults},
          {"dataDisk", installed.data_disk},
          {"version", installed.version ? to_string(*installed.version) : ""},
          {"settings", installed.settings},
          {"rebootToken", installed.reboot_token},
          {"bootId", installed.boot_id},
          {"certificatesExpire",
           installed.certificates_expire ? format_time(*installed.certificates_expire) : ""},
          {"memberKey", installed.member_key},
          {"initialCluster", installed.initial_cluster},
          {"founder", installed.founder},
          {"network", installed.network}};
}

Installation decode_installation(const json& installed) {
  return {.prepared = installed.at("prepared"),
          .set_up = installed.at("setUp"),
          .mesh_outdated = installed.at("miswired"),
          .withdrawn = installed.at("withdrawn"),
          .booting = installed.at("booting"),
          .down = installed.at("down"),
          .annotated = installed.at("annotated"),
          // An earlier repool's sandbox lacks these three.
          .hung = installed.value("hung", false),
          .ended_faults = installed.value("endedFaults", std::set<std::string>()),
          .data_disk = installed.value("dataDisk", DataDisk::Unknown),
          .version = parse_version(installed.at("version").get<std::string>()),
          .settings = installed.at("settings"),
          .reboot_token = installed.at("rebootToken"),
          .boot_id = installed.at("bootId"),
          .certificates_expire = parse_time(installed.at("certificatesExpire").get<std::string>()),
          .member_key = installed.at("memberKey"),
          .initial_cluster = installed.at("initialCluster"),
          .founder = installed.at("founder"),
          .network = installed.value("network", StringMap())};
}

}  // namespace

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
          {"memoryGb", record.memory_gb},
          {"installed", encode_installation(record.installed)},
          {"unreachable", record.unreachable},
          {"busy", record.busy}};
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
          .memory_gb = record.at("memoryGb"),
          .installed = decode_installation(record.at("installed")),
          .unreachable = record.at("unreachable"),
          .busy = record.at("busy")};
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

json encode(const Target& target) {
  return {{"version", to_string(target.version)},
          {"settings", target.settings},
          {"rebootToken", target.reboot_token},
          {"network", target.network}};
}

Target decode_target(const json& target) {
  return {.version = parse_version(target.at("version").get<std::string>()).value(),
          .settings = target.at("settings"),
          .reboot_token = target.at("rebootToken"),
          .network = target.value("network", StringMap())};
}

json encode(const std::vector<etcd::Peer>& peers) {
  auto encoded = json::array();
  for (const auto& peer : peers) {
    encoded.push_back({{"node", peer.node}, {"peerUrl", peer.peer_url}});
    if (!peer.endpoint) continue;
    const auto& transport = peer.endpoint->transport;
    encoded.back().update({{"url", peer.endpoint->url},
                           {"authority", transport.ca_pem},
                           {"certificate", transport.client_certificate_pem},
                           {"key", transport.client_key_pem}});
  }
  return encoded;
}

std::vector<etcd::Peer> decode_peers(const json& peers) {
  std::vector<etcd::Peer> decoded;
  for (const auto& peer : peers) {
    decoded.push_back({.node = peer.at("node"), .peer_url = peer.at("peerUrl")});
    if (!peer.contains("url")) continue;
    decoded.back().endpoint = {.url = peer.at("url"),
                               .transport = {.ca_pem = peer.at("authority"),
                                             .client_certificate_pem = peer.at("certificate"),
                                             .client_key_pem = peer.at("key")}};
  }
  return decoded;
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
  throw Error(fmt::format("{} is damaged; start over with `repool sandbox down` and `up`", file.string()));
}

}  // namespace repool::sandbox
