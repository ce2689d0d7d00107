// The ports on servers that are in memory, and whose host is one real sshd. tests/lab sets them up.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "machines/real_cluster.hpp"
#include "support/system.hpp"
#include "tests/integration/hosts/memory_provider.hpp"
#include "tests/integration/hosts/sshd.hpp"

namespace repool::test {
namespace {

struct CloudSite {
  CloudSite() {
    // A server's login is root's on port 22, so ssh itself is given another for this one.
    const auto login = server.login();
    const auto ssh = find_program("ssh").value().string();
    const auto wrapper = folder.write(
        "ssh",
        fmt::format("#!/bin/sh\n[ \"$1\" = -l ] || exec {0} \"$@\"\nshift 2\nexec {0} -l {1} -p {2} \"$@\"\n",
                    ssh, login.username, server.port()));
    std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
    setenv("PATH", (folder.path().string() + ':' + path).c_str(), 1);
    record.nodes = {{.identity = identity, .host = {.mesh_address = "192.168.2.1"}}};
    start_run();
  }
  ~CloudSite() { setenv("PATH", path.c_str(), 1); }

  void start_run(bool plan = false) {
    const auto open = [this](const std::string& cluster, const CloudProvider&) {
      return account.open(cluster);
    };
    adapters = hosts::open_hosts(
        {.private_key = [this](const SecretRef&) { return read_file(server.file("login")); },
         .ssh_config = server.file("ssh_config"),
         .recorded_hosts_only = plan,
         .clouds = {open, "infra", plan}});
  }

  std::vector<Machine> list() {
    adapters.hosts->set_context({"prod", &spec, &record});
    return adapters.machines->list("prod");
  }

  HostState state() { return adapters.hosts->inspect("prod", list()).states.at(identity.name); }

  Machine create() {
    list();
    return adapters.machines->create(identity, account.spec());
  }

  // As cloud-init would.
  void boot() {
    const auto& data = account.orders.back().user_data;
    const auto config = nlohmann::json::parse(data.substr(data.find('\n')));
    CHECK(config.at("ssh_authorized_keys").at(0) == server.public_key("login"));
    write_file(server.file("given"), config.at("ssh_keys").at("ed25519_private").get<std::string>());
    server.restart("given");
    start_run();
  }

  void remember() {
    const auto found = state().found;
    record.nodes = {{.identity = identity, .exists = true, .joined = true, .host = found}};
    record.initialised = true;
  }

