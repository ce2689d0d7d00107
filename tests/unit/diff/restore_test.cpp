#include "diff/restore.hpp"

#include <algorithm>

#include "model/identity.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

Desired with_control(const std::vector<std::string>& endpoints, const Version& version = older,
                     const Policy& policy = {}) {
  auto desired = at(version, {hosts("cp", endpoints, Role::Control), hosts("web", {"worker"})}, policy);
  for (auto& pool : desired.clusters.at(0).pools) {
    for (const auto& host : pool.hosts) pool.logins[host] = {host};
  }
  return desired;
}

// Its control host "old" is silent, and its compute host answers.
struct Lost {
  Lost() {
    for (auto& node : record.nodes) {
      const bool is_control = node.identity.role == Role::Control;
      node.host.host_key = "pinned";
      node.host.mesh_address = is_control ? address(0) : address(1);
      seen.machines.push_back({.identity = node.identity});
      seen.hosts.states[node.identity.name] = {.contact = is_control ? Contact::Silent : Contact::Answers};
    }
  }

  std::string address(int index) const { return *mesh_address(record.network, index); }
  NodeRecord& node_at(const std::string& endpoint) {
    const auto node = std::ranges::find(record.nodes, endpoint,
                                        [](const NodeRecord& one) { return one.host.login.endpoint; });
    REQUIRE((node != record.nodes.end()));
    return *node;
  }
  diff::RestorePlan plan(const Desired& desired, const std::string& begun_on = "") const {
    return diff::plan_restore({record.name, desired, &record, seen, Target::Real}, begun_on);
  }
  std::string target(const Desired& desired, const std::string& begun_on = "") const {
    const auto result = plan(desired, begun_on);
    return result.step ? machine_of(*result.step).endpoint : join(result.refusals, " ");
  }

  ClusterRecord record = diff::converged_records(with_control({"old"})).at("prod");
  ClusterObservation seen;
};

TEST_CASE_FIXTURE(Lost, "a restore records one new control node with a free address, and changes no other") {
  const auto before = record;
  seen.hosts.candidates["a"].host_key = "first seen";
  record = plan(with_control({"a", "b"})).record;
  CHECK(record.nodes.size() == 3);
  CHECK(node_at("a").host.mesh_address == address(2));
  CHECK(node_at("a").host.host_key == "first seen");
  CHECK(std::ranges::equal(before.nodes, std::span(record.nodes).first(2)));
  CHECK((plan(with_control({"a", "b"})).record == record));
}

TEST_CASE_FIXTURE(Lost, "a restore passes over a silent host, and keeps to the one on which it began") {
  const auto desired = with_control({"a", "b", "c"});
  seen.hosts.candidates["a"].contact = Contact::Silent;
  CHECK(target(desired) == "b");
  const auto third = identity_of("prod", desired.clusters[0].pools[0], 4, older, "c");
  seen.machines.push_back({.identity = third});
  CHECK(target(desired) == "c");
  seen.machines.push_back({.identity = identity_of("prod", desired.clusters[0].pools[0], 3, older, "b")});
  CHECK(target(desired) == "b");
  CHECK(target(desired, third.name) == "c");
  CHECK(target(with_control({"a"})) == Naming{"a does not answer"});
}

TEST_CASE_FIXTURE(Lost, "a restore is at the newest version that a node has, and not at the manifest's") {
  const auto desired = with_control({"a"}, newer);
  CHECK((version_of(plan(desired).step.value()) == older));
  node_at("old").version = newer;
  CHECK((version_of(plan(desired).step.value()) == newer));
}

TEST_CASE_FIXTURE(Lost, "a restore is refused by a foreign host, a forbidden change and the mode Preflight") {
  auto moved = with_control({"a"});
  moved.clusters[0].network = "198.51.100.0/24";
  CHECK(target(moved) == Naming{"network cannot change"});
  CHECK(target(with_control({"a"}, older, {.checks_only = true})) == Naming{"Preflight"});
  seen.hosts.candidates["a"].foreign = true;
  CHECK(target(with_control({"a"})) == Naming{"host a is in use"});
}

TEST_CASE_FIXTURE(Lost,
                  "S23: with no status a restore waits for every host, and then rules out a new cluster") {
  record = {.name = "prod"};
  seen = {.hosts = {.candidates = {{"old", {.contact = Contact::Silent}}}}};
  CHECK(target(with_control({"old", "a"})) == Naming{"host old does not answer"});
  seen = {};
  const auto desired = with_control({"a"});
  record = plan(desired).record;
  CHECK(first_risk_of(diff::plan_cluster({record.name, desired, &record, seen, Target::Real})) ==
        Naming{"ClusterLost", "repool restore"});
}

TEST_CASE_FIXTURE(Lost, "S29: only a control host that is named, and shows another key, loses its pin") {
  diff::forget_reinstalled(record, seen.hosts, {"old"});
  CHECK(node_at("old").host.host_key == "pinned");
  for (auto& [name, host] : seen.hosts.states) host.contact = Contact::KeyChanged;
  diff::forget_reinstalled(record, seen.hosts, {"worker"});
  CHECK(node_at("old").host.host_key == "pinned");
  CHECK(node_at("worker").host.host_key == "pinned");
  diff::forget_reinstalled(record, seen.hosts, {"old"});
  CHECK(node_at("old").host.host_key.empty());
  CHECK_FALSE(node_at("old").exists);
}

TEST_CASE_FIXTURE(Lost,
                  "a lost control node leaves the record, but a host that is still wanted keeps its pin") {
  CHECK(diff::without_lost_nodes(record, with_control({"a"}).clusters[0], seen.hosts).nodes.size() == 1);
  record = diff::without_lost_nodes(record, with_control({"a", "old"}).clusters[0], seen.hosts);
  CHECK(node_at("old").host.host_key == "pinned");
  CHECK_FALSE(node_at("old").exists);
  CHECK(node_at("worker").exists);
}

}  // namespace
}  // namespace repool::test
