#include "providers/opentofu/record.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "providers/ownership.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

constexpr int record_version = 1;
constexpr std::array<std::string_view, 3> phase_names{"ordered", "made", "gone"};

// By the names that the record and the module's `pool` share.
void visit_spec(auto& spec, const auto& visit) {
  visit("provider", spec.provider);
  visit("provider_type", spec.provider_type);
  visit("region", spec.region);
  visit("zone", spec.zone);
  visit("external_network", spec.external_network);
  visit("server_type", spec.server_type);
  visit("image", spec.image);
  visit("storage_disk_gb", spec.storage_disk_gb);
  visit("cpu_count", spec.cpu_count);
  visit("memory_gb", spec.memory_gb);
  visit("gpu_count", spec.gpu_count);
  visit("gpu_type", spec.gpu_type);
  visit("spot", spec.spot);
}

Json spec_json(const MachineSpec& spec) {
  Json result;
  visit_spec(spec, [&](const char* name, const auto& value) { result[name] = value; });
  return result;
}

Json firewall_json(const FirewallSources& sources) {
  return {{"ssh_sources", sources.ssh}, {"api_sources", sources.api}};
}

Json machine_json(const MachineEntry& machine) {
  const auto& server = machine.server;
  return {{"phase", phase_names.at(static_cast<std::size_t>(machine.phase))},
          {"id", server.id},
          {"labels", server.labels},
          {"address", server.address},
          {"disk_paths", server.disk_paths},
          {"created", format_time(server.created)},
          {"running", server.running}};
}

MachineEntry machine_from(const std::string& name, const Json& saved) {
  const auto* const phase = std::ranges::find(phase_names, saved.at("phase").get<std::string>());
  if (phase == phase_names.end()) throw Error("machine " + name + " is in an unknown phase");
  return {
      static_cast<Phase>(phase - phase_names.begin()),
      {saved.at("id").get<std::string>(), name, saved.at("labels").get<StringMap>(),
       saved.at("address").get<std::string>(), saved.at("disk_paths").get<std::vector<std::string>>(),
       parse_time(saved.at("created").get<std::string>()).value_or(Time{}), saved.at("running").get<bool>()}};
}

PoolEntry pool_from(const std::string& workspace, const Json& saved) {
  const auto role = parse_role(saved.at("role").get<std::string>());
  if (!role) throw Error("workspace " + workspace + " has an unknown role");
  PoolEntry pool{workspace, saved.at("name").get<std::string>(), *role, saved.at("id").get<std::string>()};
  visit_spec(pool.spec, [&](const char* name, auto& value) { value = saved.at("spec").value(name, value); });
  saved.at("revision").get_to(pool.revision);
  saved.at("dissolving").get_to(pool.dissolving);
  saved.at("public_key").get_to(pool.public_key);
  if (saved.contains("firewall")) {
    saved.at("firewall").at("ssh_sources").get_to(pool.firewall.ssh);
    saved.at("firewall").at("api_sources").get_to(pool.firewall.api);
  }
  pool.firewall_drifted = saved.value("firewall_drifted", false);
  pool.checked = parse_time(saved.at("checked").get<std::string>()).value_or(Time{});
  for (const auto& item : saved.at("machines").items())
    pool.machines.emplace(item.key(), machine_from(item.key(), item.value()));
  return pool;
}

}  // namespace

std::string write_record(const Record& record) {
  auto pools = Json::object();
  for (const auto& [workspace, pool] : record) {
    auto machines = Json::object();
    for (const auto& [name, machine] : pool.machines) machines[name] = machine_json(machine);
    pools[workspace] = {{"name", pool.name},
                        {"role", to_string(pool.role)},
                        {"id", pool.id},
                        {"spec", spec_json(pool.spec)},
                        {"public_key", pool.public_key},
                        {"checked", format_time(pool.checked)},
                        {"dissolving", pool.dissolving},
                        {"revision", pool.revision},
                        {"firewall", firewall_json(pool.firewall)},
                        {"firewall_drifted", pool.firewall_drifted},
                        {"machines", machines}};
  }
  return Json{{"version", record_version}, {"pools", pools}}.dump();
}

Record read_record(const std::string& text) {
  try {
    const auto saved = Json::parse(text);
    if (saved.at("version") != record_version) throw Error("a newer repool wrote it");
    Record record;
    for (const auto& item : saved.at("pools").items())
      record.emplace(item.key(), pool_from(item.key(), item.value()));
    return record;
  } catch (const Json::exception& failure) {
    throw Error(std::string("it is damaged: ") + failure.what());
  }
}

std::string module_variables(const std::string& cluster, const PoolEntry& pool, const std::string& settings,
                             const StringMap& user_data) {
  Json variables{{"pool", spec_json(pool.spec)},
                 {"machines", Json::object()},
                 {"user_data", Json::object()},
                 {"public_key", pool.public_key},
                 {"firewall", firewall_json(pool.firewall)},
                 {"settings", Json::parse(settings.empty() ? "{}" : settings, nullptr, false)}};
  if (!variables["settings"].is_object())
    throw Error("the settings of provider " + pool.spec.provider + " are not an object");
  auto labels = providers::cluster_labels(cluster);
  labels.insert({{"repool.dev/pool", pool.name}, {"repool.dev/pool-id", pool.id}});
  variables["pool"].update({{"name", pool.workspace}, {"role", to_string(pool.role)}, {"labels", labels}});
  for (const auto& [name, machine] : pool.machines) {
    if (machine.phase == Phase::Gone) continue;
    variables["machines"][name] = {{"id", machine.phase == Phase::Made ? Json(machine.server.id) : Json()},
                                   {"labels", machine.server.labels},
                                   {"powered_on", machine.server.running}};
    variables["user_data"][name] = user_data.contains(name) ? user_data.at(name) : "";
  }
  return variables.dump(-1, ' ', false, Json::error_handler_t::replace);
}

PoolEntry without_orders(PoolEntry pool) {
  for (auto& entry : pool.machines) {
    if (entry.second.phase == Phase::Ordered) entry.second.phase = Phase::Gone;
  }
  return pool;
}

const providers::Server* made_in(const PoolEntry& pool, const std::string& name) {
  const auto found = pool.machines.find(name);
  return found != pool.machines.end() && found->second.phase == Phase::Made ? &found->second.server : nullptr;
}

bool has_machine(const PoolEntry& pool, Phase phase) {
  return std::ranges::any_of(pool.machines, [&](const auto& entry) { return entry.second.phase == phase; });
}

}  // namespace repool::opentofu
