#include <algorithm>
#include <random>

#include "diff/scope.hpp"
#include "diff/state/metadata.hpp"
#include "model/identity.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {

TEST_CASE("a new cluster starts with its control nodes") {
  CHECK(steps_of(plan_change(no_clusters(), prod({compute("api", 2)}))) ==
        EachNaming{{"create-node cp/1", "new cluster"},
                   {"create-node api/1", "new cluster"},
                   {"create-node api/2", "new cluster"}});
}

TEST_CASE("a renamed pool is created first and removed from the top, and the reason names what changed") {
  const std::string why = "image ubuntu-22.04 -> ubuntu-24.04";
  CHECK(steps_of(plan_change(prod({compute("a", 2)}), prod({compute("b", 2, "ubuntu-24.04")}))) ==
        EachNaming{{"create-node b/1", "replaces a", why},
                   {"create-node b/2", "replaces a", why},
                   {"remove-node a/2", "replaced by b"},
                   {"remove-node a/1", "replaced by b"}});
}

TEST_CASE("a count adds or removes the highest ordinals") {
  CHECK(steps_of(plan_change(prod({compute("a", 9)}), prod({compute("a", 10)}))) ==
        EachNaming{{"create-node a/10", "9 nodes", "for 10"}});
  CHECK(steps_of(plan_change(prod({compute("a", 10)}), prod({compute("a", 8)}))) ==
        EachNaming{{"remove-node a/10", "10 nodes", "for 8"}, {"remove-node a/9", "10 nodes", "for 8"}});
}

TEST_CASE("an autoscaled pool starts at its minimum, and any size within its bounds is converged") {
  auto pool = compute("a", 2);
  pool.max_count = 4;
  CHECK(plan_change(no_clusters(), prod({pool})).steps.size() == 3);
  CHECK(steps_of(plan_change(prod({compute("a", 3)}), prod({pool}))) == Lines{});
  CHECK(steps_of(plan_change(prod({compute("a", 5)}), prod({pool}))) ==
        EachNaming{{"remove-node a/5", "5 nodes", "for 4"}});
}

TEST_CASE("labels, annotations and taints are patched in place") {
  auto before = compute("a", 1);
  before.metadata = {{{"old", "1"}}, {}, {}};
  auto after = compute("a", 1);
  after.metadata = {{{"tier", "web"}}, {{"note", "long text"}}, {{"gpu", "1", "NoSchedule"}}};
  const auto plan = plan_change(prod({before}), prod({after}));
  CHECK(steps_of(plan) == EachNaming{{"update-node a/1", "set label tier=web", "remove label old",
                                      "set annotation note", "set taint gpu:NoSchedule"}});
  CHECK(std::ranges::count(plan.steps.at(0).reason, ',') == 3);
  CHECK_FALSE(plan.steps.at(0).reason == Containing{"long text"});
}

TEST_CASE("a new template revision replaces the nodes under new names") {
  auto revised = compute("a", 1);
  revised.template_revision = "v2";
  const auto plan = plan_change(prod({compute("a", 1)}), prod({revised}));
  CHECK(steps_of(plan) ==
        EachNaming{{"create-node a/1", "template revision"}, {"remove-node a/1", "template revision"}});
  CHECK(plan.steps[0].node.name != plan.steps[1].node.name);
}

TEST_CASE(
    "nodes carry the placement labels as valid values, and control nodes a taint unless they are alone") {
  auto pool = compute("a", 1);
  pool.machine.region = "Germany West Central";
  pool.machine.zone = "hsVQ:EU-1:";
  pool.machine.spot = true;
  const auto cluster = prod({pool}).clusters[0];
  const auto metadata = diff::wanted_metadata(cluster, pool);
  CHECK(metadata.labels == StringMap{{"claudie.io/node-type", "compute"},
                                     {"claudie.io/nodepool", "a"},
                                     {"claudie.io/provider", "hetzner"},
                                     {"claudie.io/provider-instance", "cloud"},
                                     {"claudie.io/spot", "true"},
                                     {"repool.dev/cluster", "prod"},
                                     {"repool.dev/pool", "a"},
                                     {"repool.dev/role", "compute"},
                                     {"topology.kubernetes.io/region", "Germany-West-Central"},
                                     {"topology.kubernetes.io/zone", "hsVQ-EU-1"}});
  CHECK(metadata.taints == std::vector<Taint>{{"claudie.io/spot", "true", "NoSchedule"}});
  CHECK(diff::wanted_metadata(cluster, cluster.pools[0]).taints ==
        std::vector<Taint>{{keys::control_plane, "", "NoSchedule"}});
  CHECK(diff::wanted_metadata(prod({}).clusters[0], cluster.pools[0]).taints.empty());
}

TEST_CASE("S3: spec hashes carry a version, and they and the names are the same in every release") {
  const auto identity = identity_of("prod", compute("web", 1), 7, {1, 34, 3});
  CHECK(identity.spec_hash == "v1-b3da32b35763-e3b0c442");
  CHECK(identity.name == "prod-web-4d3d96-7");
}

TEST_CASE("no two specs, roles or ways of splitting a name share a node name") {
  const Version version{1, 34, 3};
  const std::set names{identity_of("a-b", compute("c", 1), 1, version).name,
                       identity_of("a", compute("b-c", 1), 1, version).name,
                       identity_of("a", control("b-c", 1), 1, version).name,
                       identity_of("a", compute("b-c", 1, "debian-12"), 1, version).name};
  CHECK(names.size() == 4);
}

TEST_CASE("S3: a converged cluster has an empty plan, in whatever order its machines and Nodes are listed") {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const auto count = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
    const auto desired = prod({control("cp", count(3)), compute("a", count(12)), compute("b", count(12))});
    const auto recorded = diff::converged_records(desired);
    auto seen = diff::assumed_observation(&recorded.at("prod"));
    std::ranges::shuffle(seen.machines, random);
    std::ranges::shuffle(seen.nodes, random);
    CHECK_FALSE(has_work(diff::plan(desired, recorded, {Target::Sandbox, {{"prod", seen}}}).clusters.at(0)));
    const auto next = prod({control("cp", count(3)), compute("a", count(12)), compute("c", count(12))});
    CHECK(steps_of(diff::plan(next, recorded, {Target::Sandbox, {{"prod", seen}}}).clusters.at(0)) ==
          steps_of(plan_change(desired, next)));
  }
}

TEST_CASE(
    "S2: the clusters of another folder of the repository neither read as gone nor can be destroyed from "
    "here") {
  const auto kept = [](const std::string& recorded_path, const std::string& manifest,
                       const std::string& path) {
    Recorded recorded{{"prod", {.name = "prod", .manifest = manifest, .source_path = recorded_path}}};
    auto desired = no_clusters({"prod"});
    diff::keep_to_source({.path = path}, desired, recorded);
    CHECK(desired.allow_destroy.empty() == recorded.empty());
    return !recorded.empty();
  };
  CHECK(kept("envs/a", "other", "envs/a"));
  CHECK(kept("envs/a", "other", "."));
  CHECK(kept(".", "infra", "envs/a"));
  CHECK_FALSE(kept(".", "other", "envs/a"));
  CHECK_FALSE(kept("envs/ab", "infra", "envs/a"));
}

}  // namespace repool::test
