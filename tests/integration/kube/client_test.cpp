#include "kube/client/client.hpp"

#include <set>

#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

Lines listed_names(kube::Client& client, bool may_restart) {
  Lines names;
  kube::ListOptions options;
  if (may_restart) options.on_restart = [&] { names.clear(); };
  client.list(
      "/things", [&](const json& item) { names.push_back(item["metadata"]["name"]); }, options);
  return names;
}

TEST_CASE("a call goes below the server's path, with its login, over one kept connection") {
  ScriptedApi api;
  api.on("POST /k8s/clusters/c-1/things", {answer(201, {{"made", true}})});
  auto connection = api.connection();
  connection.server += "/k8s/clusters/c-1/";
  connection.impersonation = {"Impersonate-User: jane"};
  kube::Client client(connection);

  for (int call = 0; call < 3; ++call) {
    CHECK(client.expect({.method = "POST", .path = "/things", .body = "{}"})["made"] == true);
  }

  const auto request = api.server().requests().at(2);
  CHECK(request.header("authorization") == "Bearer scripted-token");
  CHECK(request.header("impersonate-user") == "jane");
  CHECK(request.header("content-type") == "application/json");
  CHECK(api.server().connections() == 1);
}

TEST_CASE("a lost connection, a 429 and a 5xx are retried") {
  ScriptedApi api;
  api.on("GET /thing",
         {hang_up, answer_text(429, "later"), answer_text(503, "starting"), answer(200, {{"n", 1}})});
  CHECK(kube::Client(api.connection(), brisk()).expect({.path = "/thing"})["n"] == 1);
  CHECK(api.calls("GET /thing").size() == 4);
}

TEST_CASE("a call that may not be retried is sent once") {
  ScriptedApi api;
  api.on("POST /thing", {hang_up, answer_text(503, "starting"), answer(200, {})});
  kube::Client client(api.connection(), brisk());
  const kube::Call call{.method = "POST", .path = "/thing", .retry = false};
  CHECK(failure_of([&] { client.send(call); }) == Containing{"Unavailable: "});
  CHECK(client.send(call).status == 503);
  CHECK(api.calls("POST /thing").size() == 2);
}

TEST_CASE("no retry comes before Retry-After, and none at all if that is past the deadline") {
  ScriptedApi api;
  api.on("GET /soon", {answer_text(429, "later", {"Retry-After: 1"}), answer(200, {{"n", 1}})});
  api.on("GET /late", {answer_text(429, "later", {"Retry-After: 3600"}), answer(200, {})});
  kube::Client client(api.connection(), brisk());

  const auto start = std::chrono::steady_clock::now();
  CHECK(client.send({.path = "/soon"}).status == 200);
  CHECK((std::chrono::steady_clock::now() - start >= 1s));

  CHECK(failure_of([&] { client.expect({.path = "/late"}); }) ==
        Naming{"Unavailable:", "GET", api.server().url() + "/late", "later", "HTTP 429"});
}

TEST_CASE("S29: retries end at their deadline, or at a stop, and a silent API server meets one too") {
  const ClosedPort closed;
  auto limits = brisk();
  limits.retry_for = 30ms;
  CHECK(failure_of([&] { kube::Client({closed.url()}, limits).send({.path = "/"}); }) ==
        Containing{"Unavailable: "});

  ScriptedApi api;
  api.on("GET /silent", {hang});
  limits.silence = 50ms;
  limits.call = 1h;
  CHECK(failure_of([&] { kube::Client(api.connection(), limits).send({.path = "/silent"}); }) ==
        Containing{"Unavailable: "});

  std::stop_source source;
  api.on("GET /busy", {[&](Exchange& exchange) {
           exchange.reply(503, "", {"Retry-After: 1800"});
           source.request_stop();
         }});
  kube::Client patient(api.connection(), {.retry_for = 1h});
  CHECK(failure_of([&] { patient.expect({.path = "/busy", .stop = source.get_token()}); }) ==
        Containing{"Unavailable: "});
}

