#include "model/identity.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace repool {
namespace {

constexpr std::string_view hash_version = "v1-";

struct SpecField {
  const char* name;
  std::string value;  // Empty if it is not set.
};

std::string unless_zero(int number) { return number == 0 ? "" : std::to_string(number); }

std::vector<SpecField> spec_fields(const MachineSpec& spec) {
  return {{"providerSpec.name", spec.provider},
          {"providerType", spec.provider_type},
          {"providerSpec.region", spec.region},
          {"providerSpec.zone", spec.zone},
          {"providerSpec.externalNetworkName", spec.external_network},
          {"serverType", spec.server_type},
          {"image", spec.image},
          {"storageDiskSize", unless_zero(spec.storage_disk_gb)},
          {"machineSpec.cpuCount", unless_zero(spec.cpu_count)},
          {"machineSpec.memory", unless_zero(spec.memory_gb)},
          {"machineSpec.nvidiaGpuCount", unless_zero(spec.gpu_count)},
          {"machineSpec.nvidiaGpuType", spec.gpu_type},
          {"spot", spec.spot ? "true" : ""}};
}

std::string_view machine_part(std::string_view hash) { return hash.substr(0, hash.rfind('-')); }

}  // namespace

std::string spec_hash(const Pool& pool) {
  // Unset fields are left out, so that a field added later changes no existing hash.
  std::string text;
  for (const auto& field : spec_fields(pool.machine)) {
    if (!field.value.empty()) text += fmt::format("{}={}:{}\n", field.name, field.value.size(), field.value);
  }
  return fmt::format("{}{:.12}-{:.8}", hash_version, sha256(text), sha256(pool.template_revision));
}

bool is_known_hash(const std::string& hash) { return hash.starts_with(hash_version); }

bool same_machine_spec(const std::string& hash, const std::string& other) {
  return machine_part(hash) == machine_part(other);
}

std::string host_hash(const std::string& endpoint) {
  return fmt::format("{}{:.12}-static", hash_version, sha256(endpoint));
}

bool is_host_hash(const std::string& hash) { return hash.ends_with("-static"); }

MachineIdentity identity_of(const std::string& cluster, const Pool& pool, int ordinal, const Version& version,
                            const std::string& host) {
  const auto hash = host.empty() ? spec_hash(pool) : host_hash(host);
  // A load balancer runs no Kubernetes, so in its machines' names it stands where the version would.
  const bool balances = pool.role == Role::LoadBalancer;
  const auto tag = sha256(join(
      {cluster, pool.name, to_string(pool.role), hash, balances ? pool.balancer : to_string(version)}, "\n"));
  const auto name = fmt::format("{}-{}-{}-{}", balances ? pool.balancer : cluster, pool.name,
                                tag.substr(0, name_hash_length), ordinal);
  return {name, cluster, pool.role, pool.name, ordinal, hash, pool.balancer};
}

MachineIdentity renumbered(MachineIdentity node, int ordinal) {
  node.name.replace(node.name.rfind('-') + 1, std::string::npos, std::to_string(ordinal));
  node.ordinal = ordinal;
  return node;
}

MachineIdentity successor_of(MachineIdentity node) {
  node.name = fmt::format("{}-{}-{}-{}", node.cluster, node.pool,
                          sha256(node.name).substr(0, name_hash_length), node.ordinal);
  return node;
}

bool describes(const PoolRecord& pool, const MachineIdentity& node) {
  return pool_key(pool) == pool_key(node) &&
         (is_on_static_host(node) ? !pool.hosts.empty() : pool.spec_hash == node.spec_hash);
}

std::vector<std::string> changed_fields(const MachineSpec& before, const MachineSpec& after) {
  const auto shown = [](const SpecField& field) { return field.value.empty() ? "none" : field.value; };
  const auto old_fields = spec_fields(before);
  const auto new_fields = spec_fields(after);
  std::vector<std::string> changes;
  for (std::size_t index = 0; index < old_fields.size(); ++index) {
    if (old_fields[index].value == new_fields[index].value) continue;
    changes.push_back(fmt::format("{} {} -> {}", old_fields[index].name, shown(old_fields[index]),
                                  shown(new_fields[index])));
  }
  return changes;
}

std::string label_value(std::string text) {
  const auto alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  text.resize(std::min<std::size_t>(text.size(), 63));
  std::ranges::replace_if(
      text, [&](char letter) { return !alphanumeric(letter) && letter != '_' && letter != '.'; }, '-');
  while (!text.empty() && !alphanumeric(text.back())) text.pop_back();
  text.erase(text.begin(), std::ranges::find_if(text, alphanumeric));
  return text;
}

}  // namespace repool
