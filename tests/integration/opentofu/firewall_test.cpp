// Modules that cannot follow the policy's firewall. aws_test.cpp has one that does.
#include "tests/integration/opentofu/helpers.hpp"

namespace repool::test {

TEST_CASE(
    "a module that has no firewall variable fails a policy that sets one, and works again after a revert") {
  const TofuBench bench;
  const auto provider = opentofu::open_provider(bench.toy_options("prod"));
  const FirewallSources office{.ssh = {"192.0.2.0/24"}};
  auto order = toy_order(1);
  order.firewall = office;
  CHECK(failure_of([&] { provider->create(order); }) == Containing{"no variable `firewall`"});
  CHECK(bench.toy_machines() == Lines{});

  provider->create(toy_order(1));
  CHECK(failure_of([&] { provider->update_firewalls(office, [] {}); }) ==
        Containing{"no variable `firewall`"});
  const auto state = provider->list().firewalls.at(0);
  CHECK_FALSE(state.sources.any());
  CHECK(state.drift == "");
}

}  // namespace repool::test