  const std::string path = environment("PATH").value_or("");
  TempDir folder;
  Sshd server;
  MemoryAccount account;
  MachineIdentity identity = order_of("prod", "cp", 1, {}, Role::Control).identity;
  ClusterSpec spec{
      .name = "prod", .network = "192.168.2.0/24", .providers = {{"cloud", {"cloud", "hetzner"}}}};
  ClusterRecord record{.name = "prod"};
  hosts::Adapters adapters;
};

TEST_CASE("S29: a new server is logged in to only once it shows the key that it was made with") {
  CloudSite site;
  CHECK(site.create().booting);
  CHECK(site.state().contact == Contact::Silent);
  CHECK(site.state().problem == Naming{"host key", "pinned"});
  CHECK(site.server.logins() == 0);

  site.boot();
  const auto state = site.state();
  CHECK(state.contact == Contact::Answers);
  CHECK_FALSE(state.prepared);
  CHECK(state.found.server_id == "1");
  CHECK(state.found.mesh_address == "192.168.2.1");

  site.account.servers.begin()->second.labels.erase("repool.dev/host-key");
  site.start_run();
  CHECK(site.state().problem == Naming{"host key", "not known"});
  CHECK(site.server.logins() == 1);
}

TEST_CASE("S18: a plan can look for files, at paths that stay text, but cannot power-cycle") {
  CloudSite site;
  site.create();
  site.boot();
  site.remember();
  site.start_run(true);
  const auto machine = site.list().at(0);

  const TempDir disk;
  const auto root = disk.path().string() + '/';
  Lines with_files;
  for (const char* name :
       {"a b", "it's \"so\"", "two\n0 none\n", "-delete", "$(echo x)`echo y`", "back\\slash"})
    with_files.push_back(disk.write(name + std::string("/file"), "").parent_path());
  with_files.push_back(with_files[0].substr(1));
  auto paths = with_files;
  paths.insert(paths.begin() + 1, {root + "*", root + "a", root + "a?b", root + "x\n1 files", "-true"});
  CHECK(site.adapters.hosts->find_files(machine, paths) == with_files);

  std::filesystem::create_symlink("loop", disk.path() / "loop");
  CHECK(error_of([&] { site.adapters.hosts->find_files(machine, {root + "loop"}); }) ==
        Containing{"Too many levels of symbolic links"});
  CHECK_THROWS_AS(site.adapters.hosts->find_files(machine, {std::string("/a\0b", 4)}), Error);
  CHECK(error_of([&] { site.adapters.machines->power_cycle(machine); }) ==
        Naming{machine.identity.name, "may not change"});
}

TEST_CASE("S33: a server that is off answers again after a power cycle") {
  CloudSite site;
  site.create();
  site.boot();
  const auto machine = site.list().at(0);
  site.adapters.machines->power_off(machine);
  CHECK(site.state().contact == Contact::Silent);
  CHECK(site.adapters.machines->power_cycle(machine));
  CHECK(site.state().contact == Contact::Answers);
}

TEST_CASE("S29: once a server's own key is pinned, its first one is no longer trusted") {
  CloudSite site;
  site.create();
  site.boot();
  site.remember();
  site.record.nodes[0].host.host_key = site.server.public_key("host");
  site.start_run();
  CHECK(site.state().contact == Contact::Silent);
}

TEST_CASE("S23: a silent control server counts as a control plane, unless the status knows it to be new") {
  CloudSite site;
  site.create();
  site.list();
  CHECK(site.adapters.hosts->connect("prod") == nullptr);
  SUBCASE("the cluster has worked") { site.record.initialised = true; }
  SUBCASE("the status is lost") { site.record.nodes.clear(); }
  site.list();
  CHECK_THROWS_AS(site.adapters.hosts->connect("prod"), Unavailable);
}

TEST_CASE("S25: a server that is missing from the list, but still answers, is not taken for deleted") {
  CloudSite site;
  site.create();
  site.boot();
  site.remember();
  site.account.servers.clear();
  site.start_run();
  CHECK(error_of([&] { site.list(); }) == Naming{site.identity.name, "reached"});
  site.server.restart("given", "DenyUsers *");
  CHECK(error_of([&] { site.list(); }) == Naming{site.identity.name, "reached"});
  INFO("its address has gone to somebody else");
  site.server.restart("host");
  CHECK(site.list().empty());
}

TEST_CASE("a server that gets a deleted one's name and address is not known by the old key") {
  CloudSite site;
  const auto first = site.create();
  site.boot();
  site.remember();
  site.adapters.machines->destroy(first);
  CHECK(site.create().id != first.id);
  CHECK(site.state().contact == Contact::Silent);
  site.boot();
  site.record.nodes[0].host.host_key = site.server.public_key("host");
  CHECK(site.state().contact == Contact::Answers);
}

TEST_CASE("S30: a plan logs in to no server that is not in the status, and changes none") {
  CloudSite site;
  const auto machine = site.create();
  site.boot();
  site.start_run(true);
  CHECK(site.state().contact == Contact::Silent);
  CHECK(site.server.logins() == 0);
  const Naming refusal{"may not change"};
  CHECK(error_of([&] { site.create(); }) == refusal);
  CHECK(error_of([&] { site.adapters.machines->destroy(machine); }) == refusal);
  CHECK(error_of([&] { site.adapters.machines->tidy("prod"); }) == refusal);
}

}  // namespace
}  // namespace repool::test
