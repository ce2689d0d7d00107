#include "status/host_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "model/error.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"

namespace repool::report {
namespace {

constexpr std::size_t longest_word = 300;
constexpr std::size_t longest_address = 1024;  // Of a module, or of a server at its provider.

bool has_only(std::string_view text, std::string_view signs) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           signs.find(letter) != std::string_view::npos;
  });
}

// Empty, or a word that passes neither as an option nor as a path.
bool is_word(std::string_view text, std::string_view signs) {
  return text.size() <= longest_word && !text.starts_with('-') && !text.starts_with('.') &&
         has_only(text, signs);
}

bool is_endpoint(std::string_view text) { return is_word(text, "-.:"); }

bool is_range(const std::string& text) {
  const auto range = parse_range(text);
  return range && format_range(*range) == text;
}

bool is_host_key(std::string_view text) {
  const auto space = text.find(' ');
  return space != std::string_view::npos && space > 0 && is_word(text.substr(0, space), "-.@") &&
         has_only(text.substr(space + 1), "+/=");
}

bool is_one_line(std::string_view text, std::size_t longest = longest_word) {
  return text.size() <= longest &&
         std::ranges::none_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
}

bool is_secret_ref(const SecretRef& secret) {
  return is_word(secret.name, "-._") && is_word(secret.ns, "-._");
}

void require_shape(bool fits, std::string_view field, const std::string& owner) {
  if (!fits) throw Error(fmt::format("{} of {} is not valid", field, printable(owner)));
}

void check_node(const NodeRecord& node) {
  constexpr int highest_port = 65535;
  const auto& identity = node.identity;
  const auto& host = node.host;
  const auto& login = host.login;
  const auto require = [&](bool fits, std::string_view field) {
    require_shape(fits, field, "node " + identity.name);
  };
  require(is_word(identity.name, "-."), "name");
  require(is_word(identity.pool, "-."), "pool");
  require(is_word(identity.spec_hash, "-."), "specHash");
  require(is_endpoint(login.endpoint), "host.endpoint");
  require(login.port >= 0 && login.port <= highest_port, "host.sshPort");
  require(!login.username.empty() && is_word(login.username, "-._@"), "host.username");
  require(is_secret_ref(login.secret), "host.secretRef");
  require(host.host_key.empty() || is_host_key(host.host_key), "host.hostKey");
  require(host.mesh_address.empty() || is_range(host.mesh_address + "/32"), "host.meshAddress");
  require(host.mesh_key.size() <= longest_word && has_only(host.mesh_key, "+/="), "host.meshKey");
  require(is_word(host.mesh_endpoint, "-.:[]"), "host.meshEndpoint");
  require(is_word(host.settings, "-."), "host.settingsDigest");
  require(is_one_line(host.reboot_token), "host.rebootToken");
  require(is_one_line(host.server_id, longest_address), "host.serverId");
}

// A module address, or a folder that is within the repository.
bool is_module_source(const std::string& source) {
  const bool stays_inside = source.starts_with("./") && (source + "/").find("/../") == std::string::npos;
  return is_one_line(source, longest_address) && (stays_inside || source.find_first_of("./~") != 0);
}

void check_provider(const std::string& name, const CloudProvider& provider) {
  const auto require = [&](bool fits, std::string_view field) {
    require_shape(fits, field, "provider " + name);
  };
  require(!name.empty() && is_word(name, "-._") && name == provider.name, "name");
  require(!provider.type.empty() && is_word(provider.type, ""), "providerType");
  require(is_secret_ref(provider.secret), "secretRef");
  require(is_module_source(provider.module.source), "module");
  require(is_word(provider.module.backend_type, "_"), "backend.type");
}

void put_unless_empty(Json& json, const char* field, const std::string& text) {
  if (!text.empty()) json[field] = text;
}

Json secret_ref_json(const SecretRef& secret) {
  Json json{{"name", secret.name}};
  put_unless_empty(json, "namespace", secret.ns);
  return json;
}

SecretRef secret_ref_in(const Json& json) {
  const auto secret = json.value("secretRef", Json::object());
  return {secret.value("name", ""), secret.value("namespace", "")};
}

// With sorted keys, as the policy gave it. Empty if it is absent.
std::string arguments_in(const Json& json, const char* field, const std::string& provider) {
  if (!json.contains(field)) return "";
  require_shape(json.at(field).is_object(), field, "provider " + provider);
  return nlohmann::json(json.at(field)).dump();
}

}  // namespace

