#include "diff/preflight/checks/lifted_guards.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

Desired walled(const FirewallSources& sources, std::vector<Pool> pools = {compute("web", 2)}) {
  return prod(std::move(pools), {.firewall = sources});
}

Lines firewall_steps(const Desired& before, const Desired& after, Target target = Target::Unknown) {
  Lines lines;
  for (const auto& step : plan_change(before, after, target).cluster_steps)
    lines.push_back(std::string(words_of(step).action) + " " + step.name + ": " + step.reason);
  return lines;
}

}  // namespace

TEST_CASE("an offline plan has a firewall step for each provider whose machines a change concerns") {
  const FirewallSources office{{"192.0.2.0/24"}, {"198.51.100.0/24"}};
  CHECK(firewall_steps(walled({}), walled(office)) ==
        EachNaming{{"update-firewall cloud", "sshSources", "192.0.2.0/24", "apiSources", "198.51.100.0/24"}});
  CHECK(firewall_steps(walled(office), walled({})).size() == 1);
  CHECK(firewall_steps(walled(office), walled(office)) == Lines{});
  CHECK(firewall_steps(walled({}), walled(office), Target::Sandbox) == Lines{});

  const std::vector mixed{hosts("cp", {"h1"}, Role::Control), compute("web", 1)};
  CHECK(firewall_steps(walled({}, mixed), walled({.api = office.api}, mixed)) == Lines{});
  CHECK(firewall_steps(walled({}, mixed), walled(office, mixed)).size() == 1);
}

TEST_CASE("a source that lets more addresses in is a lifted guard, and one that lets fewer in is not") {
  const auto lifted = [](const Lines& before, const Lines& after) {
    return diff::lifted_guards("prod", walled({.ssh = before}), walled({.ssh = after})).size();
  };
  CHECK(lifted({}, {"192.0.2.0/24"}) == 0);
  CHECK(lifted({"192.0.2.0/24"}, {"192.0.2.128/25"}) == 0);
  CHECK(lifted({"192.0.2.128/25"}, {"192.0.2.0/24"}) == 1);
  CHECK(lifted({"192.0.2.0/24"}, {"192.0.2.0/24", "10.0.0.0/32"}) == 1);
  CHECK(lifted({"192.0.2.0/24"}, {}) == 1);
}

}  // namespace repool::test
