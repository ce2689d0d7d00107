#include <fmt/format.h>

#include <thread>

#include "kube/client/client.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// A kubeconfig whose user runs a shell script, in which $RUN counts the runs and `give STATUS` prints a
// credential.
class PluginSetup {
 public:
  PluginSetup(const ScriptedApi& api, const std::string& script, const std::string& more_exec = "",
              const std::string& version = "v1") {
    const auto plugin = folder.write("bin/plugin", fmt::format(R"(#!/bin/sh
cd "$(dirname "$0")/.." && echo run >>runs && RUN=$(grep -c run runs)
give() {{ printf '{{"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/{}","status":{{%s}}}}' "$1"; }}
{}
)",
                                                               version, script));
    std::filesystem::permissions(plugin, std::filesystem::perms::owner_all);
    folder.write("ca.pem", api_authority().pem());
    connection =
        kube::load_kubeconfig({folder.write("config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters:
- name: c
  cluster:
    server: {}
    certificate-authority: ca.pem
    extensions: [{{name: client.authentication.k8s.io/exec, extension: {{audience: "7", tries: 2}}}}]
users:
- name: u
  user:
    exec: {{apiVersion: client.authentication.k8s.io/{}, command: bin/plugin, {}}}
)",
                                                                  api.server().url(), version, more_exec))});
  }

  std::string file(const std::string& name) const { return read_file(folder.path() / name); }
  std::size_t runs() const { return split(file("runs"), '\n').size(); }

  TempDir folder;
  kube::Connection connection;
};

const std::string numbered_token = R"(give "\"token\":\"plugin-$RUN\"")";

Lines logins_seen(const ScriptedApi& api) {
  Lines logins;
  for (const auto& call : api.server().requests())
    logins.push_back(call.header("authorization") + call.client_name);
  return logins;
}

TEST_CASE("a token file is read again as it rotates, and its last token outlives a gap") {
  ScriptedApi api;
  const TempDir folder;
  auto connection = api.connection();
  connection.token_file = folder.write("token",
                                       "\xef\xbb\xbf"
                                       "file-one\r\n");
  kube::Client client(connection);
  client.send({.path = "/"});
  folder.write("token", "file-two");
  client.send({.path = "/"});
  std::filesystem::remove(connection.token_file);
  client.send({.path = "/"});
  CHECK(logins_seen(api) == Lines{"Bearer file-one", "Bearer file-two", "Bearer file-two"});
  CHECK(log::redact("file-two") == "[redacted]");

  connection.token.clear();
  CHECK(failure_of([&] { kube::Client(connection).send({.path = "/"}); }) ==
        Containing{connection.token_file});
}

TEST_CASE("a fixed login that is refused is not sent again") {
  ScriptedApi api;
  api.on("GET /", {answer_status(401, "Unauthorized", "Unauthorized")});
  auto connection = api.connection();
  connection.token.clear();
  connection.basic_login = "me:word";
  CHECK(failure_of([&] { kube::Client(connection).expect({.path = "/"}); }) == Naming{"HTTP 401", "expired"});
  CHECK(logins_seen(api) == Lines{"Basic bWU6d29yZA=="});
}

TEST_CASE("S30: no credential goes over plain http, and a refusal says so") {
  HttpServer server([](Exchange& exchange) { exchange.reply(401, "Unauthorized"); });
  const ScriptedApi unused;
  const PluginSetup setup(unused, numbered_token);
  const std::vector<kube::Connection> logins{{.token = "plain-token"},
                                             {.token_file = setup.folder.write("token", "plain-token")},
                                             {.basic_login = "me:word"},
                                             setup.connection};
  for (auto connection : logins) {
    connection.server = server.url();
    CHECK(failure_of([&] { kube::Client(connection).expect({.path = "/"}); }) ==
          Naming{"HTTP 401", "plain http"});
    CHECK(server.requests().back().header("authorization").empty());
  }
  CHECK_FALSE(std::filesystem::exists(setup.folder.path() / "runs"));
}

TEST_CASE("an exec plugin gets its arguments, its variables and, if it asks, the cluster") {
  ScriptedApi api;
  const auto script =
      R"(printf '%s|' "$@" "$REGION" >given; printf %s "$KUBERNETES_EXEC_INFO" >info; )" + numbered_token;
  const PluginSetup asking(
      api, script,
      R"(args: ["a b", "$HOME", 1.30], env: [{name: REGION, value: eu}], provideClusterInfo: true)");
  kube::Client(asking.connection).send({.path = "/"});
  CHECK(asking.file("given") == "a b|$HOME|1.30|eu|");
  const auto cluster = json::parse(asking.file("info"))["spec"]["cluster"];
  CHECK(cluster["server"] == api.server().url());
  CHECK(cluster["certificate-authority-data"] == encode_base64(api_authority().pem()));
  CHECK(cluster["config"].dump() == R"({"audience":"7","tries":2})");

  const PluginSetup beta(api, script, "args: null, env: null", "v1beta1");
  kube::Client(beta.connection).send({.path = "/"});
  CHECK(
      beta.file("info") ==
      R"({"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","spec":{"interactive":false}})");
  CHECK(logins_seen(api) == Lines{"Bearer plugin-1", "Bearer plugin-1"});
  CHECK(log::redact("plugin-1") == "[redacted]");
}

