#include <sys/stat.h>

#include <set>

#include "metrics/text_file.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

const std::filesystem::path checkout = REPOOL_SOURCE_DIR;

Time second(int count) { return Time(std::chrono::seconds(count)); }

// With a sample in every family.
apply::MetricValues waiting_metrics(const std::string& cluster = "prod") {
  const ClusterRecord record{
      .name = cluster,
      .phase = Phase::Waiting,
      .waits = {{.node = "a", .reason = "Locked", .since = second(300)},
                {.node = "b", .reason = "Locked", .since = second(200)},
                {.node = "c", .reason = "OutsideWindow", .since = second(400)}},
      .last_change = second(100),
      .nodes = {{.exists = true, .ready = true, .locked = true}, {.exists = true, .locked = true}, {}},
      .next_window = second(9000)};
  apply::MetricValues metric_values{
      .commit = "abc", .source_up = true, .source_success = second(500), .last_turn = second(510)};
  auto& cluster_metrics = metric_values.clusters[cluster] = {.last_success = second(505), .errors = 1};
  apply::show_record(cluster_metrics, record, second(510));
  return metric_values;
}

std::string text_of(const apply::MetricValues& metric_values) {
  return metrics::render(metrics::families_of(metric_values, "1.2.3"));
}

void require_promtool_accepts(Lines arguments, std::string_view input = {}) {
  arguments.insert(arguments.begin(), "promtool");
  const auto result = run_process({arguments, {}, checkout / "examples/monitoring"}, 5min, input);
  INFO(result.output, result.errors);
  REQUIRE(result.exit_code == 0);
}

std::set<std::string> metric_names_in(const std::string& text) {
  std::set<std::string> names;
  for (auto at = text.find("repool_"); at != std::string::npos; at = text.find("repool_", at + 1))
    names.insert(text.substr(at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at));
  return names;
}

}  // namespace

TEST_CASE("the metrics say the phase, the locks, and on what and since when a cluster waits") {
  Lines samples = split(text_of(waiting_metrics()), '\n');
  std::erase_if(samples, [](const std::string& line) { return line.starts_with('#'); });
  CHECK(join(samples, "\n") == R"(repool_build_info{version="1.2.3"} 1
repool_last_run_timestamp_seconds 510
repool_source_up 1
repool_source_last_success_timestamp_seconds 500
repool_source_errors_total 0
repool_commit_info{commit="abc"} 1
repool_commit_refused 0
repool_cluster_phase{cluster="prod",phase="Converged"} 0
repool_cluster_phase{cluster="prod",phase="Progressing"} 0
repool_cluster_phase{cluster="prod",phase="Waiting"} 1
repool_cluster_phase{cluster="prod",phase="Refused"} 0
repool_cluster_phase{cluster="prod",phase="Failed"} 0
repool_cluster_nodes{cluster="prod"} 2
repool_cluster_nodes_ready{cluster="prod"} 1
repool_cluster_nodes_locked{cluster="prod"} 2
repool_cluster_waits{cluster="prod",reason="Locked"} 2
repool_cluster_waits{cluster="prod",reason="OutsideWindow"} 1
repool_cluster_waiting_since_timestamp_seconds{cluster="prod",reason="Locked"} 200
repool_cluster_waiting_since_timestamp_seconds{cluster="prod",reason="OutsideWindow"} 400
repool_cluster_next_window_timestamp_seconds{cluster="prod"} 9000
repool_cluster_last_change_timestamp_seconds{cluster="prod"} 100
repool_cluster_last_success_timestamp_seconds{cluster="prod"} 505
repool_cluster_errors_total{cluster="prod"} 1)");
}

