#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

ClusterPlan costing(const std::string& name, const Cost& cost) { return {.name = name, .cost = cost}; }

}  // namespace

TEST_CASE("a plan gives its cost below the totals, rounded, and exact in JSON") {
  const Plan plan{{costing("prod", {"EUR", 0, 19'995'000, 32'149, {"gpu"}})}};
  CHECK(report::plan_text(plan, {}) ==
        "No changes.\nCost: 0.00 EUR a month now, 20.00 EUR after, 0.0321 EUR an hour at the peak (before "
        "tax and "
        "traffic). Left out, as no price is known: gpu.\n");
  auto json = report::plan_json(plan);
  std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
  CHECK(json == Containing{R"("cost":{"currency":"EUR","monthlyBefore":"0.00","monthlyAfter":"19.995",)"
                           R"("hourlyAtPeak":"0.032149","unpricedPools":["gpu"]})"});
}

TEST_CASE("costs are summed for each currency, and name their clusters unless they are of all") {
  const Plan plan{{costing("a", {"EUR", 1'004'000, 2'000'000, 10'000}),
                   costing("b", {"USD", 5'000'000, 0, 7'000}),
                   costing("c", {"EUR", 1'004'000, 3'500'000, 20'000, {"gpu"}}),
                   {"d"}}};
  CHECK(report::plan_markdown(plan, {}) ==
        "### No changes.\n\nCost of `a`, `c`: 2.01 EUR a month now, 5.50 EUR after, 0.03 EUR an hour at the "
        "peak "
        "(before tax and traffic). Left out, as no price is known: `c/gpu`.\n\nCost of `b`: 5.00 USD a month "
        "now, "
        "0.00 USD after, 0.007 USD an hour at the peak (before tax and traffic).\n");
}

TEST_CASE("the cost survives when a plan in Markdown is cut") {
  Plan plan;
  for (int index = 0; index < 100; ++index) {
    auto& cluster = plan.clusters.emplace_back(costing(std::to_string(index), {"EUR", 1'000'000}));
    cluster.steps.push_back({RemoveNode(), {"web-1"}, "replaced"});
    cluster.risks.push_back({"ImmutableField", Severity::Blocker, "no"});
  }
  const auto text = report::plan_markdown(plan, {.limit = 2'000});
  CHECK(text.size() <= 2'000);
  CHECK(text == Containing{"Cost: 100.00 EUR a month now"});
}

TEST_CASE("S30: a currency that a provider names stays text") {
  const Plan plan{{costing("prod", {"@all\n"})}};
  CHECK(report::plan_markdown(plan, {}) == Containing{"Cost: 0.00 `@all\\n` a month"});
  CHECK(report::plan_text(plan, {}) == Containing{"Cost: 0.00 @all\\n a month"});
}

}  // namespace repool::test
