#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "model/spelling.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t claudie_pool_name = 14;
constexpr int default_disk_gb = 50;
constexpr int smallest_disk_gb = 50;
constexpr int default_ssh_port = 22;

// False if the size is faulty.
bool read_size(const Field& field, Pool& pool, DiagnosticCollector& collector) {
  const auto& count = field["count"];
  const auto& autoscaler = field["autoscaler"];
  const auto& min = autoscaler["min"];
  const auto& max = autoscaler["max"];
  if (count.faulty() || min.faulty() || max.faulty()) return false;
  // Exports spell "no autoscaler" as an empty one.
  const bool autoscaled = min.number > 0 || max.number > 0;
  pool.min_count = autoscaled ? min.number : count.number;
  pool.max_count = autoscaled ? max.number : count.number;

  if (count && autoscaled) {
    collector.error(autoscaler.key_position, field.path + " has both count and autoscaler",
                    "Keep one of them.");
  } else if (!count && !autoscaled) {
    collector.error(field.position, field.path + " has neither count nor autoscaler",
                    "Add count, or an autoscaler whose max is at least 1.");
  } else if (autoscaled && !max) {
    collector.error(autoscaler.key_position, autoscaler.path + " has no max",
                    "Add the most nodes that it may have.");
  } else if (min.number > max.number) {
    collector.error(min.position,
                    fmt::format("{} is {}, which is more than max, {}", min.path, min.number, max.number),
                    "Lower min or raise max.");
  } else {
    return true;
  }
  return false;
}

// As in Claudie, a 0 here means "not given".
void read_machine_details(const Field& details, MachineSpec& machine, DiagnosticCollector& collector) {
  const auto& cpus = details["cpuCount"];
  const auto& memory = details["memory"];
  const auto& gpus = details["nvidiaGpuCount"];
  const auto& former_gpus = details["nvidiaGpu"];
  machine.cpu_count = cpus.number;
  machine.memory_gb = memory.number;
  machine.gpu_count = gpus.number > 0 ? gpus.number : former_gpus.number;
  machine.gpu_type = details["nvidiaGpuType"].text;

  if ((cpus.number > 0) != (memory.number > 0) && !cpus.faulty() && !memory.faulty()) {
    collector.error(
        details.key_position,
        details.path + (cpus.number > 0 ? " has cpuCount but no memory" : " has memory but no cpuCount"),
        "Give both or neither.");
  }
  if (former_gpus.number > 0 && former_gpus.number != machine.gpu_count) {
    collector.error(former_gpus.position, former_gpus.path + " contradicts nvidiaGpuCount",
                    "Keep nvidiaGpuCount.");
  }
}

void check_provider_needs(const Field& field, const MachineSpec& machine, const ProviderType& type,
                          DiagnosticCollector& collector) {
  const auto& place = field["providerSpec"];
  const auto& details = field["machineSpec"];
  if (!type.machines) {
    collector.error(place["name"].position,
                    fmt::format("provider {} is of type {}, which makes no machines",
                                in_quotes(machine.provider), type.name),
                    "It can only serve a load balancer's DNS. Name another provider.");
  }
  if (machine.spot && !type.spot) {
    collector.error(field["spot"].position,
                    fmt::format("{} asks for spot machines, which {} does not have", field.path, type.name),
                    "Take spot out, or use another provider.");
  }
  if (type.name == "openstack" && machine.external_network.empty() &&
      !place["externalNetworkName"].faulty()) {
    collector.error(place.key_position, place.path + " has no externalNetworkName", "OpenStack needs it.");
  }
  if (type.name == "gcp" && machine.gpu_count > 0 && machine.gpu_type.empty() &&
      !details["nvidiaGpuType"].faulty()) {
    collector.error(details.key_position, details.path + " has GPUs but no nvidiaGpuType",
                    "GCP needs the model, such as nvidia-tesla-t4.");
  }
}

PoolDefinition read_dynamic_pool(const Field& field, Scope& scope) {
  const auto& place = field["providerSpec"];
  const auto& disk = field["storageDiskSize"];
  PoolDefinition definition{.field = &field};
  auto& pool = definition.blueprint;
  pool.machine = {.provider = place["name"].text,
                  .region = place["region"].text,
                  .zone = place["zone"].text,
                  .external_network = place["externalNetworkName"].text,
                  .server_type = field["serverType"].text,
                  .image = field["image"].text,
                  .storage_disk_gb = disk ? disk.number : default_disk_gb,
                  .spot = field["spot"].flag};
  definition.size_known = read_size(field, pool, scope.collector);
  read_machine_details(field["machineSpec"], pool.machine, scope.collector);
  if (disk.number > 0 && disk.number < smallest_disk_gb) {
    scope.collector.error(disk.position, fmt::format("{} cannot be {}", disk.path, disk.number),
                          fmt::format("Give at least {} (GB), or 0 for no disk.", smallest_disk_gb));
  }
  const auto* provider = scope.providers.resolve(place["name"], scope.collector);
  if (provider && provider->type) {
    pool.machine.provider_type = provider->type->name;
    pool.template_revision = provider->templates.revision;
    pool.custom_templates = provider->templates.custom_repository;
    check_provider_needs(field, pool.machine, *provider->type, scope.collector);
  }
  return definition;
}