TEST_CASE("a refusal is final, and carries the server's message") {
  ScriptedApi api;
  const std::string why = R"(nodes is forbidden: User "ci" cannot list resource "nodes")";
  api.on("GET /nodes", {answer_status(403, "Forbidden", why)});
  CHECK(failure_of([&] { kube::Client(api.connection(), brisk()).expect({.path = "/nodes?limit=1"}); }) ==
        Naming{"Error:", "GET", api.server().url() + "/nodes:", why, "HTTP 403"});
  CHECK(api.calls("GET /nodes").size() == 1);
}

TEST_CASE("S30: what a server says is shown short, inert and without the token") {
  ScriptedApi api;
  api.on("GET /thing", {answer_text(400, "\x1b[2Jbad scripted-token\n" + std::string(5000, 'x'))});
  const auto failure = failure_of([&] { kube::Client(api.connection()).expect({.path = "/thing"}); });
  CHECK(failure == Containing{R"(\x1b[2Jbad [redacted]\nxxx)"});
  CHECK(failure.size() < 400);
}

TEST_CASE("S29: the API server's certificate is verified, and a bad one is not retried") {
  ScriptedApi api;
  auto connection = api.connection();
  connection.transport.ca_pem = Authority().pem();
  CHECK(failure_of([&] { kube::Client(connection, brisk()).send({.path = "/"}); }) == Containing{"Error: "});
  CHECK(api.server().connections() <= 1);
  CHECK(api.server().requests().empty());
}

TEST_CASE("a list follows its pages") {
  ScriptedApi api;
  api.on("GET /things", {answer_list("7", {api_object("a", "1")}, "next+page="),
                         answer_list("7", {}, "third"), answer_list("7", {api_object("b", "2")})});
  kube::Client client(api.connection(), {.page_size = 1});
  Lines names;

  CHECK(client.list("/things?labelSelector=x",
                    [&](const json& item) { names.push_back(item["metadata"]["name"]); }) == "7");

  CHECK(names == Lines{"a", "b"});
  CHECK(api.calls("GET /things").at(1).target == "/things?labelSelector=x&limit=1&continue=next%2Bpage%3D");
}

TEST_CASE("S26: a list with a failed page is a failed list") {
  ScriptedApi api;
  api.on("GET /things",
         {answer_list("7", {api_object("a", "1")}, "next"), answer_status(500, "", "etcd is down")});
  kube::Client client(api.connection(), without_retries());
  CHECK(failure_of([&] { listed_names(client, true); }) == Containing{"etcd is down"});
}

TEST_CASE("a list whose pages expire begins again or fails, and never repeats or lacks an item") {
  ScriptedApi api;
  const auto first_page = answer_list("7", {api_object("a", "1"), api_object("old", "2")}, "next");
  const auto expired = answer_status(410, "Expired", "too old");
  kube::Client client(api.connection(), brisk());

  api.on("GET /things",
         {first_page, expired, answer_list("9", {api_object("a", "1"), api_object("b", "8")})});
  CHECK(listed_names(client, true) == Lines{"a", "b"});
  CHECK(api.calls("GET /things").at(2).query("continue").empty());

  api.on("GET /things", {first_page, expired, answer_list("9", {})});
  CHECK(failure_of([&] { listed_names(client, false); }) == Containing{"Unavailable: "});

  api.on("GET /things", {[&](Exchange& call) {
           call.request().query("continue").empty() ? first_page(call) : expired(call);
         }});
  CHECK(failure_of([&] { listed_names(client, true); }) == Naming{"expired", "last page"});
}

TEST_CASE("an answer that is not a list never reads as an empty one") {
  ScriptedApi api;
  kube::Client client(api.connection(), brisk());
  for (const auto* body : {"", "{}", "[]", "<html>Sign in</html>", R"({"items":[])", R"({"items":[]})"}) {
    api.on("GET /things", {answer_text(200, body)});
    CHECK(failure_of([&] { listed_names(client, false); }) ==
          Naming{"Error:", "GET", api.server().url() + "/things"});
  }
  api.on("GET /things", {answer_list("7", {}, "same")});
  CHECK(failure_of([&] { listed_names(client, false); }) == Naming{"same page"});
  api.on("GET /things", {answer_text(200, R"({"metadata":{"resourceVersion":"7"},"items":null})")});
  CHECK(listed_names(client, false).empty());
}

}  // namespace
}  // namespace repool::test
