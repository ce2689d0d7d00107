#include "providers/ownership.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace repool::providers {

StringMap cluster_labels(const std::string& cluster) {
  return {{"repool.dev/managed-by", "repool"}, {"repool.dev/cluster", cluster}};
}

StringMap machine_labels(const MachineIdentity& identity) {
  auto labels = cluster_labels(identity.cluster);
  labels.insert({{"repool.dev/node", identity.name},
                 {"repool.dev/role", to_string(identity.role)},
                 {"repool.dev/pool", identity.pool},
                 {"repool.dev/ordinal", std::to_string(identity.ordinal)},
                 {"repool.dev/spec-hash", identity.spec_hash}});
  return labels;
}

bool belongs_to(const std::string& cluster, const StringMap& labels) {
  return std::ranges::includes(labels, cluster_labels(cluster));
}

std::optional<MachineIdentity> identity_in(const std::string& cluster, const std::string& name,
                                           const StringMap& labels) {
  auto values = labels;
  const auto role = parse_role(values["repool.dev/role"]);
  const auto ordinal = parse_count(values["repool.dev/ordinal"]);
  if (!role || !ordinal) return std::nullopt;
  MachineIdentity identity{
      name, cluster, *role, values["repool.dev/pool"], *ordinal, values["repool.dev/spec-hash"]};
  if (!std::ranges::includes(labels, machine_labels(identity))) return std::nullopt;
  return identity;
}

}  // namespace repool::providers
