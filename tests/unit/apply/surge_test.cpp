// A Deployment's replacement pod starts before the old pod is evicted.
#include "apply/drain/manual_drain.hpp"
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

FakeApp surging_app(int replicas = 1) {
  return {
      .name = "web", .replicas = replicas, .start_time = 15s, .first_nodes = {"old/1"}, .max_surge = "25%"};
}

int fewest_available(World& world) { return world.api().lowest_available.at("web"); }

void check_whole(World& world, int replicas = 1) {
  world.pass(1min);
  CHECK_FALSE(world.api().has_surging_pod());
  CHECK(world.api().available("web") == replicas);
  CHECK(std::ssize(world.api().pods) == replicas);
}

Desired rebooted(int count) { return old_pool(count, {.reboot_token = "1"}); }

TEST_CASE("S39: a Deployment keeps its rolling update's minimum, and surges only where it has to") {
  struct Case {
    int replicas;
    const char* max_unavailable;
    int minimum;
  };
  for (const auto& [replicas, max_unavailable, minimum] :
       {Case{1, "25%", 1}, {2, "25%", 2}, {3, "25%", 3}, {4, "25%", 3}, {8, "0", 8}, {3, "1", 2}}) {
    for (const int at_once : {1, 3}) {
      World world(old_pool());
      auto app = surging_app(replicas);
      app.max_unavailable = max_unavailable;
      world.api().add_app(app);
      INFO(replicas, " replicas, ", at_once, " nodes at once");
      CHECK(world.apply(new_pool(3, {.max_unavailable = at_once})) == "Converged");
      CHECK(fewest_available(world) >= minimum);
      if (minimum < replicas && at_once == 1 && replicas == 3) CHECK(world.did({"surge"}).empty());
      check_whole(world, replicas);
    }
  }
}

TEST_CASE("S39: no more replacements start at once than maxSurge allows") {
  World world(old_pool(1));
  auto app = surging_app(8);
  app.max_unavailable = "0";
  world.api().add_app(app).start_time = 10min;
  world.apply(new_pool(1), 2min);
  CHECK(std::ranges::count_if(world.api().pods,
                              [](const auto& entry) { return entry.second.surge.has_value(); }) == 2);
}

TEST_CASE("a pod surges for a budget that has none to spare, and not for one whose status lags") {
  World world(old_pool(1));
  world.api().add_app(surging_app(8));
  Budget budget{.ns = "default", .name = "web", .selector = Selector(), .expected_pods = 8};
  SUBCASE("all") { budget.min_available = "90%"; }
  SUBCASE("all but one") { budget.min_available = "7"; }
  world.api().fixed_budgets = {budget};
  world.apply(new_pool(1), 1min);
  CHECK(world.did({"surge"}).size() == (budget.min_available == "7" ? 0 : 1));
}

TEST_CASE("S39: a pod surges before a reboot too") {
  World world(old_pool(2));
  world.api().add_app(surging_app());
  CHECK(world.apply(rebooted(2)) == "Converged");
  CHECK(fewest_available(world) == 1);
  check_whole(world);
}

TEST_CASE("S39: a replacement that never gets Ready stops the rollout, and leaves no pod down or stray") {
  World world(old_pool(1));
  auto app = surging_app();
  app.fails_on = "new";
  SUBCASE("it crashes") { app.fault = "keeps crashing"; }
  SUBCASE("it shows no cause") {}
  world.api().add_app(app);
  const Policy policy{.drain = {.timeout = 2min}};
  CHECK(world.apply(new_pool(1, policy), 5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::replacement_not_ready).message == Naming{"Deployment default/web"});
  CHECK(world.did({"evict", "destroy"}).empty());
  check_whole(world);

  CHECK(world.apply(old_pool(1, policy)) == "Converged");
  CHECK(fewest_available(world) == 1);
  check_whole(world);
}

