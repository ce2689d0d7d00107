// The life of a control plane, and who can get at it.
#include <arpa/inet.h>
#include <nlohmann/json.hpp>
#include <sys/socket.h>

#include <atomic>
#include <csignal>

#include "model/text.hpp"
#include "sandbox/store/folder.hpp"
#include "support/process/process.hpp"
#include "tests/integration/sandbox/shared.hpp"
#include "tests/support/harness/retry.hpp"

namespace repool::test {
namespace {

std::string flag_of(pid_t process, const std::string& flag) {
  for (const auto& word : split(read_file("/proc/" + std::to_string(process) + "/cmdline"), '\0')) {
    if (word.starts_with(flag + '=')) return word.substr(flag.size() + 1);
  }
  throw Error("it has no " + flag);
}

Descriptor occupy_port_of(const std::string& url) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const sockaddr_in address{
      .sin_family = AF_INET,
      .sin_port = htons(static_cast<std::uint16_t>(parse_count(url.substr(url.rfind(':') + 1)).value())),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  REQUIRE(eventually([&] {
    return bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }));
  REQUIRE(listen(listener.get(), 1) == 0);
  return listener;
}

}  // namespace

TEST_CASE("kubectl needs nothing but the kubeconfig's text") {
  auto& cluster = shared_cluster();
  const TempDir home;
  const auto kubectl = [&](const Lines& arguments) {
    Command command{.arguments = {"kubectl", "--kubeconfig", cluster.kubeconfig_file()},
                    .environment = {{"HOME", home.path()}}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return run_process(command, 2min).output;
  };
  CHECK(kubectl({"config", "current-context"}) == "shared\n");
  CHECK(kubectl({"get", "nodes", "-o", "name"}) == Containing{"node/shared-node-2\n"});
  CHECK(error_of([] { sandbox::kubeconfig(shared_sandbox().dir(), "other"); }) ==
        Naming{"no cluster", "other", "shared"});
}

TEST_CASE("connect gives one object for one control plane, and reports its changes") {
  auto& cluster = shared_cluster();
  std::atomic<int> changes = 0;
  const auto hosts = sandbox::open_hosts(shared_sandbox().dir(), [&] { ++changes; });
  const auto api = hosts->connect("shared");
  hosts->initialise(cluster.machines().create(identity_of("shared", Role::Control, 1), {}), {});
  CHECK(hosts->connect("shared") == api);

  CHECK(api->nodes().size() >= 2);
  const int before = changes;
  cluster.patch(node_path(cluster.node_name(2)), R"({"metadata":{"labels":{"seen":"yes"}}})"_json);
  CHECK(eventually([&] { return changes > before; }));
}

TEST_CASE("other users of the machine get neither files, nor the API, nor etcd") {
  const auto& connection = shared_cluster().connection();
  const auto folder = sandbox::require_folder(shared_sandbox().dir());
  using std::filesystem::perms;
  for (const auto& path : {folder.data(), folder.socket(), folder.clusters() / "shared/tokens.csv"}) {
    CHECK((std::filesystem::status(path).permissions() & ~perms::owner_all) == perms::none);
  }
  CHECK(http::Client(connection.transport).send({.url = connection.server + "/version"}).status == 401);
  for (const auto& [name, id] : programs_in(folder.dir)) {
    CHECK(read_file("/proc/" + std::to_string(id) + "/cmdline").find(connection.token) == std::string::npos);
  }

  const auto files = folder.clusters() / "shared";
  const http::Options stranger{.ca_pem = read_file(files / "etcd-ca.crt")};
  auto owner = stranger;
  owner.client_certificate_pem = read_file(files / "etcd-client.crt");
  owner.client_key_pem = read_file(files / "etcd-client.key");
  const auto member = process_of(folder.dir, "etcd");
  const auto urls =
      split(flag_of(member, "--listen-client-urls") + ',' + flag_of(member, "--listen-peer-urls"), ',');
  for (const auto& url : urls) {
    if (url.starts_with("unix://")) {
      CHECK(std::filesystem::is_socket(files / url.substr(url.rfind('/') + 1)));
      continue;
    }
    CHECK(http::Client(owner).send({.url = url + "/version"}).status == 200);
    CHECK_THROWS_AS(http::Client(stranger).send({.url = url + "/version"}), Error);
  }
}

TEST_CASE("a program that dies is started again, and the cluster goes on") {
  auto& cluster = shared_cluster();
  const auto& dir = shared_sandbox().dir();
  std::map<std::string, pid_t> killed;
  for (const char* program : {"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}) {
    killed[program] = process_of(dir, program);
  }
  for (const auto& [program, id] : killed) kill(id, SIGKILL);
  REQUIRE(eventually([&] {
    const auto now = programs_in(dir);
    return std::ranges::all_of(killed, [&](const auto& old) {
      return now.contains(old.first) && now.find(old.first)->second != old.second;
    });
  }));
  REQUIRE(persist([&] { return cluster.client().send({.path = "/readyz"}); }).status == 200);
  cluster.create_deployment({.name = "after", .replicas = 2});
  cluster.wait_ready("after", 2);
  cluster.clear_workloads();
}

TEST_CASE("S25: a killed supervisor leaves no program behind, and up resumes its clusters") {
  auto& cluster = shared_cluster();
  const auto& folder = shared_sandbox();
  const auto kubeconfig = sandbox::kubeconfig(folder.dir(), "shared");
  const auto id = sandbox::id(folder.dir());
  cluster.create_pod({.name = "survivor", .node = cluster.node_name(1)});
  cluster.wait_ready("survivor", 1);
  REQUIRE(programs_in(folder.dir()).size() == 4);

  crash_supervisor(folder.dir());
  folder.up();
  CHECK(sandbox::id(folder.dir()) == id);
  CHECK(sandbox::kubeconfig(folder.dir(), "shared") == kubeconfig);
  CHECK(cluster.count_ready("survivor") == 1);
  cluster.remove(pod_path("survivor"));
  CHECK(eventually([&] { return !cluster.exists(pod_path("survivor")); }));
}

TEST_CASE("a control plane moves if its port is taken, and lives until its last control node is destroyed") {
  const Sandbox folder;
  SandboxCluster cluster(folder, "brief", 0);
  auto& machines = cluster.machines();
  const auto first = machines.list("brief").at(0);
  machines.create(identity_of("brief", Role::Control, 2), {});  // It never joins, so it keeps nothing alive.
  const auto before = cluster.hosts().connect("brief");

  crash_supervisor(folder.dir());
  const auto squatter = occupy_port_of(cluster.connection().server);
  folder.up();
  const auto after = cluster.hosts().connect("brief");
  CHECK(after != before);

  CHECK_FALSE(persist([&] { return after->read_node("none"); }));
  machines.power_off(first);
  CHECK(cluster.hosts().connect("brief") == after);

  machines.destroy(first);
  CHECK(programs_in(folder.dir()).empty());
  CHECK(std::filesystem::is_empty(sandbox::require_folder(folder.dir()).clusters()));
  machines.create(first.identity, {});
  CHECK(cluster.hosts().connect("brief") == nullptr);
}

}  // namespace repool::test
