#include <fmt/format.h>

#include <algorithm>

#include "kube/cluster_objects.hpp"
#include "model/text.hpp"
#include "sandbox/control_plane/binaries.hpp"
#include "tests/integration/kube/scripted_api.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {
namespace {

// The usual programs, but for an API server that serves a beta version which Kubernetes 1.37 removes.
std::string programs_serving_a_beta(const TempDir& folder) {
  const auto real = sandbox::find_binaries();
  for (const auto& program : {real.etcd, real.controller_manager, real.scheduler})
    std::filesystem::create_symlink(program, folder.path() / program.filename());
  const auto wrapper =
      folder.write("kube-apiserver",
                   fmt::format("#!/bin/sh\nexec {} --runtime-config=storage.k8s.io/v1beta1=true \"$@\"\n",
                               shell_word(real.api_server.string())));
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  return folder.path();
}

// The ClusterRole is the shipped one, so that it is held to what the calls need.
void grant_preflight_rights(ClusterApi& cluster, const std::string& user) {
  cluster.client().expect({.method = "POST",
                           .path = "/apis/rbac.authorization.k8s.io/v1/clusterroles",
                           .body = read_file(REPOOL_SOURCE_DIR "/examples/deploy/preflight-rbac.yaml"),
                           .content_type = "application/yaml"});
  auto binding = json::parse(R"({"metadata": {"name": "preflight"}, "subjects": [{"kind": "User"}],
    "roleRef": {"kind": "ClusterRole", "name": "repool-preflight"}})");
  binding["subjects"][0]["name"] = user;
  cluster.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding);
}

TEST_CASE(
    "a real server's fixtures are read with the documented rights, and show a beta API once it is used") {
  const TempDir programs;
  const ScopedVariable chosen("REPOOL_KUBE_BIN", programs_serving_a_beta(programs));
  const Sandbox sandbox;
  SandboxCluster real(sandbox, "fixtures", 0);
  auto connection = real.connection();
  connection.impersonation = {"Impersonate-User: jane"};
  kube::Client client(connection);
  const auto read = [&] { return kube::read_cluster_objects(client, true, {}); };

  CHECK(std::ranges::any_of(read().unread, [](const std::string& entry) {
    return entry == Naming{"PersistentVolumes", "list", "forbidden"};
  }));
  grant_preflight_rights(real, "jane");
  REQUIRE(eventually([&] { return read().unread.empty(); }));
  const auto before = read();
  CHECK(before.server.version == SandboxCluster::version);
  CHECK(before.server.failed_checks.empty());
  CHECK(before.server.certificate_expires > system_now() + 24h * 3600);
  CHECK(before.api_uses.empty());

  real.post("/apis/storage.k8s.io/v1beta1/volumeattributesclasses?fieldManager=helm",
            json::parse(
                R"({"metadata": {"name": "fast"}, "driverName": "disk.example", "parameters": {"a": "b"}})"));
  std::vector<ApiUse> uses;
  REQUIRE(eventually([&] {
    uses = read().api_uses;
    return uses.size() == 1 && uses[0].requested && uses[0].users.size() == 1;
  }));
  CHECK(uses[0].users[0] == Naming{"VolumeAttributesClass fast", "helm"});
  ApiUse use{"storage.k8s.io/v1beta1", "volumeattributesclasses", 37, true, uses[0].users};
  CHECK((uses[0] == use));

  // The manual's way to forget a writer.
  real.patch("/apis/storage.k8s.io/v1/volumeattributesclasses/fast",
             json::parse(R"({"metadata": {"managedFields": [{}]}})"));
  use.users.clear();
  CHECK(eventually([&] { return read().api_uses == std::vector{use}; }));
}

}  // namespace
}  // namespace repool::test
