// The client against the stand-ins for GitHub and GitLab.
#include "tests/integration/forge/stand_ins/stand_in.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

using forge::open_forge;
using forge::State;

const std::string some_commit(40, 'c');

// Runs the calling test case once for each.
std::string each_kind() {
  std::string kind;
  SUBCASE("GitHub") { kind = "github"; }
  SUBCASE("GitLab") { kind = "gitlab"; }
  return kind;
}

// "AUTHOR: BODY", without the first line, which is the marker's.
Lines shown(const ForgeStandIn& server) {
  Lines lines;
  for (const auto& one : server.content().comments) {
    lines.push_back(one.author + ": " + one.body.substr(one.body.find('\n') + 1));
  }
  return lines;
}

void add_chatter(ForgeStandIn& server, int count) {
  server.change([&](ForgeContent& content) {
    for (int i = 0; i < count; ++i) content.add_comment("ann", "Looks good");
  });
}

std::string failure_to_read(const forge::Settings& settings) {
  return failure_of([&] { open_forge(settings)->pull_request(); });
}

TEST_CASE("a pull request is read with its head as a ref of the base repository") {
  const auto kind = each_kind();
  ForgeStandIn server(kind);
  const auto client = open_forge(server.settings());
  const auto found = client->pull_request();
  CHECK(found.number == 7);
  CHECK(found.head_commit == server.content().head_commit);
  CHECK(found.head_ref == (kind == "github" ? "refs/pull/7/head" : "refs/merge-requests/7/head"));
  CHECK(found.base_branch == "main");
  CHECK(found.open);

  server.change([](ForgeContent& content) { content.open = false; });
  CHECK_FALSE(client->pull_request().open);
  server.change([](ForgeContent& content) { content.head_commit = "../../user"; });
  CHECK(failure_to_read(server.settings()) == Naming{"Error", "head commit"});
}

TEST_CASE("each topic has one comment, which is written only when its body changes") {
  ForgeStandIn server(each_kind());
  const auto client = open_forge(server.settings());
  client->keep_comment("a -->", "first");
  client->keep_comment("b", "");
  client->keep_comment("b", "other");
  client->keep_comment("a -->", "second\r\nbroken \xFF\n");
  CHECK(shown(server) == Lines{"robot: second\nbroken \xEF\xBF\xBD", "robot: other"});
  const auto writes = server.writes();
  open_forge(server.settings())->keep_comment("a -->", "second\r\nbroken \xFF\n");
  CHECK(server.writes() == writes);
}

TEST_CASE("S30: a comment is found on a later page without following the address in a Link header") {
  ForgeStandIn server(each_kind());
  const HttpServer elsewhere([](Exchange& exchange) { exchange.reply(200, "[]"); });
  server.change([&](ForgeContent& content) { content.link_origin = elsewhere.url(); });
  add_chatter(server, 210);
  open_forge(server.settings())->keep_comment("plan", "first");
  add_chatter(server, 210);
  open_forge(server.settings())->keep_comment("plan", "second");
  REQUIRE(shown(server).size() == 421);
  CHECK(shown(server)[210] == "robot: second");
  CHECK(elsewhere.connections() == 0);
}

TEST_CASE("a copy of our comment by someone else is left alone") {
  std::string kind = "github";
  std::string user = "robot";
  bool has_graphql = true;
  SUBCASE("a GitHub user's token") {}
  SUBCASE("a GitHub app's token") { user = "deployer[bot]"; }
  SUBCASE("the token of Actions, with no GraphQL to name it") {
    user = "github-actions[bot]";
    has_graphql = false;
  }
  SUBCASE("GitLab") { kind = "gitlab"; }
  ForgeStandIn server(kind);
  open_forge(server.settings())->keep_comment("plan", "copied");
  server.change([&](ForgeContent& content) {
    const auto body = content.comments.at(0).body;
    content = {.user = user, .has_graphql = has_graphql};
    content.add_comment("mallory", body);
    content.add_comment("echo[bot]", body);
    content.add_comment(user, "> " + body);
  });
  open_forge(server.settings())->keep_comment("plan", "first");
  open_forge(server.settings())->keep_comment("plan", "second");
  CHECK(shown(server) == Lines{"mallory: copied", "echo[bot]: copied", user + ": copied", user + ": second"});
}