TEST_CASE("S39: a surge is undone when its drain does not go on") {
  World world(old_pool(1));
  world.api().add_app(surging_app()).start_time = 10min;
  const auto old_pod = world.api().pods.begin()->first;
  world.apply(new_pool(1), 2min);
  REQUIRE(world.api().has_surging_pod());
  SUBCASE("a lock") {
    world.api().lock("old/1");
    world.rerun(1min);
  }
  SUBCASE("a revert") { CHECK(world.apply(old_pool(1)) == "Converged"); }
  SUBCASE("a suspension") { world.apply(new_pool(1, {.suspended = true}), 1min); }
  check_whole(world);
  CHECK(world.api().pods.contains(old_pod));
}

TEST_CASE("S39: a Deployment that is scaled down in a surge keeps its new minimum, and no more") {
  World world(old_pool(1));
  auto& app = world.api().add_app(surging_app(3));
  app.start_time = 10min;
  world.apply(new_pool(1), 2min);
  REQUIRE(world.api().has_surging_pod());
  // Its ReplicaSet has yet to delete any.
  app.replicas = 1;
  world.rerun(1min);
  CHECK(fewest_available(world) >= 1);
}

TEST_CASE("S39: a surging pod that its budget would hold for ever goes back into its ReplicaSet") {
  World world(old_pool(1));
  auto& app = world.api().add_app(surging_app(2));
  app.start_time = 3min;
  world.api().fixed_budgets = {
      {.ns = "default", .name = "web", .selector = Selector(), .min_available = "2"}};
  world.apply(new_pool(1), 2min);
  REQUIRE(world.api().has_surging_pod());
  SUBCASE("after a scale to 0") { app.replicas = 0; }
  SUBCASE("after a scale to 1") { app.replicas = 1; }
  std::erase_if(world.api().pods, [&](const auto& entry) {
    return !entry.second.surge && (app.replicas == 0 || !entry.second.ready);
  });
  world.rerun(5min);
  check_whole(world, app.replicas);
  CHECK(world.did({"surge"}).size() == 1);
}

TEST_CASE("a start that takes longer than a run is finished by a later run") {
  World world(old_pool(1));
  auto app = surging_app();
  app.start_time = 5min;
  world.api().add_app(app);
  world.push(new_pool(1));
  for (int run = 0; run < 8; ++run) world.rerun(1min);
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"surge", "undo-surge"}).size() == 1);
  CHECK(fewest_available(world) == 1);
}

TEST_CASE("S39: replicas that were broken before do not keep the others from surging") {
  World world(old_pool(1));
  world.api().add_app(surging_app(3));
  auto& broken = world.api().pods.begin()->second;
  broken.node = world.api().node("cp/1").name;
  world.api().set_ready(broken.name, false);
  world.pass(1min);
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(fewest_available(world) == 2);
}

TEST_CASE("a pod that cannot surge is evicted first, and the run says why") {
  World world(old_pool(1));
  auto app = surging_app();
  const char* cause = "";
  SUBCASE("the login may not patch pods") { world.api().patch_refusal = {cause = "patch is forbidden"}; }
  SUBCASE("its quota is full") {
    app.quota = 1;
    cause = "ResourceQuota";
  }
  world.api().add_app(app);
  CHECK(world.apply(new_pool(1)) == "Converged");
  CHECK(fewest_available(world) == 0);
  CHECK(times_logged(world, Naming{cause}) == 1);
  check_whole(world);
}

TEST_CASE("S39: a webhook that does not answer the patch is waited for") {
  World world(old_pool(1));
  world.api().add_app(surging_app());
  world.api().patch_refusal = {"failed calling webhook", true};
  CHECK(world.apply(new_pool(1), 3min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::draining).message == Containing{"failed calling webhook"});
  world.api().patch_refusal.reset();
  CHECK(world.rerun() == "Converged");
  CHECK(fewest_available(world) == 1);
}

TEST_CASE("S39: `repool drain` surges, and puts the pod back when it gives up") {
  World world(old_pool(2));
  auto& app = world.api().add_app(surging_app());
  const auto drain = [&] {
    return apply::drain_nodes(world.api(), world, world, {world.api().node("old/1").name}, {.timeout = 2min},
                              {});
  };
  app.fits_nowhere = true;
  CHECK(drain().drained.empty());
  check_whole(world);
  app.fits_nowhere = false;
  CHECK(drain().drained.size() == 1);
  CHECK(fewest_available(world) == 1);
  check_whole(world);
}

}  // namespace
}  // namespace repool::test