HostLogin read_login(const Field& host, const std::string& address, const Field& port) {
  HostLogin login{.endpoint = address,
                  .port = port.number == default_ssh_port ? 0 : port.number,
                  .secret = {host["secretRef"]["name"].text, host["secretRef"]["namespace"].text}};
  if (!host["username"].text.empty()) login.username = host["username"].text;
  return login;
}

PoolDefinition read_static_pool(const Field& field, Scope& scope) {
  const auto& hosts = field["nodes"];
  std::vector<std::string> addresses;
  std::map<std::string, HostLogin> logins;
  for (const auto& host : hosts.children) {
    check_secret_keys(host["secretRef"], "privatekey", scope);
    const auto& endpoint = host["endpoint"];
    if (!endpoint) continue;
    if (const auto address = canonical_host(endpoint.text)) {
      scope.shared.endpoints.claim(*address, endpoint.position, "the endpoint " + in_quotes(*address),
                                   "A host can be one node only.", scope.collector);
      addresses.push_back(*address);
      logins[*address] = read_login(host, *address, field["sshPort"]);
    } else {
      scope.collector.error(endpoint.position, endpoint.path + " is not an IP address or a host name",
                            "Give the address alone. The port goes in sshPort, and the user in username.");
    }
  }
  // The shorter first, so that .9 comes before .10.
  std::ranges::sort(addresses, {}, [](const std::string& address) {
    return std::pair(address.size(), std::string_view(address));
  });
  const auto count = static_cast<int>(hosts.children.size());
  return {.field = &field,
          .blueprint = {.machine = {static_provider, static_provider, "static-region", "static-zone"},
                        .min_count = count,
                        .max_count = count,
                        .hosts = std::move(addresses),
                        .logins = std::move(logins)},
          .size_known = !hosts.faulty()};
}

void define_pool(PoolDefinition definition, Scope& scope) {
  const auto& field = *definition.field;
  definition.blueprint.name = field["name"].text;
  definition.blueprint.metadata = read_node_metadata(field, scope.collector);
  warn_if_long_for_claudie(field["name"], claudie_pool_name, scope.collector);
  scope.pools.add(field["name"], std::move(definition), scope.collector);
}

void check_use(const PoolDefinition& definition, const Field& reference, Role use, const Field& owner,
               Scope& scope) {
  const auto& pool = definition.blueprint;
  const auto name = in_quotes(pool.name);
  if (const auto length = owner.text.size() + pool.name.size(); length > longest_cluster_and_pool) {
    scope.collector.error(
        reference.position,
        fmt::format("{} and pool {} make a node name that is too long", in_quotes(owner.text), name),
        fmt::format("The two names have {} characters, and may have {} together. Shorten one.", length,
                    longest_cluster_and_pool));
  }
  if (is_static(pool)) {
    scope.static_pool_uses.claim(pool.name, reference.position, "the static pool " + name,
                                 "A static pool has one role in one cluster.", scope.collector);
  }
  if (use == Role::Control && pool.machine.spot) {
    scope.collector.error(
        reference.position, fmt::format("spot pool {} cannot be a control pool", name),
        "Its machines can be taken away at any time, and etcd's data with them. Use another pool.");
  }
  if (use != Role::Compute && definition.size_known && pool.min_count == 0) {
    scope.collector.error(reference.position,
                          fmt::format("pool {} can have 0 nodes, which only a compute pool may", name),
                          "Give it at least one node, or take it off this list.");
  }
}

}  // namespace

void read_pools(const Field& node_pools, Scope& scope) {
  for (const auto& field : scope.pools.items_of(node_pools["dynamic"])) {
    define_pool(read_dynamic_pool(field, scope), scope);
  }
  for (const auto& field : scope.pools.items_of(node_pools["static"])) {
    define_pool(read_static_pool(field, scope), scope);
  }
}

std::vector<const PoolDefinition*> use_pools(const Field& list, Role use, const Field& owner,
                                             MachineCount& machines, Scope& scope) {
  std::vector<const PoolDefinition*> used;
  for (const auto* reference : distinct_names(list, scope.collector)) {
    auto* definition = scope.pools.resolve(*reference, scope.collector);
    if (!definition) continue;
    check_use(*definition, *reference, use, owner, scope);
    definition->used = true;
    machines.fewest += definition->blueprint.min_count;
    machines.most += definition->blueprint.max_count;
    machines.known = machines.known && definition->size_known;
    used.push_back(definition);
  }
  if (!list || used.size() < list.children.size()) machines.known = scope.all_uses_known = false;
  return used;
}

}  // namespace repool::manifest