TEST_CASE("an exec plugin's token serves every thread until it expires") {
  ScriptedApi api;
  const PluginSetup setup(api, R"(
[ "$RUN" = 1 ] && year=2001 || year=2201
give "\"token\":\"plugin-$RUN\",\"expirationTimestamp\":\"$year-01-01T00:00:00Z\"")");
  kube::Client client(setup.connection);
  client.send({.path = "/"});
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int count = 0; count < 3; ++count) threads.emplace_back([&] { client.send({.path = "/"}); });
  threads.clear();
  CHECK(logins_seen(api) ==
        Lines{"Bearer plugin-1", "Bearer plugin-2", "Bearer plugin-2", "Bearer plugin-2"});
  CHECK(setup.runs() == 2);
}

TEST_CASE("after a 401 an exec plugin runs again, once") {
  ScriptedApi api;
  const auto refused = answer_status(401, "Unauthorized", "Unauthorized");
  api.on("GET /", {refused, answer(200, {}), refused});
  const PluginSetup setup(api, numbered_token);
  kube::Client client(setup.connection);
  CHECK(client.send({.path = "/", .retry = false}).status == 200);
  CHECK(client.send({.path = "/"}).status == 401);
  CHECK(logins_seen(api) ==
        Lines{"Bearer plugin-1", "Bearer plugin-2", "Bearer plugin-2", "Bearer plugin-3"});
}

TEST_CASE("an exec plugin's new client certificate takes the place of its last") {
  ScriptedApi api(true);
  const PluginSetup setup(api, R"sh(give "$(cat "status-$RUN")")sh");
  for (const std::string run : {"1", "2"}) {
    const auto identity = api_authority().issue("holder-" + run);
    const auto status = json{{"clientCertificateData", identity.certificate_pem},
                             {"clientKeyData", identity.key_pem},
                             {"expirationTimestamp", "2001-01-01T00:00:00Z"}}
                            .dump();
    setup.folder.write("status-" + run, status.substr(1, status.size() - 2));
  }
  kube::Client client(setup.connection);
  client.send({.path = "/"});
  client.send({.path = "/"});
  CHECK(logins_seen(api) == Lines{"holder-1", "holder-2"});
}

TEST_CASE("S30: an exec plugin that fails is explained, without what it printed on stdout") {
  const ScriptedApi api;
  const std::map<std::string, Naming> cases{
      {"echo hush; echo run login first >&2; exit 3", {"exit code 3", "run login first"}},
      {"echo hush", {"ExecCredential"}},
      {R"(give '"token":"hush"' | sed s,/v1,/v1alpha1,)", {"client.authentication.k8s.io/v1", "apiVersion"}},
      {"give ''", {"no token"}},
      {R"(give '"clientKeyData":"hush"')", {"client certificate", "key"}},
      {R"(give '"token":"hush","expirationTimestamp":"soon"')", {"expirationTimestamp", "RFC 3339"}},
      {"yes hush", {"1 MiB"}}};
  for (const auto& entry : cases) {
    const PluginSetup setup(api, entry.first);
    const auto failure = failure_of([&] { kube::Client(setup.connection).send({.path = "/"}); });
    CHECK(failure == Naming{"Error:", "exec plugin"});
    CHECK(failure == entry.second);
    CHECK(failure.find("hush") == std::string::npos);
    CHECK(setup.runs() == 1);
  }
  const PluginSetup missing(api, "", "installHint: get it from your cloud");
  std::filesystem::remove(missing.folder.path() / "bin/plugin");
  CHECK(failure_of([&] { kube::Client(missing.connection).send({.path = "/"}); }) ==
        Naming{"not installed", "get it from your cloud"});
  CHECK(api.server().connections() == 0);
}

TEST_CASE("S29: an exec plugin that hangs is ended by a deadline or a stop") {
  const ScriptedApi api;
  const PluginSetup setup(api, "exec sleep 3600");
  CHECK(failure_of([&] {
          kube::Client(setup.connection, {.exec_plugin = 50ms, .retry_for = 0ms}).send({.path = "/"});
        }) == Naming{"exec plugin", "50ms"});

  std::stop_source source;
  source.request_stop();
  kube::Client patient(setup.connection, {.exec_plugin = 1h});
  CHECK(failure_of([&] { patient.send({.path = "/", .stop = source.get_token()}); }) ==
        Naming{"exec plugin", "stopped"});
}

}  // namespace
}  // namespace repool::test
