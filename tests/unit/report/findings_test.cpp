#include "report/changed_settings.hpp"
#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Risk about(const std::string& object, const char* name, const std::string& predicate,
           const std::string& remedy, Severity severity = Severity::Warning) {
  return {name, severity, object + " " + predicate, remedy, {object}};
}

TEST_CASE("findings of one kind share an entry and a remedy, and blockers and waits come first") {
  ClusterPlan cluster{"prod"};
  cluster.risks = {
      about("Deployment a/x", "SingleReplica", "has one replica.", "Run two."),
      about("Deployment a/x", "EmptyDirData", "has data in tmp.", "Use a claim."),
      about("Deployment b/y", "SingleReplica", "has one replica.", "Run two."),
      about("Deployment b/y", "EmptyDirData", "has data in cache.", "Use a claim."),
      about("Pod a/p", "UnmanagedPod", "is bare.", "Add acceptRisks: [U/Pod/a/p]", Severity::Blocker),
      about("Pod a/q", "UnmanagedPod", "is bare.", "Add acceptRisks: [U/Pod/a/q]", Severity::Blocker)};
  cluster.waits = {{"n", "Locked", "node n is locked"}};
  CHECK(report::plan_text({{cluster}}, {}) == Containing{R"(
  blocker UnmanagedPod: each of Pod a/p, Pod a/q is bare.
    remedy: Add acceptRisks: [U/Pod/a/p, U/Pod/a/q]
  waiting (Locked): node n is locked
  warning SingleReplica: each of Deployment a/x, Deployment b/y has one replica.
    remedy: Run two.
  warning EmptyDirData:
    - Deployment a/x has data in tmp.
    - Deployment b/y has data in cache.
    remedy: Use a claim.
)"});
  CHECK(report::preflight_text({{cluster}}, {}) == Containing{"Preflight: 2 blockers, 2 warnings."});
  CHECK(report::plan_markdown({{cluster}}, {}) == Containing{R"(
**Waiting for**

- **Locked** in `prod`: `node n is locked`

**Warnings**

- **SingleReplica** in `prod`: `each of Deployment a/x, Deployment b/y has one replica.`
  - Remedy: `Run two.`
- **EmptyDirData** in `prod`:
  - `Deployment a/x has data in tmp.`
  - `Deployment b/y has data in cache.`
  - Remedy: `Use a claim.`
)"});
}

TEST_CASE("a plan names each changed setting, and no login of a URL") {
  Settings before;
  before.patches["KubeletConfiguration"] = R"({"maxPods": 110, "evictionHard": {"memory.available": "1Gi"}})";
  auto after = before;
  CHECK(report::changed_settings(before, after) == Lines{});
  after.patches["KubeletConfiguration"] = R"({"maxPods": 200})";
  after.proxy.endpoint = "http://me:secret@proxy.example.com:3128";
  ClusterPlan cluster{.name = "prod", .changed_settings = report::changed_settings(before, after)};
  CHECK(cluster.changed_settings ==
        Lines{"KubeletConfiguration.evictionHard.memory.available: 1Gi -> none",
              "KubeletConfiguration.maxPods: 110 -> 200",
              "installationProxy.endpoint: none -> http://...@proxy.example.com:3128"});
  CHECK(report::plan_markdown({{cluster}}, {}) ==
        Containing{"- `prod`: `KubeletConfiguration.maxPods: 110 -> 200`"});
}

}  // namespace
}  // namespace repool::test
