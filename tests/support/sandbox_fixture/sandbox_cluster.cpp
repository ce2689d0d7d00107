#include <fmt/format.h>

#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {
namespace {

const SandboxFolder& with_control_plane(const SandboxFolder& folder, const std::string& cluster) {
  const auto control =
      sandbox::open_machines(folder.dir())->create(identity_of(cluster, Role::Control, 1), {});
  sandbox::open_hosts(folder.dir(), [] {})->initialise(control, SandboxCluster::version);
  return folder;
}

}  // namespace

MachineIdentity identity_of(const std::string& cluster, Role role, int ordinal) {
  const std::string pool = role == Role::Control ? "control" : "node";
  return {.name = fmt::format("{}-{}-{}", cluster, pool, ordinal),
          .cluster = cluster,
          .role = role,
          .pool = pool,
          .ordinal = ordinal,
          .spec_hash = "fixture"};
}

SandboxCluster::SandboxCluster(const SandboxFolder& sandbox, const std::string& name, int count)
    : ClusterApi(with_control_plane(sandbox, name), name),
      name_(name),
      machines_(sandbox::open_machines(sandbox.dir())),
      hosts_(sandbox::open_hosts(sandbox.dir(), [] {})) {
  for (int made = 0; made < count; ++made) add_node();
}

std::string SandboxCluster::node_name(int ordinal) const {
  return identity_of(name_, Role::Compute, ordinal).name;
}

Machine SandboxCluster::add_node(const NodeMetadata& metadata, const MachineSpec& spec) {
  auto machine =
      machines_->create(identity_of(name_, Role::Compute, static_cast<int>(nodes_.size()) + 1), spec);
  nodes_.push_back(machine);
  hosts_->join(machine, version, metadata);
  if (!spec.server_type.starts_with("broken")) wait_node(machine.identity.name);
  return machine;
}

}  // namespace repool::test
