#include "tests/unit/apply/scenarios.hpp"
#include "tests/unit/dispatch/dispatcher_fixture.hpp"

namespace repool::test {
namespace {

Desired dev_and_prod(const Pool& dev, int prod_count = 3) {
  return fleet_of({{"dev", {dev}}, {"prod", {compute("p", prod_count)}}});
}

const Pool dev_pool = compute("d", 1);
const Pool dev_pool_edited = compute("d", 1, "debian-12");

void lose_prod_machine(DispatcherFixture& fixture) {
  fixture.world.cloud.lose("p/2");
  fixture.world.pass(1min);
}

}  // namespace

TEST_CASE("S36: a cluster that a refused commit leaves alone is repaired, and stays at its applied commit") {
  DispatcherFixture fixture(dev_and_prod(dev_pool));
  fixture.push(dev_and_prod(dev_pool_edited));
  lose_prod_machine(fixture);
  SUBCASE("a forbidden edit") {}
  SUBCASE("a missing secret") { fixture.lacks_secret = "dev"; }
  fixture.run_once();
  fixture.pass(20min);
  CHECK(fixture.world.did({"create"}) == Lines{"create p/2"});
  CHECK(fixture.standing("dev") == "Refused at c2");
  CHECK(fixture.standing("prod") == "Converged at c1");
  CHECK(apply::state_of(fixture.outcome.value()) == apply::CommitState::Refused);
}

TEST_CASE(
    "S36: a watch goes on repairing it and renewing its certificates for as long as the refusal stands") {
  DispatcherFixture fixture(fleet_of({{"dev", {control("dcp", 1), dev_pool}}, {"prod", {compute("p", 3)}}}));
  fixture.push(fleet_of({{"dev", {control("dcp", 1), dev_pool_edited}}, {"prod", {compute("p", 3)}}}));
  fixture.watch();
  fixture.pass(1h);
  CHECK(fixture.world.store.commits.size() == 1);
  fixture.world.cloud.lose("p/2");
  fixture.world.cloud.host("cp/1").found.certificates_expire = fixture.world.now() + 24h;
  fixture.pass(20min);
  CHECK(fixture.world.did({"create"}) == Lines{"create p/2"});
  CHECK(fixture.world.did({"renew"}) == Lines{"renew cp/1"});
  CHECK(fixture.standing("prod") == "Converged at c1");
}

TEST_CASE("S36: once the refusal is lifted, the cluster that stayed behind takes the same commit") {
  DispatcherFixture fixture(dev_and_prod(dev_pool));
  fixture.push(dev_and_prod(compute("d", 2)));
  fixture.lacks_secret = "dev";
  fixture.watch();
  CHECK(fixture.reaches("dev", "Refused at c2", 1min));
  fixture.lacks_secret.clear();
  CHECK(fixture.reaches("dev", "Converged at c2", 10min));
  CHECK(fixture.reaches("prod", "Converged at c2", 10min));
}

TEST_CASE("S36: a cluster that the refused commit changes gets none of it") {
  DispatcherFixture fixture(dev_and_prod(dev_pool));
  fixture.push(dev_and_prod(dev_pool_edited, 1));
  fixture.run_once();
  fixture.pass(20min);
  CHECK(changes(fixture.world) == Lines{});
  CHECK(fixture.world.store.records.at("prod").risks.at(0).name == "CommitRefused");
}

}  // namespace repool::test
