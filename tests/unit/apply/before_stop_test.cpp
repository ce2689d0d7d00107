// What comes before a node's drain and before its stop: image pulls, and its exit from load balancers.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

bool is_excluded(World& world, const std::string& node) {
  return world.api().node(node).metadata.labels.contains(keys::exclude_from_load_balancers);
}

void add_load_balancer(World& world) { world.api().services = {{"default", "web", std::nullopt, true}}; }

TEST_CASE("a node leaves the load balancers once its pods serve elsewhere, and stops a delay later") {
  World world(old_pool(1));
  add_load_balancer(world);
  world.api().add_app({.name = "web", .start_time = 3min, .first_nodes = {"old/1"}});
  const Policy policy{.drain = {.load_balancer_delay = 10min}};
  CHECK(world.apply(new_pool(1, policy), 2min) == "Waiting");
  REQUIRE(world.api().available("web") == 0);
  CHECK_FALSE(is_excluded(world, "old/1"));

  CHECK(world.rerun(9min) == "Waiting");
  CHECK(has_wait(world, wait_reasons::load_balancer, "old/1"));
  CHECK(is_excluded(world, "old/1"));
  SUBCASE("the rollout goes on") { CHECK(world.rerun(5min) == "Converged"); }
  SUBCASE("a revert takes the label off") {
    CHECK(world.apply(old_pool(1, policy)) == "Converged");
    CHECK_FALSE(is_excluded(world, "old/1"));
  }
  SUBCASE("so does a lock") {
    world.api().lock("old/1");
    world.rerun(5min);
    CHECK_FALSE(is_excluded(world, "old/1"));
  }
}

TEST_CASE("a rebooted node comes back into the load balancers, unless somebody else has excluded it") {
  World world(old_pool(2));
  add_load_balancer(world);
  world.api().edit_node("old/1",
                        [](Node& node) { node.metadata.labels[keys::exclude_from_load_balancers] = ""; });
  CHECK(world.apply(old_pool(2, {.reboot_token = "1"})) == "Converged");
  CHECK(times_logged(world, Naming{"excluded node", world.api().node("old/2").name}) == 1);
  CHECK(is_excluded(world, "old/1"));
  CHECK_FALSE(is_excluded(world, "old/2"));
}

TEST_CASE("without a load balancer, no node waits for one") {
  World world(old_pool(1));
  CHECK(world.apply(new_pool(1, {.drain = {.load_balancer_delay = 1h}})) == "Converged");
}

TEST_CASE("a few new nodes pull the images of a pod that will be down, before its node is cordoned") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool(1));
  const Selector in_compute_pool{{keys::role, LabelRequirement::Operator::In, {"compute"}}};
  world.api().add_app({.name = "db", .kind = "StatefulSet", .needs = {.node_selector = in_compute_pool}});
  world.api().add_app({.name = "web", .first_nodes = {"old/1"}, .max_surge = "25%"});
  Duration expected = 2min;
  SUBCASE("the drain waits for the pulls") { world.api().pull_time = 2min; }
  SUBCASE("but not for ever") {
    world.api().pull_time = 24h;
    expected = 5min;
  }
  Time pulled;
  Time evicted;
  world.once_after("pull-images", [&] {
    pulled = world.now();
    world.once_after("evict", [&] { evicted = world.now(); });
  });
  CHECK(world.apply(new_pool(5)) == "Converged");
  CHECK(world.did({"pull"}) == Lines{"pull db onto new/1", "pull db onto new/2", "pull db onto new/3"});
  CHECK(evicted - pulled >= expected);
  CHECK(evicted - pulled < expected + 10s);
  CHECK(world.api().pods.size() == 2);
}

TEST_CASE("S4: a pull holds no revert") {
  World world;
  world.use_real_servers();
  world.begin_with(old_pool(1));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .first_nodes = {"old/1"}});
  world.api().pull_time = 24h;
  world.apply(new_pool(1), 3min);
  REQUIRE(has_wait(world, wait_reasons::pulling_images, "old/1"));
  CHECK(world.apply(old_pool(1), 3min) == "Converged");
}

}  // namespace
}  // namespace repool::test