TEST_CASE("a create whose answer is lost, or that takes effect twice, leaves one comment") {
  const auto kind = each_kind();
  for (const int status : {0, 502}) {
    for (const int effects : {0, 1, 2}) {
      ForgeStandIn server(kind);
      server.disturb("POST", {status}, effects);
      open_forge(server.settings())->keep_comment("plan", "text");
      CHECK(shown(server) == Lines{"robot: text"});
    }
  }
}

TEST_CASE("a body of the stated limit is taken, and a longer one is refused before anything is sent") {
  ForgeStandIn server(each_kind());
  const auto client = open_forge(server.settings());
  std::string body;
  while (body.size() < client->comment_limit()) body += body.size() % 2 == 0 ? '/' : '\n';
  CHECK(failure_of([&] { client->keep_comment("plan", body + "x"); }) ==
        Naming{"Error", std::to_string(client->comment_limit())});
  CHECK(server.requests().empty());
  client->keep_comment(std::string(500, 't'), body);
  CHECK(server.content().comments.size() == 1);
}

TEST_CASE("S30: a comment runs no quick action on GitLab") {
  ForgeStandIn server("gitlab");
  open_forge(server.settings())->keep_comment("plan", "/approve\ntext\n\r/merge");
  CHECK(server.content().quick_actions.empty());
  CHECK(shown(server) == Lines{"robot:  /approve\ntext\n /merge"});
}

TEST_CASE("S30: the token reaches no comment, status or error") {
  ForgeStandIn server(each_kind());
  server.change([](ForgeContent& content) { content.token = "token-" + random_hex(8); });
  auto settings = server.settings();
  const auto token = settings.token;
  settings.token = "\xEF\xBB\xBF" + token + "\r\n";
  const auto client = open_forge(settings);
  client->keep_comment("plan", token);
  client->set_status(some_commit, "repool/plan", State::Error, token);
  CHECK(shown(server) == Lines{"robot: [redacted]"});
  CHECK(server.content().statuses.at(0).description == "[redacted]");
  server.disturb("GET", {400, R"({"message": "bad )" + token + "\"}"});
  CHECK(failure_to_read(settings) == Naming{"400", "bad [redacted]"});
}

TEST_CASE("a status is written in the forge's words, and only when it changes") {
  const auto kind = each_kind();
  ForgeStandIn server(kind);
  server.change([](ForgeContent& content) {
    for (int i = 0; i < 150; ++i)
      content.statuses.push_back({some_commit, "ci/" + std::to_string(i), "success"});
  });
  const auto run = [&](const std::string& name, State state, const std::string& description) {
    auto settings = server.settings();
    settings.pull_request = 0;
    settings.run_url = server.url() + "/" + name;
    open_forge(settings)->set_status(some_commit, "repool/reconcile", state, description);
    const auto last = server.content().statuses.back();
    return last.state + " " + last.description + " " + last.target_url.substr(server.url().size());
  };
  CHECK(run("1", State::Pending, "busy") == "pending busy /1");
  CHECK(run("2", State::Success, "done") == "success done /2");
  CHECK(run("3", State::Success, "done") == "success done /2");
  CHECK(server.writes() == 2);
  CHECK(run("4", State::Success, "idle") == "success idle /4");
  CHECK(run("5", State::Failure, "no") == (kind == "github" ? "failure no /5" : "failed no /5"));
  CHECK(run("6", State::Error, "oh") == (kind == "github" ? "error oh /6" : "failed oh /6"));
}

TEST_CASE("a description is cut to one line of whole characters that the forge takes") {
  const auto kind = each_kind();
  ForgeStandIn server(kind);
  const auto accents = [](int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += "é";
    return text;
  };
  for (int run = 0; run < 2; ++run) {
    open_forge(server.settings())
        ->set_status(some_commit, "repool/plan", State::Success, "🔒\n" + accents(300));
  }
  CHECK(server.content().statuses.at(0).description == "? " + accents(kind == "github" ? 135 : 250) + "...");
  CHECK(server.writes() == 1);
}

