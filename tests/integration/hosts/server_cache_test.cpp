// A cluster's servers at its providers, without their hosts.
#include "providers/server_cache.hpp"

#include <nlohmann/json.hpp>

#include "hosts/ssh/ssh_files.hpp"
#include "model/identity.hpp"
#include "providers/cloud_init.hpp"
#include "support/log.hpp"
#include "tests/integration/hosts/memory_provider.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

struct SharedAccount {
  providers::ServerCache run(const std::string& repository = "https://example.com/shop/infra.git",
                             bool plan = false) {
    const auto open = [this](const std::string& cluster, const CloudProvider& provider) {
      secrets_used.push_back(provider.secret.name);
      return account.open(cluster);
    };
    return providers::ServerCache({open, repository, plan, [this] { return now; }});
  }

  apply::ClusterContext cluster_context() const { return {"prod", &spec, &record}; }

  providers::CloudServer create(providers::ServerCache& clouds, int ordinal) const {
    return clouds.create(order_of("prod", "web", ordinal, {}).identity, account.spec(), "10.0.0.1",
                         "ssh-rsa AA");
  }

  providers::CloudServer with_one_server() {
    auto clouds = run();
    clouds.list(cluster_context());
    return create(clouds, 1);
  }

  MemoryAccount account;
  ClusterSpec spec{.name = "prod", .providers = {{"cloud", {"cloud", "hetzner", {"token"}}}}};
  ClusterRecord record{.name = "prod"};
  Time now;
  Lines secrets_used;
};

TEST_CASE("the provider in memory keeps the contract") {
  MemoryAccount account;
  check_provider_contract(account);
}

TEST_CASE("S29: each server gets a host key of its own, which its labels tell to any later run") {
  std::set<std::string> keys;
  for (int round = 0; round < 40; ++round) {
    const auto login = providers::make_first_login("ssh-rsa AA");
    const auto& label = login.labels.begin()->second;
    CHECK(label.size() <= 63);
    CHECK(label.find_first_of("+/=") == std::string::npos);
    const auto config = nlohmann::json::parse(login.user_data.substr(login.user_data.find('\n')));
    CHECK(config.at("ssh_keys").at("ed25519_public") == providers::host_key_in(login.labels));
    keys.insert(label);
    if (round > 0) continue;
    CHECK(hosts::public_key_of(config.at("ssh_keys").at("ed25519_private"), "") ==
          providers::host_key_in(login.labels));
    CHECK(log::redact(login.user_data).find("b3BlbnNzaC1rZXktdjE") == std::string::npos);
  }
  CHECK(keys.size() == 40);
  CHECK(providers::host_key_in({{"repool.dev/host-key", "kshortk"}}).empty());
}

TEST_CASE(
    "S26: a survey has the firewalls as they are after an update, but not those of another repository") {
  SharedAccount shared;
  shared.spec.policy.firewall = {{"192.0.2.0/24"}, {"198.51.100.0/24"}};
  const FirewallSources for_compute{.ssh = {"192.0.2.0/24"}};
  shared.with_one_server();
  CHECK(shared.account.orders.at(0).firewall == for_compute);
  shared.account.firewalls = {{.name = "wall"}};
  auto clouds = shared.run();
  clouds.list(shared.cluster_context());
  clouds.update_firewalls("cloud", shared.spec.policy.firewall, [] {});
  clouds.list(shared.cluster_context());
  CHECK(clouds.survey(shared.cluster_context()).firewalls ==
        std::vector<FirewallState>{{"cloud", "wall", Role::Compute, for_compute}});

  auto other = shared.run("https://example.com/other/infra.git");
  other.list(shared.cluster_context());
  CHECK(other.survey(shared.cluster_context()).firewalls.empty());
}

TEST_CASE("after a power cycle the list has the server's new address") {
  SharedAccount shared;
  const auto machine = shared.with_one_server().machine;
  auto clouds = shared.run();
  CHECK_FALSE(clouds.power_cycle(machine));
  clouds.list(shared.cluster_context());
  clouds.power_off(machine);
  shared.account.next_address = "127.0.0.2";
  CHECK(clouds.power_cycle(machine));
  const auto listed = clouds.list(shared.cluster_context()).at(0);
  CHECK(listed.machine.running);
  CHECK(listed.server.address == "127.0.0.2");
}

