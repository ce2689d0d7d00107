#include <fmt/format.h>

#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {

TEST_CASE(
    "S30: a canary waits for approve and tells its webhooks, whose URLs show nowhere; a plan calls nothing") {
  const HttpServer outside([](Exchange& exchange) { exchange.reply(200, "ok"); });
  const ClosedPort closed;
  const TempDir secrets;
  secrets.write("plain/url", outside.url() + "/plain-t0ken\n");
  secrets.write("chat/url", outside.url() + "/chat-t0ken");
  secrets.write("down/url", closed.url() + "/down-t0ken");
  const auto policy = fmt::format(
      "canary: {{soak: 0, approval: true}}, checks: [{{name: shop, http: {{url: '{}/ok'}}}}], notifications: "
      "["
      "{{secretRef: {{name: down}}}}, {{secretRef: {{name: missing}}}}, {{secretRef: {{name: plain}}}}, "
      "{{secretRef: {{name: chat}}, format: Slack}}]",
      outside.url());
  Project project("canary");
  project.push({{"old", 1}}, policy);
  project.reconcile();
  project.push({{"new", 1}}, policy);
  const auto plan = checked_json(project.run({"plan", "-o", "json"}).output, "plan")["clusters"][0];
  CHECK(plan["checks"] == nlohmann::json::array({"shop"}));
  CHECK(plan["canary"]["nodes"] == nlohmann::json::array({project.node("old", 1)}));
  CHECK(has_line(project.run({"plan", "-o", "markdown"}).output, Naming{"Canary", "approval", "shop"}));
  CHECK(outside.requests().empty());
  CHECK(project.run({"approve", "canary"}).errors == Containing{"has no canary"});

  const Lines reconcile{"reconcile", "-v", "--detailed-exitcode", "--secrets", secrets.path()};
  const auto first = project.run(reconcile);
  CHECK(first.exit_code == 2);
  CHECK(wait_with(project.status()["waitingFor"], "ApprovalNeeded")["command"] == "repool approve canary");
  CHECK(project.run({"approve", "canary", "--by", "Ada"}).exit_code == 0);
  CHECK(has_line(project.run({"history"}).output, Naming{"Ada", "approved"}));
  const auto second = project.run(reconcile);
  CHECK(second.exit_code == 0);
  CHECK(project.status()["rollout"]["canary"]["approvedBy"] == "Ada");

  Lines events;
  Lines texts;
  for (const auto& request : outside.requests()) {
    if (request.path() == "/plain-t0ken") events.push_back(nlohmann::json::parse(request.body).at("event"));
    if (request.path() == "/chat-t0ken") texts.push_back(nlohmann::json::parse(request.body).at("text"));
  }
  CHECK(events == Lines{"Started", "NeedsPerson", "Finished"});
  REQUIRE(texts.size() == 3);
  CHECK(texts[1] == Containing{"`repool approve canary`"});
  CHECK(has_line(first.errors, Naming{"down", "not notified"}));
  CHECK(has_line(first.errors, Naming{"missing", "not notified"}));
  CHECK(has_line(first.errors, Naming{"missing", "cannot be notified"}));
  const auto all = first.errors + second.errors + project.git({"log", "--all", "--patch"});
  CHECK_FALSE(all == Containing{"t0ken"});
  CHECK_FALSE(all == Containing{closed.url()});
}

}  // namespace repool::test