Json host_json(const HostRecord& host) {
  const auto& login = host.login;
  Json json = Json::object();
  put_unless_empty(json, "endpoint", login.endpoint);
  if (login.port != 0) json["sshPort"] = login.port;
  if (login != HostLogin()) json["username"] = login.username;
  if (login.secret != SecretRef()) json["secretRef"] = secret_ref_json(login.secret);
  put_unless_empty(json, "hostKey", host.host_key);
  put_unless_empty(json, "meshAddress", host.mesh_address);
  put_unless_empty(json, "meshKey", host.mesh_key);
  put_unless_empty(json, "meshEndpoint", host.mesh_endpoint);
  put_unless_empty(json, "settingsDigest", host.settings);
  put_unless_empty(json, "rebootToken", host.reboot_token);
  if (host.certificates_expire) json["certificatesExpire"] = format_time(*host.certificates_expire);
  put_unless_empty(json, "serverId", host.server_id);
  if (host.data_disk != DataDisk::Unknown)
    json["dataDisk"] = host.data_disk == DataDisk::Empty ? "Empty" : "HasFiles";
  return json;
}

HostRecord read_host(const Json& json) {
  HostRecord host{.login = {json.value("endpoint", ""), json.value("sshPort", 0),
                            json.value("username", HostLogin().username), secret_ref_in(json)},
                  .host_key = json.value("hostKey", ""),
                  .mesh_address = json.value("meshAddress", ""),
                  .mesh_key = json.value("meshKey", ""),
                  .mesh_endpoint = json.value("meshEndpoint", ""),
                  .settings = json.value("settingsDigest", ""),
                  .reboot_token = json.value("rebootToken", ""),
                  .server_id = json.value("serverId", "")};
  if (json.contains("certificatesExpire")) {
    host.certificates_expire = parse_time(json.at("certificatesExpire").get<std::string>());
    require_shape(host.certificates_expire.has_value(), "certificatesExpire", "a host");
  }
  if (json.contains("dataDisk")) {
    const auto disk = json.at("dataDisk").get<std::string>();
    require_shape(disk == "Empty" || disk == "HasFiles", "dataDisk", "a host");
    host.data_disk = disk == "Empty" ? DataDisk::Empty : DataDisk::HasFiles;
  }
  return host;
}

Json pod_network_json(const PodNetwork& network) {
  return {
      {"podRange", network.pod_range}, {"serviceRange", network.service_range}, {"routed", network.routed}};
}

PodNetwork read_pod_network(const Json& json) {
  return {json.at("podRange").get<std::string>(), json.at("serviceRange").get<std::string>(),
          json.at("routed").get<bool>()};
}

Json provider_json(const CloudProvider& provider) {
  const auto& tofu = provider.module;
  Json json{{"name", provider.name},
            {"providerType", provider.type},
            {"secretRef", secret_ref_json(provider.secret)}};
  put_unless_empty(json, "module", tofu.source);
  if (!tofu.backend_type.empty()) json["backend"]["type"] = tofu.backend_type;
  if (!tofu.backend_config.empty()) json["backend"]["config"] = Json::parse(tofu.backend_config);
  if (!tofu.settings.empty()) json["settings"] = Json::parse(tofu.settings);
  return json;
}

CloudProvider read_provider(const Json& json) {
  const auto name = json.at("name").get<std::string>();
  const auto backend = json.value("backend", Json::object());
  return {name,
          json.at("providerType").get<std::string>(),
          secret_ref_in(json),
          {json.value("module", ""), backend.value("type", ""), arguments_in(backend, "config", name),
           arguments_in(json, "settings", name)}};
}

void check_host_values(const ClusterRecord& record) {
  const auto cluster = "cluster " + record.name;
  require_shape(record.network.empty() || is_range(record.network), "network", cluster);
  require_shape(is_range(record.pod_network.pod_range) && is_range(record.pod_network.service_range),
                "podNetwork", cluster);
  for (const auto& [name, provider] : record.providers) check_provider(name, provider);
  for (const auto& pool : record.pools)
    require_shape(std::ranges::all_of(pool.hosts, is_endpoint), "hosts", "pool " + pool.name);
  for (const auto& node : record.nodes) {
    // Any other is never reached over SSH, and may be named after the labels of a stray Node.
    if (node.host == HostRecord()) continue;
    require_shape(is_word(record.name, "-"), "name", cluster);
    check_node(node);
  }
}

}  // namespace repool::report