TEST_CASE("a wait that has no date is dated by the reading, whenever the cluster last moved") {
  ClusterRecord record{.phase = Phase::Waiting,
                       .conditions = {{.type = "Converged", .last_transition = second(50)}},
                       .waits = {{.reason = "Locked"}}};
  apply::ClusterMetrics cluster_metrics;
  apply::show_record(cluster_metrics, record, second(900));
  CHECK(cluster_metrics.waits.at("Locked").since == second(900));
  record.last_change = second(70);
  apply::show_record(cluster_metrics, record, second(950));
  CHECK(cluster_metrics.waits.at("Locked").since == second(950));
}

TEST_CASE("promtool accepts the metrics, whatever a cluster is called") {
  const auto text = text_of(waiting_metrics("a\"} 1\nforged{x=\"\\\xff"));
  CHECK(text.find("\nforged") == std::string::npos);
  require_promtool_accepts({"check", "metrics"}, text);
  require_promtool_accepts({"check", "metrics"}, text_of({}));
}

TEST_CASE("promtool accepts the alert rules, and their tests pass") {
  require_promtool_accepts({"check", "rules", "alerts.yaml"});
  require_promtool_accepts({"test", "rules", "alerts_test.yaml"});
}

TEST_CASE("the manual lists exactly the metrics that there are, and the rules use no other") {
  const auto real = metric_names_in(text_of(waiting_metrics()));
  CHECK(real.size() == metrics::families_of({}, "").size());
  CHECK(metric_names_in(read_file(checkout / "docs/reference/metrics.md")) == real);
  for (const auto& name : metric_names_in(read_file(checkout / "examples/monitoring/alerts.yaml"))) {
    INFO(name);
    CHECK(real.contains(name));
  }
}

TEST_CASE("a metrics file can be read by all, and each series names it") {
  const TempDir folder;
  const auto path = folder.path() / "east.prom";
  const auto mask = umask(077);
  metrics::TextFile(path).write(waiting_metrics(), "1");
  umask(mask);
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms(0644));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  for (const auto& line : split(read_file(path), '\n')) {
    if (!line.starts_with('#')) CHECK(line == Containing{"{file=\"east\""});
  }
  require_promtool_accepts({"check", "metrics"}, read_file(path));
}

TEST_CASE("a run that fails keeps the last success of the run before, and counts on") {
  const TempDir folder;
  const auto path = folder.path() / "r.prom";
  metrics::TextFile(path).write(waiting_metrics(), "1");
  auto metric_values = waiting_metrics();
  Lines wanted;
  SUBCASE("on a cluster") {
    metric_values.clusters["prod"] = {.phase = Phase::Failed, .errors = 1};
    wanted = {R"(errors_total{file="r",cluster="prod"} 2)", R"(phase="Failed"} 1)"};
  }
  SUBCASE("on the repository") {
    metric_values = {.source_up = false, .source_errors = 1};
    wanted = {R"(source_up{file="r"} 0)", R"(source_last_success_timestamp_seconds{file="r"} 500)",
              R"(reason="Locked"} 200)", R"(errors_total{file="r",cluster="prod"} 1)"};
  }
  const metrics::TextFile file(path);
  file.write(metric_values, "2");
  file.write(metric_values, "2");
  const auto text = read_file(path);
  for (const auto& part : wanted) CHECK(text == Containing{part + "\n"});
  CHECK(text == Containing{R"(last_success_timestamp_seconds{file="r",cluster="prod"} 505)"});
  CHECK((text == Containing{"Locked"}) == metric_values.commit.empty());
  CHECK(text.find("version=\"1\"") == std::string::npos);
}

TEST_CASE("a file that is not repool's metrics is not overwritten") {
  const TempDir folder;
  const auto other = folder.write("cluster.yaml", "kind: InputManifest\n");
  CHECK(error_of([&] { metrics::TextFile{other}; }) ==
        Naming{"--metrics-file", other.string(), "something else"});
  CHECK(error_of([&] { metrics::TextFile{folder.path()}; }) ==
        Naming{"--metrics-file", folder.path().string(), "plain file"});
  CHECK(error_of([&] { metrics::TextFile{folder.write("empty.prom", "")}; }) == "(nothing was thrown)");
}

}  // namespace repool::test
