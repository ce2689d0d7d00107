#include "tests/unit/diff/crowded_cluster.hpp"

namespace repool::test {
namespace {

struct SpreadCluster : CrowdedCluster {
  void web(const Lines& on, SpreadConstraint constraint) {
    constraint.selector = Selector{{.key = "app", .values = {"web"}}};
    auto needs = asking_cpu(100);
    needs.spread = {constraint};
    app("web", on, needs);
  }
};

TEST_CASE_FIXTURE(SpreadCluster, "a node that leaves is no domain of a spread in the end") {
  web(Lines(7, "a"), {keys::hostname});
  CHECK(findings() == "");
}

TEST_CASE_FIXTURE(SpreadCluster,
                  "a node that is worked on in place stays a domain, unless taints are honoured") {
  leaving.clear();
  in_place = {"a"};
  bool honors = false;
  SUBCASE("by default") {}
  SUBCASE("honoured") { honors = true; }
  web({"a", "b", "c"}, {.topology_key = keys::hostname, .honors_taints = honors});
  CHECK((findings() == Naming{"warning NowhereToGo"}) == !honors);
}

TEST_CASE_FIXTURE(SpreadCluster, "a domain that takes no pod limits the others to the skew") {
  SpreadConstraint constraint{keys::hostname};
  bool fits = false;
  SUBCASE("it is full") { node("c").allocatable->pods = 0; }
  SUBCASE("it is cordoned") {
    node("c").unschedulable = true;
    SUBCASE("by default") {}
    SUBCASE("unless taints are honoured") { fits = constraint.honors_taints = true; }
  }
  SUBCASE("it is tainted") {
    node("c").metadata.taints = {{"gpu", "", "NoSchedule"}};
    SUBCASE("by default") {}
    SUBCASE("with a greater skew") { fits = (constraint.max_skew = 2) > 0; }
    SUBCASE("unless taints are honoured") { fits = constraint.honors_taints = true; }
  }
  web({"a", "a"}, constraint);
  CHECK((findings() == Naming{"blocker NowhereToGo"}) == !fits);
  CHECK((obstacle() == Naming{"topology spread"}) == !fits);
}

TEST_CASE_FIXTURE(SpreadCluster,
                  "a spread needs its topology key, and counts too few domains as an empty one") {
  web({"a", "a", "a"}, {.topology_key = "zone", .min_domains = 2});
  CHECK(obstacle() == Naming{"topology spread"});
  label("zone", {{"b", "east"}, {"c", "east"}});
  CHECK(obstacle() == Naming{"topology spread"});
  label("zone", {{"c", "west"}});
  CHECK(findings() == "");
}

}  // namespace
}  // namespace repool::test
