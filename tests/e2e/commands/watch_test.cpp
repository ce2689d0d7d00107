#include <algorithm>
#include <csignal>

#include "model/text.hpp"
#include "support/http/client.hpp"
#include "support/system.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/integration/forge/stand_ins/stand_in.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

// Throws unless every line is an object.
std::vector<nlohmann::json> json_log(const std::string& errors) {
  std::vector<nlohmann::json> entries;
  for (const auto& line : split(errors, '\n')) {
    INFO(line);
    REQUIRE(nlohmann::json::accept(line));
    const auto& entry = entries.emplace_back(nlohmann::json::parse(line));
    CHECK((entry.contains("time") && entry.contains("level") && entry.contains("message")));
  }
  return entries;
}

std::size_t count_entries(const std::string& errors, const auto& matcher) {
  return std::ranges::count_if(split(errors, '\n'), [&](const std::string& line) { return line == matcher; });
}

const Lines watch_flags{"--watch", "--interval", "1s", "--listen", "127.0.0.1:0", "--log-format", "json"};

class Endpoint {
 public:
  explicit Endpoint(Process& watch) {
    REQUIRE(eventually([&] { return has_line(watch.errors(), Naming{"/healthz", "127.0.0.1"}); }));
    const auto log = watch.errors();
    const auto start = log.find("127.0.0.1:", log.find("/healthz"));
    url_ = "http://" + log.substr(start, log.find('"', start) - start);
  }

  http::Response get(const std::string& path) { return client_.send({.url = url_ + path}); }
  bool comes_to_show(const std::string& sample) {
    return eventually([&] { return get("/metrics").body == Containing{sample + "\n"}; }, 3min);
  }

 private:
  http::Client client_;
  std::string url_;
};

void check_with_promtool(const std::string& metrics) {
  const auto result = run_process({{"promtool", "check", "metrics"}}, 2min, metrics);
  INFO(result.errors, metrics);
  CHECK(result.exit_code == 0);
}

}  // namespace

TEST_CASE("a watch outlasts an invalid commit, waits for a lock without the lease, and stops cleanly") {
  Project project("watched");
  const auto first = project.push({{"old"}});
  const ForgeStandIn forge("github");
  const TempDir folder;
  auto flags = watch_flags;
  flags.insert(flags.end(), {"--commit-status", "--forge", "github", "--forge-url", forge.settings().api_url,
                             "--forge-project", forge.settings().project, "--forge-token-file",
                             folder.write("token", forge.settings().token)});
  const auto watch = project.reconcile_until(Naming{"Converged", first.substr(0, 7)}, flags);
  Endpoint endpoint(*watch);

  project.push_text("kind: InputManifest\nspec: [\n");
  CHECK(endpoint.comes_to_show(R"(repool_cluster_phase{cluster="watched",phase="Refused"} 1)"));
  const auto node = project.node("old", 1);
  project.set_label(node, keys::lock, "");
  const auto commit = project.push({{"new"}});
  CHECK(endpoint.comes_to_show(R"(repool_cluster_waits{cluster="watched",reason="Locked"} 1)"));
  CHECK(eventually([&] { return project.git({"for-each-ref", "refs/repool"}).empty(); }));
  CHECK(endpoint.get("/healthz").status == 200);
  check_with_promtool(endpoint.get("/metrics").body);

  project.set_label(node, keys::lock, nullptr);
  CHECK(endpoint.comes_to_show(R"(repool_cluster_phase{cluster="watched",phase="Converged"} 1)"));
  CHECK(project.status()["observedCommit"] == commit);
  CHECK(eventually([&] {
    const auto statuses = forge.content().statuses;
    return statuses.size() >= 3 && statuses.back().commit == commit && statuses.back().state == "success";
  }));
  watch->signal(SIGTERM);
  CHECK(watch->wait(1min) == 0);
  CHECK(json_log(watch->errors()).size() > 10);
  CHECK(count_entries(watch->errors(), Containing{R"("file":"cluster.yaml")"}) == 1);
  CHECK(count_entries(watch->errors(), Naming{"reconciling", "commit"}) == 3);

  const auto file = folder.path() / "repool.prom";
  CHECK(project.run({"reconcile", "--metrics-file", file}).exit_code == 0);
  std::filesystem::remove_all(project.remote());
  CHECK(project.run({"reconcile", "--metrics-file", file}).exit_code == 1);
  CHECK(read_file(file) == Containing{"repool_source_up{file=\"repool\"} 0\n"});
  CHECK(read_file(file) == Containing{"phase=\"Converged\"} 1\n"});
  check_with_promtool(read_file(file));
}

TEST_CASE(
    "S30: a watch whose token is refused stays up and healthy, and takes the next token from its file") {
  const HttpServer remote([](Exchange& exchange) { exchange.reply(401); });
  const TempDir folder;
  const auto token = folder.write("token", "first-token");
  auto command = repool_command({"reconcile", "--repo", remote.url() + "/infra.git", "--git-token-file",
                                 token, "--cache-dir", folder.path() / "cache"});
  command.arguments.insert(command.arguments.end(), watch_flags.begin(), watch_flags.end());
  Process watch(command);
  Endpoint endpoint(watch);
  CHECK(endpoint.comes_to_show("repool_source_up 0"));
  const auto first = remote.requests().back().header("authorization");
  write_file(token, "second-token");
  CHECK(eventually([&] { return remote.requests().back().header("authorization") != first; }));
  CHECK(endpoint.get("/healthz").status == 200);
  watch.signal(SIGTERM);
  CHECK(watch.wait(1min) == 0);
  CHECK(count_entries(watch.errors(), Naming{"refused", "token", "--git-user"}) == 1);
  CHECK(count_entries(watch.errors(), Containing{"-token\""}) == 0);
}

TEST_CASE("with --log-format json all that goes to stderr is JSON, usage errors and diagnostics too") {
  const TempDir folder;
  const auto broken = folder.write("broken.yaml", "kind: InputManifest\nspec: [\n");
  const auto diagnostic = json_log(repool({"validate", broken, "--log-format=json"}).errors).at(0);
  CHECK(diagnostic["level"] == "error");
  CHECK(diagnostic["file"] == broken.string());
  CHECK(diagnostic["line"] >= 2);
  for (const auto& wrong : std::vector<Lines>{{"reconcile", "--no-such-flag"},
                                              {"reconcile", "--watch"},
                                              {"reconcile", "--timeout", "soon"},
                                              {"reconcile", "--repo", folder.path(), "--interval", "0"},
                                              {"reconcile", "--repo", folder.path(), "--listen", "9464"},
                                              {"drain", "a", "--kubeconfig", folder.path() / "absent"},
                                              {"no-such-command"}}) {
    auto command = repool_command(wrong);
    command.environment["REPOOL_LOG_FORMAT"] = "json";
    const auto result = run_process(command, 2min);
    CHECK(result.exit_code == 1);
    CHECK(json_log(result.errors).at(0)["level"] == "error");
  }
  CHECK(repool({"validate", broken, "--log-format", "xml"}).errors == Naming{"'xml'", "text|json"});
}

}  // namespace repool::test
