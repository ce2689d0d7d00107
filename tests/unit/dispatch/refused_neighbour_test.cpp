#include "tests/unit/apply/scenes.hpp"
#include "tests/unit/dispatch/office.hpp"

namespace repool::test {
namespace {

Desired dev_and_prod(const Pool& dev, int prod_count = 3) {
  return fleet_of({{"dev", {dev}}, {"prod", {compute("p", prod_count)}}});
}

const Pool dev_pool = compute("d", 1);
const Pool dev_pool_edited = compute("d", 1, "debian-12");

void lose_prod_machine(Office& office) {
  office.world.cloud.lose("p/2");
  office.world.pass(1min);
}

}  // namespace

TEST_CASE("S36: a cluster that a refused commit leaves alone is repaired, and stays at its applied commit") {
  Office office(dev_and_prod(dev_pool));
  office.push(dev_and_prod(dev_pool_edited));
  lose_prod_machine(office);
  SUBCASE("a forbidden edit") {}
  SUBCASE("a missing secret") { office.lacks_secret = "dev"; }
  office.run_once();
  office.pass(20min);
  CHECK(office.world.did({"create"}) == Lines{"create p/2"});
  CHECK(office.standing("dev") == "Refused at c2");
  CHECK(office.standing("prod") == "Converged at c1");
  CHECK(apply::state_of(office.outcome.value()) == apply::CommitState::Refused);
}

TEST_CASE(
    "S36: a watch goes on repairing it and renewing its certificates for as long as the refusal stands") {
  Office office(fleet_of({{"dev", {control("dcp", 1), dev_pool}}, {"prod", {compute("p", 3)}}}));
  office.push(fleet_of({{"dev", {control("dcp", 1), dev_pool_edited}}, {"prod", {compute("p", 3)}}}));
  office.watch();
  office.pass(1h);
  CHECK(office.world.store.commits.size() == 1);
  office.world.cloud.lose("p/2");
  office.world.cloud.host("cp/1").found.certificates_expire = office.world.now() + 24h;
  office.pass(20min);
  CHECK(office.world.did({"create"}) == Lines{"create p/2"});
  CHECK(office.world.did({"renew"}) == Lines{"renew cp/1"});
  CHECK(office.standing("prod") == "Converged at c1");
}

TEST_CASE("S36: once the refusal is lifted, the cluster that stayed behind takes the same commit") {
  Office office(dev_and_prod(dev_pool));
  office.push(dev_and_prod(compute("d", 2)));
  office.lacks_secret = "dev";
  office.watch();
  CHECK(office.reaches("dev", "Refused at c2", 1min));
  office.lacks_secret.clear();
  CHECK(office.reaches("dev", "Converged at c2", 10min));
  CHECK(office.reaches("prod", "Converged at c2", 10min));
}

TEST_CASE("S36: a cluster that the refused commit changes gets none of it") {
  Office office(dev_and_prod(dev_pool));
  office.push(dev_and_prod(dev_pool_edited, 1));
  office.run_once();
  office.pass(20min);
  CHECK(changes(office.world) == Lines{});
  CHECK(office.world.store.records.at("prod").risks.at(0).name == "CommitRefused");
}

}  // namespace repool::test
