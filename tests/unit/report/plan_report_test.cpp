#include "report/plan_report.hpp"

#include "report/plan_markdown.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Step step(const Change& change, const std::string& pool, int ordinal, const std::string& reason) {
  return {change, {pool + "-" + std::to_string(ordinal), "prod", Role::Compute, pool, ordinal}, reason};
}

}  // namespace

TEST_CASE("a plan gives its totals first, then its steps by pool, with reasons") {
  ClusterPlan cluster{"prod",
                      {step(UpdateNode(), "db", 1, "set label a=b"), step(CreateNode(), "new", 1, "new pool"),
                       step(CreateNode(), "new", 2, "new pool"), step(RemoveNode(), "old", 1, "replaced")},
                      {{"Unsupported", Severity::Warning, "no."}}};
  cluster.steps[3].hold = Wait{"old-1", wait_reasons::locked, "it is locked", "unlock it"};
  CHECK(report::plan_text({{cluster, {"idle"}}}, {}) == R"(Plan: 2 to create, 1 to update, 1 to remove.

Cluster prod
  ~ db (compute, 1 node): set label a=b
      ~ db-1
  + new (compute, 2 nodes): new pool
      + new-1
      + new-2
  - old (compute, 1 node): replaced
      - old-1  (locked)
  waiting (Locked): it is locked
    to go on: unlock it
  warning Unsupported: no.
)");
}

TEST_CASE("a reboot or a renewal is not counted as an upgrade") {
  ClusterPlan cluster{
      "prod",
      {step(UpgradeNode(), "a", 1, "new settings"), step(UpgradeNode(), "b", 1, "new rebootToken"),
       step(UpgradeNode(), "c", 1, "certificates expire"), step(UpdateNode(), "d", 1, "new peers")}};
  cluster.steps[0].as<UpgradeNode>()->maintenance = {.upgrade = true, .reboot = true};
  cluster.steps[1].as<UpgradeNode>()->maintenance.reboot = true;
  cluster.steps[2].as<UpgradeNode>()->maintenance.renew_certificates = true;
  cluster.steps[3].as<UpdateNode>()->host_tasks.update_mesh = true;
  CHECK(report::plan_text({{cluster}}, {}) ==
        Containing{"Plan: 0 to create, 1 to upgrade, 1 to reboot, 1 to get new certificates, 1 to update, 0 "
                   "to remove.\n"});
  const auto markdown = report::plan_markdown({{cluster}}, {});
  CHECK(markdown == Containing{"| Create | Upgrade or maintain |"});
  CHECK(markdown == Containing{"- `prod`: 1 node of compute pool `b`: `new rebootToken`\n"});
  auto json = report::plan_json({{cluster}});
  std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
  CHECK(json == Containing{R"("hostTasks":["upgrade","reboot"])"});
  CHECK(json == Containing{R"("hostTasks":["rewire"])"});
}

TEST_CASE("an empty plan and a refused one say so in their first line") {
  CHECK(report::plan_text({{{"prod"}}}, {}) == "No changes.\n");
  CHECK(report::plan_text({{{"prod", {}, {{"LoadBalancerChange", Severity::Warning, "it goes."}}}}}, {})
            .starts_with("No machine changes, but see the warnings."));
  CHECK(report::plan_text({{{"prod", {}, {{"X", Severity::Blocker, "no."}}}}}, {})
            .starts_with("Refused: 1 blocker."));
}

TEST_CASE("a plan's JSON has the published fields") {
  const Plan plan{{{"prod", {step(CreateNode(), "web", 1, "why")}, {{"X", Severity::Blocker, "no"}}}}};
  auto json = report::plan_json(plan);
  std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
  CHECK(
      json ==
      R"({"formatVersion":1,"clusters":[{"name":"prod","steps":[{"action":"create-node","role":"compute",)"
      R"("pool":"web","node":"web-1","reason":"why","version":"v1.0.0"}],"risks":[{"name":"X","severity":"blocker",)"
      R"("message":"no","remedy":"","objects":[],"nodes":[]}],"waitingFor":[],"peakMachines":0,)"
      R"("conditionalUpdates":[],"checksOnly":false}]})");
}

TEST_CASE("a plan has colour only if asked, and a manifest's text cannot add any") {
  const Plan plan{{{"prod", {step(CreateNode(), "web", 1, "image \x1b[5m\nPlan: nothing")}}}};
  CHECK(report::plan_text(plan, {}).find('\x1b') == std::string::npos);
  CHECK(report::plan_text(plan, {true}) == Containing{"\x1b[32m+ web-1\x1b[0m"});
  CHECK(report::plan_text(plan, {true}) == Containing{"image \\x1b[5m\\nPlan: nothing"});
}

}  // namespace repool::test