TEST_CASE("a list is repeated for a while, with this run's changes, but not after a failure") {
  SharedAccount shared;
  auto clouds = shared.run();
  const auto count = [&] { return clouds.list(shared.cluster_context()).size(); };
  CHECK(count() == 0);
  const auto first = shared.create(clouds, 1);
  shared.create(clouds, 1);
  CHECK(shared.account.orders.size() == 1);
  shared.create(clouds, 2);
  clouds.power_off(first.machine);
  CHECK_FALSE(clouds.list(shared.cluster_context()).at(0).machine.running);
  clouds.destroy(first.machine);
  CHECK(count() == 1);
  CHECK(shared.account.lists == 1);

  shared.account.lose_next_creation();
  CHECK_THROWS_AS(shared.create(clouds, 3), Unavailable);
  CHECK(count() == 2);
  shared.now += 1min;
  shared.account.break_a_page(true);
  CHECK(error_of([&] { count(); }) == Naming{"cloud", "page 2 is broken"});
  CHECK_THROWS_AS(count(), Unavailable);
}

TEST_CASE("S26: another repository's cluster of the same name is not listed, adopted or tidied") {
  SharedAccount shared;
  const auto server = shared.with_one_server();
  for (const char* same : {"git@example.com:Shop/infra", "ssh://git@example.com:22/shop/infra.git/"})
    CHECK(shared.run(same).list(shared.cluster_context()).size() == 1);

  for (const char* another : {"https://example.com/staging/shop/infra.git", "git@example.org:shop/infra"})
    CHECK(shared.run(another).list(shared.cluster_context()).empty());
  CHECK(providers::owner_of("file:///srv/infra/.git") == providers::owner_of("/srv/infra"));

  auto other = shared.run("https://example.com/shop/trial.git");
  CHECK(other.list(shared.cluster_context()).empty());
  CHECK(other.survey(shared.cluster_context()).foreign ==
        std::vector<ForeignServers>{{"cloud", "repool", {server.server.name}}});
  other.destroy(server.machine);
  const int lists = shared.account.lists;
  other.tidy();
  CHECK(shared.account.lists == lists);
  CHECK(error_of([&] { shared.create(other, 1); }) == Naming{"another repository"});
  CHECK(shared.account.servers.size() == 1);

  INFO("a repository that was renamed still has its status");
  shared.record.nodes = {{.identity = server.machine.identity, .host = {.server_id = server.server.id}}};
  other.forget();
  CHECK(other.list(shared.cluster_context()).size() == 1);
}

TEST_CASE("S25: an account without a trace of the recorded servers fails the list") {
  SharedAccount shared;
  const auto identity = shared.with_one_server().machine.identity;
  shared.record.pools = {{identity.pool, identity.role, identity.spec_hash, shared.account.spec()}};
  shared.record.nodes = {{.identity = identity, .exists = true, .host = {.server_id = "1"}}};
  shared.account.servers.clear();
  CHECK(shared.run().list(shared.cluster_context()).empty());
  shared.account.networks.clear();
  CHECK(error_of([&] { shared.run().list(shared.cluster_context()); }) ==
        Naming{"cloud", "1 server", "clusters/prod.json"});
}

TEST_CASE("S26: a copy of a server, labels and all, is not ours") {
  SharedAccount shared;
  shared.account.servers["copy"] = shared.with_one_server().server;
  CHECK(shared.run().list(shared.cluster_context()).size() == 1);
}

TEST_CASE("S25: two providers of one project list a server once, and a retired provider is still asked") {
  SharedAccount shared;
  shared.with_one_server();
  shared.record.providers = {{"former", {"former", "hetzner", {"old-token"}}}};
  shared.secrets_used.clear();
  CHECK(shared.run().list(shared.cluster_context()).size() == 1);
  CHECK(shared.secrets_used == Lines{"token", "old-token"});
}

TEST_CASE("S30: a plan reaches a recorded provider only as the record says") {
  SharedAccount shared;
  shared.record.providers = {{"cloud", {"cloud", "hetzner", {"recorded"}}}};
  shared.run("infra", true).list(shared.cluster_context());
  shared.run("infra", false).list(shared.cluster_context());
  CHECK(shared.secrets_used == Lines{"recorded", "token"});
}

TEST_CASE("the outgoing pools are priced too, and a catalogue that is down is a warning") {
  SharedAccount shared;
  auto machine = shared.account.spec();
  shared.record.pools = {{.name = "old", .spec_hash = "old", .machine = machine}};
  machine.image = "unlisted";
  shared.spec.pools = {{.name = "new", .machine = machine}};
  auto clouds = shared.run();
  clouds.list(shared.cluster_context());
  const auto offers = clouds.survey(shared.cluster_context()).offers;
  CHECK(offers.at("old").price == Price{"EUR", 1, 600});
  CHECK(offers.at(spec_hash(shared.spec.pools[0])).warnings.at(0) == Containing{"catalogue is down"});
}

}  // namespace
}  // namespace repool::test
