// The etcd members of control machines. tests/integration/contract has what the in-memory ports share with
// them.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "sandbox/store/folder.hpp"
#include "tests/integration/sandbox/shared.hpp"
#include "tests/support/harness/retry.hpp"

namespace repool::test {
namespace {

// -1 without a quorum.
std::ptrdiff_t count_healthy(apply::Etcd& etcd) {
  try {
    return std::ranges::count(etcd.members(), true, &EtcdMember::healthy);
  } catch (const Unavailable&) {
    return -1;
  }
}

bool takes_write(ClusterApi& api, const std::string& name) {
  const auto path = "/api/v1/namespaces/default/configmaps";
  return eventually([&] {
    error_of([&] { api.post(path, {{"metadata", {{"name", name}}}}); });
    bool found = false;
    error_of([&] { found = api.exists(std::string(path) + '/' + name); });
    return found;
  });
}

}  // namespace

TEST_CASE(
    "members stop and start with their machines, outlast a crash, and one API server serves throughout") {
  const Sandbox folder;
  const auto layout = sandbox::require_folder(folder.dir());
  SandboxCluster cluster(folder, "trio", 0);
  auto& hosts = cluster.hosts();
  std::vector<Machine> control;
  for (int ordinal = 1; ordinal <= 3; ++ordinal) {
    control.push_back(cluster.machines().create(identity_of("trio", Role::Control, ordinal), {}));
    persist([&] { hosts.join(control.back(), SandboxCluster::version, {}); });
  }
  const auto etcd = hosts.connect_etcd("trio");
  const auto healthy_become = [&](int count) {
    return eventually([&] { return count_healthy(*etcd) == count; });
  };
  const auto state = [&](const Machine& machine) {
    return hosts.inspect("trio", {machine}).states.at(machine.identity.name);
  };
  REQUIRE(takes_write(cluster, "before"));

  crash_supervisor(folder.dir());
  folder.up();
  REQUIRE(healthy_become(3));
  REQUIRE(persist([&] { return hosts.connect("trio"); }) != nullptr);
  const auto api_server = process_of(folder.dir(), "kube-apiserver");

  const auto& annotated = control[2].identity.name;
  cluster.set_unreachable(annotated, true);
  REQUIRE(healthy_become(2));
  CHECK(state(control[2]).contact == Contact::Silent);
  CHECK(takes_write(cluster, "with-two"));
  const auto spare = cluster.machines().create(identity_of("trio", Role::Control, 4), {});
  CHECK(is_refused_with({"unhealthy cluster"}, [&] { hosts.join(spare, SandboxCluster::version, {}); }));
  CHECK(error_of([&] { hosts.initialise(spare, SandboxCluster::version); }) ==
        Naming{spare.identity.name, "cluster trio", "already"});
  cluster.machines().destroy(spare);

  write_file(layout.unreachable() / control[1].identity.name, "");
  REQUIRE(eventually([&] { return programs_in(folder.dir()).count("etcd") == 1; }));
  CHECK(count_healthy(*etcd) == -1);
  for (const auto& machine : control) std::filesystem::remove(layout.unreachable() / machine.identity.name);
  REQUIRE(healthy_become(3));
  REQUIRE(takes_write(cluster, "after"));
  cluster.wait_node(annotated);
  CHECK(state(control[2]).mesh_outdated);
  hosts.update_mesh("trio");
  CHECK_FALSE(state(control[2]).mesh_outdated);

  hosts.reboot(control[0]);
  CHECK(healthy_become(3));
  for (const char* occasion : {"a", "b", "c", "../d"}) persist([&] { hosts.back_up(control[0], occasion); });
  Lines occasions;
  for (const auto& file : std::filesystem::directory_iterator(layout.clusters() / "trio/snapshots")) {
    const auto name = file.path().filename().string();
    occasions.push_back(name.substr(name.find('-') + 1));
    CHECK(read_file(file).find("/registry/configmaps/default/before") != std::string::npos);
  }
  std::ranges::sort(occasions);
  CHECK(occasions == Lines{"..%2Fd.db", "b.db", "c.db"});
  CHECK(process_of(folder.dir(), "kube-apiserver") == api_server);
}

}  // namespace repool::test
