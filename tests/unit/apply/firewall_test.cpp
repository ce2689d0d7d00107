#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

const FirewallSources with_runner{{FakeCloud::runner_range}, {"198.51.100.0/24"}};
const FirewallSources without_runner{.ssh = {"192.0.2.0/24"}};

struct WalledWorld : World {
  explicit WalledWorld(const Desired& first = old_pool(1)) {
    use_real_servers();
    begin_with(first);
  }

  FirewallState& firewall(Role role = Role::Control) { return cloud.firewalls.at({"cloud", role}); }
};

}  // namespace

TEST_CASE_FIXTURE(WalledWorld,
                  "S46: a firewall follows the policy outside any window, and disturbs no node") {
  const Policy policy{.windows = {{1U << 5U, 2h, 4h}}, .firewall = with_runner};
  CHECK(apply(old_pool(1, policy)) == "Converged");
  CHECK(changes(*this) == Lines{"update-firewall cloud"});
  CHECK(firewall().sources == with_runner);
  CHECK(firewall(Role::Compute).sources == FirewallSources{.ssh = with_runner.ssh});
  CHECK(status().firewall == with_runner);

  effects.clear();
  CHECK(rerun() == "Converged");
  CHECK(effects == Lines{});
  firewall().drift = "its rules were edited";
  CHECK(rerun() == "Converged");
  CHECK(changes(*this) == Lines{"update-firewall cloud"});
}

TEST_CASE("a new cluster's firewalls are narrow from the start") {
  World world;
  world.use_real_servers();
  CHECK(world.apply(old_pool(1, {.firewall = with_runner})) == "Converged");
  CHECK(world.did({"update-firewall"}) == Lines{});
  CHECK(world.cloud.firewalls.at({"cloud", Role::Control}).sources == with_runner);
}

TEST_CASE_FIXTURE(WalledWorld,
                  "S46, S4: a commit that locks repool out says so, and its revert gets through") {
  REQUIRE(apply(old_pool(1, {.firewall = without_runner})) == "Failed");
  CHECK(status().message == Naming{"sshSources", "192.0.2.0/24"});
  pass(1h);
  REQUIRE(rerun() == "Failed");
  SUBCASE("with the status") {}
  SUBCASE("with the status lost") { store.records.clear(); }
  CHECK(apply(old_pool(1)) == "Converged");
  CHECK(changes(*this) == Lines{"update-firewall cloud", "update-firewall cloud"});
  CHECK_FALSE(firewall().sources.any());
}

TEST_CASE(
    "S46: a revert gets through if only the compute nodes are out of reach, or no node was ever reached") {
  World world;
  world.use_real_servers();
  auto pools = std::vector{compute("web", 1)};
  SUBCASE("static control hosts") {
    pools.push_back(hosts("cp", {"h1"}, Role::Control));
    world.begin_with(prod(pools));
  }
  SUBCASE("a new cluster") {}
  CHECK(world.apply(prod(pools, {.firewall = without_runner}), 10min) != "Converged");
  CHECK(world.apply(prod(pools)) == "Converged");
  CHECK(disruptions(world) == Lines{});
}

TEST_CASE("S20: a control server that works is not removed while a firewall keeps repool from its host") {
  WalledWorld world(prod({}));
  const auto on_host = [](const FirewallSources& sources) {
    return prod({hosts("metal", {"h1"}, Role::Control)}, {.firewall = sources});
  };
  world.once_after("join metal/1", [&] { world.stop = true; });
  world.apply(on_host({}));
  world.stop = false;
  CHECK(world.apply(on_host(without_runner), 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::host_unreachable, "cp/1").message == Naming{"sshSources"});
  CHECK(world.did({"remove-member", "destroy"}) == Lines{});
  CHECK(world.apply(on_host({})) == "Converged");
  CHECK(when(world, "withdraw cp/1") < when(world, "remove-member cp/1"));
}

TEST_CASE_FIXTURE(WalledWorld,
                  "S32: no firewall changes for a commit that is suspended, only checked or refused") {
  auto desired = old_pool(1, {.firewall = with_runner});
  auto& spec = desired.clusters[0];
  const auto check_each = [&] {
    const auto before = firewall().sources;
    spec.policy.suspended = true;
    apply(desired);
    spec.policy.suspended = false;
    spec.policy.checks_only = true;
    apply(desired);
    spec.policy.checks_only = false;
    spec.version = older;
    apply(desired);
    CHECK(firewall().sources == before);
  };
  SUBCASE("in reach") { check_each(); }
  SUBCASE("locked out") {
    REQUIRE(apply(old_pool(1, {.firewall = without_runner})) == "Failed");
    check_each();
  }
}

}  // namespace repool::test
