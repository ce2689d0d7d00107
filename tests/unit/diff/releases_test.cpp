#include "model/releases.hpp"

#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

Lines risk_names(const Version& version, const Observed& observed = {}) {
  const auto plan = diff::plan(at(version, {compute("web", 1)}), {}, observed);
  Lines names;
  for (const auto& risk : plan.clusters.at(0).risks) names.push_back(risk.name);
  return names;
}

Observed seen_on(const char* time) { return {Target::Real, {{"prod", {.at = parse_time(time).value()}}}}; }

}  // namespace

TEST_CASE("a plan warns of a version that has ended, or that is newer than the table") {
  CHECK(risk_names({1, 30, 0}) == Lines{"Unsupported", "VersionEnded"});
  CHECK(risk_names({1, 34, 3}) == Lines{"VersionEnded"});
  CHECK(risk_names({1, 35, 0}).empty());
  CHECK(risk_names({1, 38, 99}).empty());
  CHECK(risk_names({1, 60, 0}) == Lines{"VersionUnknown"});
  CHECK(risk_names({1, 34, 3}, {Target::Sandbox}).empty());
}

TEST_CASE("a live plan goes by the day, so that an older repool warns too") {
  CHECK(std::ranges::count(risk_names({1, 35, 0}, seen_on("2027-02-27T00:00:00Z")), "VersionEnded") == 0);
  CHECK(std::ranges::count(risk_names({1, 35, 0}, seen_on("2027-03-01T00:00:00Z")), "VersionEnded") == 1);
}

TEST_CASE("the version for new clusters has half a year of fixes left, by the table's date") {
  CHECK_FALSE(ended_on(recommended_version(), std::chrono::sys_days(releases_checked_on) + 24h * 183));
}

}  // namespace repool::test
