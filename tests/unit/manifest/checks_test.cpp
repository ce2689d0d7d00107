#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

Policy policy_of(const std::string& spec) {
  const auto loaded = load_text(small_manifest + policy_document(spec));
  CHECK(rendered(loaded) == "");
  return accepted(loaded).clusters.at(0).policy;
}

std::string error_in_policy(const std::string& spec) {
  return only_error(small_manifest + policy_document(spec));
}

TEST_CASE("each kind of check is read, with its defaults") {
  const auto checks = policy_of(R"({checks: [
    {name: d, object: {apiVersion: v1, kind: Node, field: {path: .a, equals: b}}},
    {name: c, timeout: 3s, http: {url: "https://shop.example/ok"}},
    {name: b, alertmanager: {url: "http://alerts.example", matchers: ['severity="critical"'], ignore: [Slow]}},
    {name: a, namespace: m, service: prom, prometheus: {port: 9090, query: "up{node}", atLeast: -1, atMost: 1e-2}}]})")
                          .checks;
  REQUIRE(checks.size() == 4);
  CHECK((checks[0] == Check{"a", PrometheusCheck{{.port = 9090}, "up{node}", -1, 0.01}, "m", "prom"}));
  CHECK((std::get<AlertmanagerCheck>(checks[1].what) ==
         AlertmanagerCheck{{.url = "http://alerts.example"},
                           {"severity=\"critical\""},
                           {"InfoInhibitor", "Slow", "Watchdog"}}));
  CHECK(checks[2].timeout == 3s);
  CHECK(std::get<ObjectCall>(checks[3].what).kind == "Node");
}

TEST_CASE("a check that could not be made, or could never fail or pass, is refused by name") {
  const std::string server = "url: 'http://p.example', query: up";
  const std::vector<std::pair<std::string, Naming>> cases{
      {"timeout: 1s", {"nothing to call"}},
      {"prometheus: {" + server + "}", {"atLeast", "atMost"}},
      {"prometheus: {" + server + ", atMost: 1%}", {"atMost", "number"}},
      {"prometheus: {" + server + ", atMost: nan}", {"atMost", "number"}},
      {"prometheus: {" + server + ", atLeast: 2, atMost: 1}", {"never pass"}},
      {"alertmanager: {port: 9093}", {"no service"}},
      {"alertmanager: {url: 'http://a.example/?x=1'}", {"url", "query"}},
      {"alertmanager: {url: 'http://a.example/api/v2/alerts'}", {"url", "own path"}},
      {"alertmanager: {url: 'http://me:pw@a.example'}", {"credential"}},
      {"alertmanager: {url: 'http://a.example', matchers: [critical]}", {"matchers"}},
      {"service: web, http: {port: 80}", {"no namespace"}},
      {"namespace: a, service: web, http: {url: 'http://a.example'}", {"no port"}},
      {"http: {url: 'http://a.example/{node}'}", {"placeholder"}},
      {"timeout: 2m, http: {url: 'http://a.example'}", {"timeout"}}};
  for (const auto& [fields, names] : cases)
    CHECK(error_in_policy("{checks: [{name: a, " + fields + "}]}") == names);
}

TEST_CASE("a canary and notifications are read, and a key that was cut short is an error") {
  CHECK_FALSE(policy_of("{}").canary);
  CHECK((policy_of("{canary: {}}").canary == CanaryPolicy()));
  CHECK((policy_of("{canary: {nodes: 2, soak: 1h, haltAfter: 0, approval: true}}").canary ==
         CanaryPolicy{2, 1h, 0s, true}));
  CHECK((policy_of("{notifications: [{secretRef: {name: chat}, format: Slack}]}").notifications ==
         std::vector<NotificationWebhook>{{{"chat"}, NotificationWebhook::Format::Slack}}));
  for (const std::string key : {"canary", "checks", "notifications"})
    CHECK(error_in_policy("{" + key + ": }") == Containing{"has no value"});
}

TEST_CASE("maxUnavailable is a number or a percentage") {
  CHECK(policy_of("{maxUnavailable: 3}").most_unavailable(20) == 3);
  CHECK(policy_of("{maxUnavailable: 25%}").most_unavailable(20) == 5);
  for (const std::string wrong : {"0", "0%", "101%", "2.5%", "'%'", "many", "'2'"})
    CHECK(error_in_policy("{maxUnavailable: " + wrong + "}") == Containing{"maxUnavailable"});
}

}  // namespace
}  // namespace repool::test
