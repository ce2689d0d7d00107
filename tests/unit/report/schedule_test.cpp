#include <nlohmann/json.hpp>

#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "report/status_report.hpp"
#include "status/status_file.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Plan plan_with_window(std::optional<Time> now, bool suspended = false) {
  ClusterPlan cluster{.name = "prod", .steps = {{.change = RemoveNode(), .node = {.name = "web-1"}}}};
  cluster.schedule = schedule_at(suspended, {{1U << 5U, 2h, 4h, true, {"Africa/Lagos", 1h}}}, now);
  cluster.schedule.holds = suspended || cluster.schedule.closed;
  return {{cluster}};
}

nlohmann::json first_cluster(const Plan& plan) {
  return nlohmann::json::parse(report::plan_json(plan)).at("clusters").at(0);
}

}  // namespace

TEST_CASE("a live plan says when the next window opens, or the open one closes") {
  const auto closed = plan_with_window(parse_time("2030-01-01T00:00:00Z"));
  const std::string next = "The next opens at 2030-01-05T01:00:00Z (Sat 02:00 Africa/Lagos).";
  CHECK(report::plan_text(closed, {}) == Containing{"1 to remove. Waiting for a maintenance window.\n"});
  CHECK(report::plan_text(closed, {}) == Containing{next});
  CHECK(report::plan_markdown(closed, {}) == Containing{next});
  CHECK(first_cluster(closed)["windowOpen"] == false);
  CHECK(first_cluster(closed)["nextWindowTime"] == "2030-01-05T01:00:00Z");

  const auto open = plan_with_window(parse_time("2030-01-05T03:00:00Z"));
  CHECK(report::plan_text(open, {}) == Containing{"One is open until 2030-01-05T05:00:00Z (Sat 06:00"});
  CHECK(first_cluster(open)["windowEndTime"] == "2030-01-05T05:00:00Z");
  CHECK_FALSE(first_cluster(open).contains("nextWindowTime"));
}

TEST_CASE("an offline plan names the windows and the suspension, and no time") {
  auto plan = plan_with_window(std::nullopt, true);
  plan.clusters.push_back({.name = "test"});
  CHECK(report::plan_text(plan, {}) == Containing{"1 to remove. Suspended in 1 cluster.\n"});
  CHECK(report::plan_text(plan, {}) ==
        Containing{"  Suspended: no step is taken. Maintenance windows: Sat 02:00 to 06:00 Africa/Lagos.\n"});
  CHECK(first_cluster(plan)["suspended"] == true);
  CHECK_FALSE(first_cluster(plan).contains("windowOpen"));
}

TEST_CASE("a status keeps and shows the suspension, the next window and since when it waits") {
  const auto time = parse_time("2030-01-05T01:00:00Z");
  const ClusterRecord record{.name = "prod",
                             .waits = {{.reason = wait_reasons::outside_window, .since = time}},
                             .suspended = true,
                             .next_window = time};
  CHECK(report::decode_record(report::encode_record(record), "prod.json") == record);
  CHECK(report::status_text({{"prod", record}}, {}) == Containing{"nodes Ready, suspended"});
  CHECK(report::status_readme({{"prod", record}}) == Containing{"| Progressing, suspended |"});
}

}  // namespace repool::test
