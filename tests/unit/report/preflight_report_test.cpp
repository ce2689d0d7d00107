#include "report/command_results.hpp"
#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "report/plan_summary.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

ClusterPlan shrinking(const std::string& name) {
  return {.name = name,
          .steps = {{RemoveNode(), {"old-1", name, Role::Compute, "old", 1}, "not wanted"}},
          .machines = {2, 2, 1}};
}

ClusterPlan with_findings() {
  auto cluster = shrinking("prod");
  cluster.risks = {{"EmptyDirData", Severity::Warning, "it is lost.", "use a volume."},
                   {"UnmanagedPod", Severity::Warning, "it stays away.", "", {}, {}, "", Waiver::Accepted},
                   {"NowhereToGo", Severity::Warning, "no room.", "", {}, {}, "", Waiver::Awaited},
                   {"RemovedApi", Severity::Blocker, "it is in use.", "move on.", {}, {}, "v1.33"}};
  cluster.updates = {{"v1.33", {"EmptyDirData", "RemovedApi"}}, {"v1.34.3", {}}};
  return cluster;
}

}  // namespace

TEST_CASE("a preflight gives its verdict, each hop, and each risk with its remedy, blockers first") {
  CHECK(report::preflight_text({{with_findings(), {"idle"}}}, {}) ==
        R"(Preflight: 1 blocker, 1 accepted risk, 2 warnings.

Cluster prod
  - old (compute, 1 node): not wanted
  to v1.33: EmptyDirData, RemovedApi
  to v1.34.3: no risks
  blocker RemovedApi at v1.33: it is in use.
    remedy: move on.
  warning EmptyDirData: it is lost.
    remedy: use a volume.
  warning UnmanagedPod (accepted): it stays away.
  warning NowhereToGo (waited for): no room.

Cluster idle
  no risks
)");
  CHECK(report::preflight_markdown({{with_findings()}}, {}) ==
        R"(### Preflight: 1 blocker, 1 accepted risk, 2 warnings.

**Blockers**

- **RemovedApi** in `prod` at `v1.33`: `it is in use.`
  - Remedy: `move on.`

| Cluster | To | Risks |
|---|---|---|
| `prod` | `v1.33` | `EmptyDirData, RemovedApi` |
| `prod` | `v1.34.3` | no risks |

**Accepted risks**

- **UnmanagedPod** in `prod` (accepted): `it stays away.`

**Warnings**

- **EmptyDirData** in `prod`: `it is lost.`
  - Remedy: `use a volume.`
- **NowhereToGo** in `prod` (waited for): `no room.`
)");
}

TEST_CASE("a preflight that could not check everything does not pass for a clean one") {
  CHECK(report::preflight_verdict({{{"prod"}}}) == "Preflight: no risks found.");
  CHECK(report::preflight_verdict({{{"prod", {}, {{risk_name("NotChecked"), Severity::Warning, "no."}}}}}) ==
        "Preflight: no blockers, 1 warning. Not everything could be checked.");
}

TEST_CASE("a plan has the hops and remedies too, and its comment opens with the blockers") {
  const Plan plan{{with_findings()}};
  CHECK(report::plan_text(plan, {}) ==
        Containing{
            "  to v1.34.3: no risks\n  blocker RemovedApi at v1.33: it is in use.\n    remedy: move on.\n"});
  const auto markdown = report::plan_markdown(plan, {});
  CHECK(markdown.starts_with("### Refused: 1 blocker. Nothing will be changed.\n\n**Blockers**\n"));
  CHECK(markdown == Containing{"| `prod` | `v1.34.3` | no risks |"});
  CHECK(markdown == Containing{"**Accepted risks**"});
  CHECK(report::plan_json(plan) == Containing{R"("waiver": "awaited")"});
}

TEST_CASE("a plan in the mode Preflight says that nothing is applied, and what the real update would meet") {
  const auto verdict = [](ClusterPlan cluster) {
    cluster.checks_only = true;
    return report::plan_verdict({{cluster}});
  };
  const std::string lead = "Preflight only: nothing will be applied. ";
  CHECK(verdict(with_findings()) == lead + "The real update would be refused: 1 blocker.");
  CHECK(verdict(shrinking("prod")) ==
        lead + "The real update would go ahead: 0 to create, 0 to update, 1 to remove.");
  CHECK(verdict({"prod"}) == lead + "There is no step to take.");
}

TEST_CASE("a cluster in the mode Preflight neither refuses the others nor counts among their changes") {
  Plan plan{{with_findings(), shrinking("test")}};
  plan.clusters[0].checks_only = true;
  const std::string note =
      "Preflight only: nothing will be applied. The real update would be refused: 1 blocker.\n";
  CHECK(report::plan_text(plan, {}) ==
        Containing{"Plan: 0 to create, 0 to update, 1 to remove. Preflight only for 1 other cluster.\n"
                   "Machines: 2 now, 2 at the peak, 1 after.\n\nCluster prod\n  " +
                   note});
  CHECK(report::plan_markdown(plan, {}) == Containing{"- `prod`: " + note});
}

TEST_CASE("a drain that a gate holds gives the gate's last answer") {
  const std::vector<Wait> waits{{"a", wait_reasons::gate, "it is held"}};
  const std::vector<GateRecord> gates{{"pg", "db/pg-0", "a", GateStage::Until, "behind"}};
  CHECK(
      report::drain_text({}, waits, gates, {}) ==
      "a: not drained\n  waiting (Gate): it is held\n  gate pg: pod db/pg-0 of node a is at until\n    last "
      "answer: behind\n");
  CHECK(report::drain_json({}, waits, gates) == Containing{R"("answer": "behind")"});
}

}  // namespace repool::test
