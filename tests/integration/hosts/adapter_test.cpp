// The ports on hosts that are only asked, or do not answer. What changes a host is tested in tests/lab.
#include "machines/real_cluster.hpp"
#include "model/identity.hpp"
#include "tests/integration/hosts/sshd.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

struct Site {
  explicit Site(bool recorded_only = false) {
    const auto setup = server.setup();
    adapters = hosts::open_hosts(
        {.private_key = setup.private_key,
         .ssh_config = setup.config,
         .recorded_hosts_only = recorded_only,
         .may_ask_new_host = [this](const std::string&, const HostLogin&) { return asks_new_hosts; }});
    spec.pools = {{.name = "control", .role = Role::Control}};
  }

  void want(const HostLogin& login) { spec.pools[0].logins[login.endpoint] = login; }

  void remember(const HostLogin& login, const std::string& host_key = "") {
    record.nodes = {{.identity = identity, .exists = true, .host = {.login = login, .host_key = host_key}}};
  }

  HostLogin dead_login() const {
    return {.endpoint = "127.0.0.1", .port = port_of(closed.url()), .secret = {"login"}};
  }

  std::vector<Machine> list() {
    adapters.hosts->set_context({"prod", &spec, &record});
    return adapters.machines->list("prod");
  }

  HostSurvey inspect() { return adapters.hosts->inspect("prod", list()); }

  bool asks_new_hosts = false;
  Sshd server;
  ClosedPort closed;
  MachineIdentity identity{"prod-control-1", "prod", Role::Control, "control", 1, host_hash("127.0.0.1")};
  ClusterSpec spec{.name = "prod", .network = "192.168.2.0/24"};
  ClusterRecord record{.name = "prod"};
  hosts::Adapters adapters;
};

TEST_CASE("hosts of the manifest are candidates, with their key or with why they do not answer") {
  Site site;
  site.want(site.server.login());
  site.want(site.dead_login());
  const auto survey = site.inspect();
  CHECK(survey.states.empty());
  CHECK(survey.candidates.at("server").contact == Contact::Answers);
  CHECK(survey.candidates.at("server").host_key == site.server.public_key("host"));
  CHECK(survey.candidates.at("127.0.0.1").contact == Contact::Silent);
  CHECK(survey.candidates.at("127.0.0.1").problem == Containing{"Connection refused"});
  CHECK(site.adapters.hosts->connect("prod") == nullptr);
  site.inspect();
  CHECK(site.server.logins() == 1);
}

TEST_CASE("S29: a recorded host with another key stays a machine, and is not logged in to") {
  Site site;
  site.server.make_key("former");
  site.want(site.server.login());
  site.remember(site.server.login(), site.server.public_key("former"));
  CHECK(site.inspect().states.at("prod-control-1").contact == Contact::KeyChanged);
  CHECK(site.server.logins() == 0);

  site.remember(site.server.login(), site.server.public_key("host"));
  CHECK(site.inspect().candidates.at("server").contact == Contact::Answers);
}

TEST_CASE("a silent host is noticed when it answers again") {
  Site site;
  site.want(site.server.login());
  site.server.restart("host", "DenyUsers *");
  CHECK(site.inspect().candidates.at("server").contact == Contact::Silent);
  site.server.restart("host");
  CHECK(eventually([&] { return site.inspect().candidates.at("server").contact == Contact::Answers; }));
}

TEST_CASE("S23: a silent control host is never taken for a cluster that has no control plane") {
  Site site;
  site.remember(site.dead_login());
  const auto machines = site.list();
  REQUIRE(machines.size() == 1);
  CHECK_THROWS_AS(site.adapters.hosts->connect("prod"), Unavailable);
  CHECK_THROWS_AS(site.adapters.hosts->initialise(machines[0], {1, 34, 3}), Unavailable);
}

TEST_CASE("a silent host can be powered off and let go") {
  Site site;
  site.remember(site.dead_login());
  const auto machine = site.list().at(0);
  CHECK(machine.running);
  site.adapters.hosts->withdraw(machine);
  site.adapters.machines->power_off(machine);
  CHECK_FALSE(site.list().at(0).running);
  site.adapters.machines->destroy(machine);
  CHECK(site.list().empty());
}

TEST_CASE("S18, S33: a silent static host is neither searched nor repaired") {
  Site site;
  site.remember(site.dead_login());
  const auto machine = site.list().at(0);
  CHECK_THROWS_AS(site.adapters.hosts->find_files(machine, {data_disk_path}), Unavailable);
  CHECK_THROWS_AS(site.adapters.hosts->restart_kubelet(machine), Unavailable);
  CHECK_THROWS_AS(site.adapters.hosts->request_reboot(machine), Unavailable);
  CHECK_FALSE(site.adapters.machines->power_cycle(machine));
  CHECK(site.list().at(0).running);
}

TEST_CASE("a missing secret fails the list, rather than making its host look dead") {
  Site site;
  auto login = site.dead_login();
  login.secret.name = "missing";
  site.remember(login);
  CHECK(error_of([&] { site.list(); }) == Naming{site.server.file("missing").string()});
}

TEST_CASE("S30: a plan goes only where the record says, and changes nothing") {
  Site site(true);
  site.remember(site.dead_login());
  site.want(site.server.login());
  auto redirected = site.dead_login();
  redirected.secret.name = "another";
  site.want(redirected);
  const auto survey = site.inspect();
  CHECK(survey.candidates.empty());
  CHECK(survey.states.at("prod-control-1").found.login == site.dead_login());
  CHECK(site.server.logins() == 0);

  const auto machine = site.list().at(0);
  const Naming refusal{"may not change"};
  CHECK(error_of([&] { site.adapters.machines->create(site.identity, {.endpoint = "127.0.0.1"}); }) ==
        refusal);
  CHECK(error_of([&] { site.adapters.machines->destroy(machine); }) == refusal);
  CHECK(error_of([&] { site.adapters.hosts->upgrade(machine, {1, 34, 3}); }) == refusal);
  CHECK(error_of([&] { site.adapters.hosts->restart_kubelet(machine); }) == refusal);
  CHECK(error_of([&] { site.adapters.hosts->request_reboot(machine); }) == refusal);
  CHECK(error_of([&] { site.adapters.hosts->update_mesh("prod"); }) == refusal);
}

TEST_CASE("a plan that may ask new hosts keeps the recorded logins, and still changes nothing") {
  Site site(true);
  site.asks_new_hosts = true;
  site.remember(site.dead_login());
  site.want(site.server.login());
  auto redirected = site.dead_login();
  redirected.secret.name = "another";
  site.want(redirected);
  const auto survey = site.inspect();
  CHECK(survey.candidates.at("server").contact == Contact::Answers);
  CHECK(survey.states.at("prod-control-1").found.login == site.dead_login());
  CHECK(error_of([&] { site.adapters.machines->create(site.identity, {.endpoint = "server"}); }) ==
        Naming{"may not change"});
}

}  // namespace
}  // namespace repool::test
