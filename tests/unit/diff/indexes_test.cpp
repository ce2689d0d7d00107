// The planner's shortcuts give what the long way gives.
#include <random>

#include "diff/scheduling/node_counts.hpp"
#include "model/identity.hpp"
#include "tests/unit/diff/crowded_cluster.hpp"

namespace repool::test {
namespace {

// More nodes than the search ranks one by one. All are worked on in place.
struct WideCluster : CrowdedCluster {
  WideCluster() {
    const auto model = node("a");
    seen.nodes.clear();
    leaving.clear();
    for (int number = 100; number < 250; ++number) {
      auto& added = seen.nodes.emplace_back(model);
      added.name = added.metadata.labels[keys::hostname] = "n" + std::to_string(number);
      names.push_back(added.name);
    }
    in_place = {names.begin(), names.end()};
  }

  Lines names;
};

TEST_CASE("site counts know whether any or all of a span have some") {
  constexpr std::size_t size = 9;
  std::mt19937 random;
  diff::NodeCounts counts;
  std::vector<int> plain(size);
  for (int round = 0; round < 200; ++round) {
    const auto candidate = random() % size;
    const int change = plain[candidate] > 0 && random() % 3 > 0 ? -1 : 1;
    plain[candidate] += change;
    counts.add(candidate, change);
    for (std::size_t begin = 0; begin < size; ++begin) {
      std::size_t having = 0;
      for (auto end = begin + 1; end <= size; ++end) {
        if (plain[end - 1] > 0) ++having;
        REQUIRE(counts.has_any_in({begin, end}) == (having > 0));
        REQUIRE(counts.has_all_in({begin, end}) == (having == end - begin));
      }
    }
  }
}

TEST_CASE("a renumbered node has the identity that its ordinal gives") {
  const Pool pool{.name = "web-2", .machine = {.provider = "cloud", .image = "debian"}};
  const Version version{1, 34, 3};
  CHECK(renumbered(identity_of("prod", pool, 1, version), 12) == identity_of("prod", pool, 12, version));
}

TEST_CASE_FIXTURE(WideCluster, "a workload with one pod on each node finds the one node that has none") {
  PodNeeds needs;
  std::string cause;
  SUBCASE("by anti-affinity") {
    needs.anti_affinity = {pods_of_app("edge")};
    cause = "anti-affinity";
  }
  SUBCASE("by a host port") {
    needs.host_ports = {{80, "TCP"}};
    cause = "80/TCP";
  }
  app("edge", names, needs);
  CHECK(obstacle() == Naming{cause});
  const auto everywhere = workloads().pods;
  for (const int spared : {0, 63, 64, 149}) {
    workloads().pods = everywhere;
    workloads().pods.erase(workloads().pods.begin() + spared);
    CHECK(findings() == "");
  }
}

TEST_CASE_FIXTURE(CrowdedCluster, "a volume that lists its nodes lets its pod go to those alone") {
  app("db", {"a"});
  pod("db-0").claims = {"data"};
  pin("data", keys::hostname, {"host-a", "host-c"});
  CHECK(findings() == "");
  label("disk", {{"b", "ssd"}});
  pod("db-0").needs = selecting("disk", "ssd");
  CHECK(obstacle() == Naming{"volume", "shop/data"});
}

TEST_CASE_FIXTURE(CrowdedCluster, "a replica that differs from its neighbours is checked by itself") {
  app("web", {"a", "a", "a"});
  REQUIRE(findings() == "");
  SUBCASE("in what it asks") {
    pod("web-1").needs = asking_cpu(5000);
    CHECK(obstacle() == Naming{"CPU"});
  }
  SUBCASE("in its labels") {
    pod("web-1").labels["app"] = "primary";
    budget("primary", "max 0");
    CHECK(verdict("BudgetNeverAllows") == "blocker");
  }
  SUBCASE("in its owner") {
    pod("web-1").owner.reset();
    CHECK(risk("UnmanagedPod").objects == Lines{"Pod shop/web-1"});
  }
  SUBCASE("in nothing but its name, where there is no owner") {
    for (auto& one : workloads().pods) one.owner.reset();
    CHECK(risks("UnmanagedPod").size() == 3);
  }
  SUBCASE("in its volume") {
    pod("web-1").claims = {"data"};
    pin("data", "zone", {"far"});
    CHECK(obstacle() == Naming{"volume", "shop/data"});
  }
}

}  // namespace
}  // namespace repool::test