TEST_CASE("GitLab's conflict is tried again, and its refusal to repeat a state is no failure") {
  ForgeStandIn server("gitlab");
  const auto client = open_forge(server.settings());
  server.disturb("POST", {409});
  client->set_status(some_commit, "repool/reconcile", State::Pending, "one");
  client->set_status(some_commit, "repool/reconcile", State::Pending, "two");
  CHECK(server.content().statuses.size() == 1);
  server.disturb("POST", {400, R"({"message": {"name": ["is odd"]}})"});
  CHECK(failure_of([&] { client->set_status(some_commit, "x", State::Success, ""); }) ==
        Containing{"is odd"});
}

TEST_CASE("what may pass is tried again, after the pause that the forge asks for") {
  ForgeStandIn server("github");
  server.disturb("GET", {503});
  server.disturb("GET", {429});
  server.disturb("GET", {403, "", {"Retry-After: 1"}});
  const auto before = std::chrono::steady_clock::now();
  CHECK(open_forge(server.settings())->pull_request().open);
  CHECK(std::chrono::steady_clock::now() - before >= 1s);
}

TEST_CASE("retries end, and a long pause is reported rather than waited for") {
  ForgeStandIn server("github");
  server.disturb("GET", {429, "", {"Retry-After: 3600"}});
  CHECK(failure_to_read(server.settings()) == Naming{"Unavailable", "429", "1h"});
  const auto reset =
      std::chrono::floor<std::chrono::seconds>(system_now() + 30min).time_since_epoch().count();
  server.disturb("GET",
                 {403, "", {"X-RateLimit-Remaining: 0", "X-RateLimit-Reset: " + std::to_string(reset)}});
  CHECK(failure_to_read(server.settings()) == Naming{"Unavailable", "403", "try again"});
  for (int i = 0; i < 5; ++i) server.disturb("GET", {500});
  CHECK(failure_to_read(server.settings()) == Naming{"Unavailable", "read", "7", "team/infra", "500", "5"});
}

TEST_CASE("a refusal names its cause and is not tried again") {
  const auto kind = each_kind();
  ForgeStandIn server(kind);
  auto settings = server.settings();
  settings.token = "an-old-token";
  CHECK(failure_to_read(settings) == Naming{"Error", "401", "Bad credentials", "token"});
  settings = server.settings();
  settings.pull_request = 8;
  CHECK(failure_to_read(settings) ==
        Naming{"Error", "404", "--forge-url", "--forge-project", "--pull-request"});
  server.disturb("GET", {200, "<html>Sign in</html>"});
  CHECK(failure_to_read(settings) == Naming{"Error", "API", "--forge", "--forge-url"});
  CHECK(server.requests().size() == 3);

  server.change([](ForgeContent& content) { content.read_only = true; });
  CHECK(failure_of([&] { open_forge(server.settings())->keep_comment("plan", "text"); }) ==
        Naming{"403", kind == "github" ? "fork" : "`api`"});
}

TEST_CASE("S30: a redirect is not followed") {
  ForgeStandIn server(each_kind());
  const HttpServer elsewhere([](Exchange& exchange) { exchange.reply(200, "{}"); });
  server.disturb("GET", {307, "", {"Location: " + elsewhere.url()}});
  CHECK(failure_to_read(server.settings()) == Naming{"Error", "307", "--forge-url"});
  CHECK(elsewhere.connections() == 0);
}

TEST_CASE("a forge with a private authority is trusted only with its file") {
  const Authority authority;
  const HttpServer server([](Exchange& exchange) { exchange.reply(401); },
                          ServerTls{.identity = authority.issue("forge")});
  forge::Settings settings{"gitea", server.url(), "team/infra", 7, "some-token"};
  CHECK(failure_to_read(settings) == Containing{"certificate"});
  CHECK(server.requests().empty());
  const TempDir folder;
  settings.ca_file = folder.write("ca.pem", authority.pem());
  CHECK(failure_to_read(settings) == Naming{"Error", "401", "token"});
}

TEST_CASE("a call that lacks a pull request or a full commit ID sends nothing") {
  ForgeStandIn server("github");
  auto settings = server.settings();
  settings.pull_request = 0;
  const auto client = open_forge(settings);
  CHECK(failure_of([&] { client->keep_comment("plan", "text"); }) == Naming{"Error", "--pull-request"});
  CHECK(failure_of([&] { client->set_status("../x", "c", State::Success, ""); }) ==
        Naming{"Error", "../x", "ID"});
  CHECK(server.requests().empty());
}

}  // namespace
}  // namespace repool::test
