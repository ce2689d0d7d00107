// What every provider of cloud servers promises. Each provider's suite runs it on a Rig of its own.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <memory>

#include "model/error.hpp"
#include "providers/ownership.hpp"
#include "providers/provider.hpp"

namespace repool::test {

// An empty cloud account, with ways to break it.
class ProviderRig {
 public:
  virtual ~ProviderRig() = default;

  // As a new run would, with nothing remembered.
  virtual std::unique_ptr<providers::Provider> open(const std::string& cluster) = 0;
  virtual MachineSpec spec() const = 0;  // One with a disk.
  // The next server is made, but whoever asked for it never hears of it.
  virtual void lose_next_creation() = 0;
  // While it is set, a part of what makes up a list cannot be read.
  virtual void break_a_page(bool broken) = 0;
  // Asked of the cloud itself, and sorted: its servers' names, and all that repool has made, in words.
  virtual std::vector<std::string> server_names() = 0;
  virtual std::vector<std::string> everything() = 0;
};

inline providers::CreateRequest order_of(const std::string& cluster, const std::string& pool, int ordinal,
                                         const MachineSpec& spec, Role role = Role::Compute) {
  const auto name = cluster + '-' + pool + "-abc123-" + std::to_string(ordinal);
  const MachineIdentity identity{name, cluster, role, pool, ordinal, "v1-0123456789ab-01234567"};
  return {identity, spec, providers::machine_labels(identity),
          "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g",
          "#cloud-config\n{}\n"};
}

// One story, since some providers take seconds for each call.
inline void check_provider_contract(ProviderRig& rig) {
  using Names = std::vector<std::string>;
  const auto order = order_of("prod", "web", 1, rig.spec());
  const auto lost = order_of("prod", "web", 2, rig.spec());
  const auto theirs = order_of("prod-web", "web", 1, rig.spec());
  const auto neighbour = rig.open("prod-web");
  const auto their_server = neighbour->create(theirs);
  const auto their_things = rig.everything();

  INFO("to create twice gives one machine, which keeps its first labels");
  auto provider = rig.open("prod");
  auto first_order = order;
  first_order.labels["repool.dev/host-key"] = "first";
  const auto server = provider->create(first_order);
  CHECK_FALSE(server.address.empty());
  CHECK_FALSE(server.disk_paths.empty());
  provider = rig.open("prod");
  const auto again = provider->create(order);
  CHECK(again.id == server.id);
  CHECK(std::ranges::includes(again.labels, first_order.labels));

  INFO("S25: a lost reply leaves no orphan");
  rig.lose_next_creation();
  try {
    provider->create(lost);
  } catch (const Error&) {
    provider = rig.open("prod");
    provider->list();
    provider->create(lost);
  }
  REQUIRE(rig.server_names() == Names{order.identity.name, lost.identity.name, theirs.identity.name});
  const auto listed = provider->list().servers;
  REQUIRE(listed.size() == 2);
  CHECK(listed[0].id == server.id);
  CHECK(providers::identity_in("prod", listed[1].name, listed[1].labels) == lost.identity);

  INFO("S26: a failed page fails the list");
  rig.break_a_page(true);
  CHECK_THROWS_AS(rig.open("prod")->list(), Error);
  rig.break_a_page(false);

  INFO("S8, S28: a change that is no longer allowed when its turn comes is not made");
  struct NotAllowed {};
  const Recheck refuse = [] { throw NotAllowed(); };
  auto late = order_of("prod", "web", 3, rig.spec());
  late.recheck = refuse;
  CHECK_THROWS_AS(provider->create(late), NotAllowed);
  CHECK_THROWS_AS(provider->destroy(server, refuse), NotAllowed);
  CHECK_THROWS_AS(provider->power_cycle(server, refuse), NotAllowed);
  CHECK(rig.server_names().size() == 3);

  INFO("S33: a power cycle keeps a server, whether it ran or was off, and all that belongs to it");
  const auto things = rig.everything();
  CHECK(provider->power_cycle(server));
  provider->power_off(listed[1]);
  CHECK(rig.open("prod")->power_cycle(listed[1]));
  const auto cycled = rig.open("prod")->list().servers;
  REQUIRE(cycled.size() == 2);
  for (std::size_t index = 0; index < cycled.size(); ++index) {
    CHECK(cycled[index].id == listed[index].id);
    CHECK(cycled[index].disk_paths == listed[index].disk_paths);
    CHECK(cycled[index].running);
    CHECK_FALSE(cycled[index].address.empty());
  }
  CHECK(rig.everything() == things);

  INFO("deleting what is gone succeeds");
  for (const auto& one : listed) provider->destroy(one);
  provider->destroy(server);
  provider->power_off(server);
  CHECK_FALSE(provider->power_cycle(server));
  CHECK(provider->has_traces());
  provider->tidy();
  CHECK(provider->list().servers.empty());
  CHECK_FALSE(provider->has_traces());

  INFO("S26: a similarly named cluster keeps all that it has, and nothing else is left");
  CHECK(rig.everything() == their_things);
  neighbour->destroy(their_server);
  neighbour->tidy();
  CHECK(rig.everything() == Names{});
}

}  // namespace repool::test
