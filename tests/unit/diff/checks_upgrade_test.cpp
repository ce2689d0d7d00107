#include <limits>

#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

Lines upgrade_edge_names(const Version& from, const Version& to) {
  Lines names;
  for (const auto& upgrade_edge : diff::upgrade_edges_between(from, to))
    names.push_back(diff::name_of(upgrade_edge));
  return names;
}

// One for each upgrade edge.
Lines known_verdicts(const KnownRisk& known, const Version& from, const Version& to) {
  Lines verdicts;
  for (const auto& upgrade_edge : diff::upgrade_edges_between(from, to))
    verdicts.push_back(severities_of(diff::known_risks({.known_risks = {known}}, upgrade_edge)));
  return verdicts;
}

TEST_CASE("the way to a version has one hop for each minor release") {
  CHECK(upgrade_edge_names({1, 31, 4}, {1, 34, 3}) == Lines{"v1.32", "v1.33", "v1.34.3"});
  CHECK(upgrade_edge_names({1, 31, 4}, {1, 32, 0}) == Lines{"v1.32.0"});
  CHECK(upgrade_edge_names({1, 31, 4}, {1, 31, 5}) == Lines{"v1.31.5"});
  CHECK(upgrade_edge_names({1, 31, 4}, {1, 31, 4}).empty());
  CHECK(upgrade_edge_names({1, 31, 4}, {1, 30, 9}).empty());
}

TEST_CASE_FIXTURE(CheckedCluster, "the way to a far version is cut short, and still misses no removal") {
  cluster_objects().api_uses = {{"example.io/v1beta1", "things", 900, true}};
  const Version far{1, std::numeric_limits<int>::max(), 0};
  const auto upgrade_edges = diff::upgrade_edges_between({1, 31, 4}, far);
  REQUIRE(upgrade_edges.size() == diff::most_upgrade_edges);
  CHECK(upgrade_edges.back().to == far);
  CHECK(severities_of(diff::removed_api_risks(snapshot(), upgrade_edges.back())) == "blocker");
}

TEST_CASE("a known risk holds on the hops whose ends are in its ranges") {
  KnownRisk known{.name = "Leak", .to = {Version{1, 33, 0}, Version{1, 33, 2}}};
  CHECK(known_verdicts(known, {1, 32, 5}, {1, 33, 0}) == Lines{"blocker"});
  CHECK(known_verdicts(known, {1, 32, 5}, {1, 33, 1}) == Lines{"blocker"});
  CHECK(known_verdicts(known, {1, 32, 5}, {1, 33, 2}) == Lines{"none"});
  CHECK(known_verdicts(known, {1, 32, 5}, {1, 32, 9}) == Lines{"none"});
  known.from.below = Version{1, 32, 5};
  CHECK(known_verdicts(known, {1, 32, 5}, {1, 33, 1}) == Lines{"none"});
  known.severity = Severity::Warning;
  CHECK(known_verdicts(known, {1, 32, 4}, {1, 33, 1}) == Lines{"warning"});
}

TEST_CASE("on a hop whose patch is open, a known risk of only some patches warns and names them") {
  KnownRisk known{
      .name = "Leak", .to = {Version{1, 33, 0}, Version{1, 34, 0}}, .message = "the kubelet leaks"};
  CHECK(known_verdicts(known, {1, 31, 4}, {1, 34, 3}) == Lines{"none", "blocker", "none"});
  known.to.below = Version{1, 33, 2};
  CHECK(known_verdicts(known, {1, 31, 4}, {1, 34, 3}) == Lines{"none", "warning", "none"});
  const auto upgrade_edge = diff::upgrade_edges_between({1, 31, 4}, {1, 34, 3}).at(1);
  const auto message = diff::known_risks({.known_risks = {known}}, upgrade_edge).at(0).message;
  CHECK(message.starts_with("the kubelet leaks. "));
  CHECK(message == Naming{"to", "at least v1.33.0", "below v1.33.2"});
  known.to = {Version{1, 34, 0}};
  known.from.below = Version{1, 33, 4};
  CHECK(known_verdicts(known, {1, 31, 4}, {1, 34, 3}) == Lines{"none", "none", "warning"});
}

TEST_CASE("a known risk carries its hop, its remedy and its link") {
  const KnownRisk known{
      .name = "Leak", .message = "It leaks.", .remedy = "Wait", .url = "https://example.com/1"};
  const auto found = diff::known_risks({.known_risks = {known}}, {{1, 32, 0}, {1, 33, 1}}).at(0);
  CHECK(found.name == "Leak");
  CHECK(found.version == "v1.33.1");
  CHECK(found.remedy.starts_with("Wait. "));
  CHECK(found.remedy.ends_with(" https://example.com/1"));
}

TEST_CASE_FIXTURE(CheckedCluster, "an API in use blocks the one hop that removes it") {
  cluster_objects().api_uses = {{"flowcontrol.apiserver.k8s.io/v1beta3",
                                 "flowschemas",
                                 32,
                                 true,
                                 {"FlowSchema tenants, written by helm"}}};
  const auto on = [&](const Version& from, const Version& to) {
    return diff::removed_api_risks(snapshot(), {from, to});
  };
  CHECK(on({1, 30, 0}, {1, 31, 9}).empty());
  CHECK(on({1, 32, 0}, {1, 32, 1}).empty());
  CHECK(on({1, 32, 0}, {1, 33, 0}).empty());
  const auto found = on({1, 31, 4}, {1, 32, 0});
  REQUIRE(severities_of(found) == "blocker");
  CHECK(found[0].name == "RemovedApi");
  CHECK(found[0].version == "v1.32.0");
  CHECK(found[0].objects == Lines{"API flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"});
  CHECK(found[0].message == Naming{"flowschemas", "flowcontrol.apiserver.k8s.io/v1beta3"});
  CHECK(found[0].message == Containing{"FlowSchema tenants, written by helm"});
  CHECK(found[0].remedy == Naming{"apiserver_requested_deprecated_apis", "restart"});
}

TEST_CASE("S24: a kubelet blocks if it is a minor release ahead of the API server, or too far behind") {
  const auto skew = [](const std::string& kubelet, const Version& api_server) {
    const Node node{.name = "a", .kubelet_version = kubelet};
    return diff::skew_risks({&node}, api_server);
  };
  CHECK(skew("v1.31.0", {1, 34, 3}).empty());
  CHECK(skew("v1.34.9+k3s1", {1, 34, 3}).empty());
  CHECK(skew("v1.24.0", {1, 26, 0}).empty());
  CHECK(skew("", {1, 34, 3}).empty());
  CHECK(severities_of(skew("v1.24.0", {1, 27, 0})) == "blocker");
  CHECK(skew("v1.30.9", {1, 34, 3}).at(0).remedy == Naming{"v1.31"});
  const auto ahead = skew("v1.35.0", {1, 34, 3}).at(0);
  CHECK(ahead.objects == Lines{"Node a"});
  CHECK(ahead.message == Naming{"v1.35.0", "newer"});
}

}  // namespace
}  // namespace repool::test
