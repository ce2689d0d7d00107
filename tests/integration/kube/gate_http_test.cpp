#include "support/base64.hpp"
#include "support/log.hpp"
#include "tests/integration/kube/gate_rig.hpp"

namespace repool::test {
namespace {

struct ScriptedPort : ScriptedGates {
  std::string ask_with(const std::string& frames, Duration timeout = 90s) {
    api.on(route, serve_port([this, frames](const std::string& request) {
             const std::lock_guard lock(mutex);
             forwarded = request;
             return frames;
           }));
    return ask(call, timeout);
  }

  std::string test_field(const FieldTest& field, const std::string& body) {
    call.field = field;
    return ask_with(forwarded_answer(200, body));
  }

  void give_secret(const StringMap& entries) {
    auto secret = api_object("login", "1");
    for (const auto& [key, value] : entries) secret["data"][key] = encode_base64(value);
    api.on("GET /api/v1/namespaces/shop/secrets/login", answer(200, secret));
    call.secret = "login";
  }

  std::string last_request() {
    const std::lock_guard lock(mutex);
    return forwarded;
  }

  const std::string route = pod_route + "/portforward";
  HttpCall call{.port = 8080};
  std::mutex mutex;
  std::string forwarded;
};

TEST_CASE_FIXTURE(ScriptedPort,
                  "a pod's port gets the request with the workload's login, not the cluster's") {
  call = {.port = 8080,
          .path = "/x/{pod}?n={node}",
          .method = "POST",
          .headers = {{"X-Old", "{oldNode}"}},
          .body = R"({"ns": "{namespace}"})"};
  give_secret({{"username", "admin"}, {"password", "gate-pa55word"}});
  CHECK(ask_with(forwarded_answer(204, "")) == "yes: HTTP 204");
  const auto request = last_request();
  CHECK(request.starts_with("POST /x/db-0?n=n2.example HTTP/1.1\r\nHost: localhost:8080\r\n"));
  CHECK(request == Containing{"X-Old: n1\r\n"});
  CHECK(request == Containing{"Content-Type: application/json\r\n"});
  CHECK(request == Containing{"Authorization: Basic " + encode_base64("admin:gate-pa55word") + "\r\n"});
  CHECK(request.ends_with("\r\n\r\n{\"ns\": \"shop\"}"));
  CHECK(request.find("scripted-token") == std::string::npos);
  CHECK(api.calls(route).at(0).query("ports") == "8080");
  const auto echo = test_field({".echo", {"x"}}, R"({"echo": "gate-pa55word"})");
  CHECK(echo == Naming{"no:", "HTTP 200", ".echo", "[redacted]"});
  CHECK_FALSE(echo == Containing{"gate-pa55word"});
}

TEST_CASE_FIXTURE(ScriptedPort, "a Secret's token is a bearer token, and one with no login is an error") {
  give_secret({{"token", "gate-t0ken\n"}});
  CHECK(ask_with(forwarded_answer(200, "")) == "yes: HTTP 200");
  CHECK(last_request() == Containing{"Authorization: Bearer gate-t0ken\r\n"});
  CHECK(log::redact("gate-t0ken") == "[redacted]");
  give_secret({{"token", "gate-one\r\nX-Other: two"}});
  CHECK(ask_with(forwarded_answer(200, "")) == Naming{"error:", "header", "Authorization"});
  give_secret({{"username", "admin"}});
  CHECK(ask_with("") == Naming{"error:", "Secret shop/login", "username", "password", "token"});
}

TEST_CASE_FIXTURE(ScriptedPort, "the status decides, and the body never reaches the answer") {
  CHECK(ask_with(forwarded_answer(503, "private")) == "no: HTTP 503");
  const auto refused = ask_with(forwarded_answer(401, "private"));
  CHECK(refused == Naming{"error:", "HTTP 401", "login"});
  call.statuses = {404};
  call.or_body_contains = "already_started";
  CHECK(ask_with(forwarded_answer(200, "private")) == "no: HTTP 200");
  CHECK(ask_with(forwarded_answer(404, "private")) == "yes: HTTP 404");
  const auto excused = ask_with(forwarded_answer(400, "private, already_started"));
  CHECK(excused == Naming{"yes:", "HTTP 400", "already_started"});
  call.statuses.clear();
  const auto malformed = test_field({".a"}, "<html>private");
  CHECK(malformed == Naming{"error:", "HTTP 200", "JSON"});
  for (const auto& text : {refused, excused, malformed}) CHECK_FALSE(text == Containing{"private"});
}

TEST_CASE_FIXTURE(ScriptedPort, "a field holds if every branch of its path finds a value that is wanted") {
  const std::string body = R"({"ok": true, "lag": 0.0, "none": null, "empty": [], "by": {"n2.example": 3},
    "nodes": [{"name": "db-0", "state": "prohibiting"}, {"name": "db-1", "state": "evicting", "n": 1}]})";
  const std::vector<std::pair<FieldTest, Naming>> cases{
      {{".ok", {"true"}}, {"yes: HTTP 200", ".ok", "true"}},
      {{".lag", {}, {"0"}}, {"no: HTTP 200", ".lag", "0"}},
      {{".by.{node}", {"3"}}, {"yes: HTTP 200", ".by.n2.example", "3"}},
      {{".by[*]", {"3"}}, {"yes: HTTP 200", ".by[*]", "3"}},
      {{".nodes[0].name", {"{pod}"}}, {"yes: HTTP 200", ".nodes[0].name", "db-0"}},
      {{".nodes[name={pod}].state", {"prohibiting"}},
       {"yes: HTTP 200", ".nodes[name=db-0].state", "prohibiting"}},
      {{".nodes[*].state", {"prohibiting"}}, {"no: HTTP 200", ".nodes[*].state", "evicting"}},
      {{".nodes[*].state", {}, {"gone"}}, {"yes: HTTP 200", ".nodes[*].state", "evicting"}},
      {{".nodes[*].n", {"1"}}, {"no: HTTP 200", ".nodes[*].n", "missing"}},
      {{".nodes[2]"}, {"no: HTTP 200", ".nodes[2]", "missing"}},
      {{".nodes", {}, {"x"}}, {"no: HTTP 200", ".nodes", "list"}},
      {{".nodes"}, {"yes: HTTP 200", ".nodes", "there"}},
      {{".nodes", {}, {""}}, {"yes: HTTP 200", ".nodes", "there"}},
      {{".none", {}, {"x"}}, {"no: HTTP 200", ".none", "missing"}},
      {{".ok.deeper", {}, {"x"}}, {"no: HTTP 200", ".ok.deeper", "missing"}},
      {{".empty[*]", {}, {"x"}}, {"no: HTTP 200", ".empty[*]", "missing"}},
      {{".empty", {"[]"}}, {"yes: HTTP 200", ".empty", "[]"}},
      {{".a["}, {"error:", ".a[", "[0]", "[*]", "[\"key\"]", "[key=value]", "end"}},
  };
  for (const auto& [field, expected] : cases) CHECK(test_field(field, body) == expected);
}

TEST_CASE_FIXTURE(ScriptedPort, "a large request and a large answer in pieces get through, up to a limit") {
  call.body = std::string(600000, 'b');
  call.field = {".end", {"here"}};
  const auto padded = [](int pieces) {
    auto frames = on_channel(0, "HTTP/1.0 200 OK\r\n\r\n{");
    for (int count = 0; count < pieces; ++count) frames += on_channel(0, std::string(300000, ' '));
    return frames + on_channel(0, R"("end": "here"})") + frame(FrameStart::Close);
  };
  CHECK(ask_with(padded(2)) == Naming{"yes: HTTP 200", ".end", "here"});
  CHECK(last_request().ends_with("\r\n\r\n" + call.body));
  CHECK(ask_with(padded(14)) == Naming{"error:", "4194304 bytes"});
}

TEST_CASE_FIXTURE(ScriptedPort, "a port that is closed, or an answer that is cut short, is an error") {
  const auto close = frame(FrameStart::Close);
  CHECK(ask_with(on_channel(1, "error forwarding port 8080: connection refused") + close) ==
        "error: error forwarding port 8080: connection refused");
  CHECK(ask_with(on_channel(1, "read tcp4 127.0.0.1:40123->127.0.0.1:8080: reset")) ==
        "error: read tcp4 127.0.0.1->127.0.0.1:8080: reset");
  CHECK(ask_with(close) == Naming{"error:", "GET", "http://localhost:8080/"});
  CHECK(ask_with(on_channel(0, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf") + close)
            .starts_with("error: "));
  CHECK(ask_with(on_channel(0, "HTTP/1.0 200 OK\r\n\r\nof no length")).starts_with("error: "));
  CHECK(ask_with(forwarded_answer(200, "whole") + on_channel(1, "reset")) == "yes: HTTP 200");
}

TEST_CASE_FIXTURE(ScriptedPort, "S29: a silent port ends at the timeout, or at a stop") {
  api.on(route, [](Exchange& exchange) {
    stream_frames(port_opening(8080))(exchange);
    exchange.hang();
  });
  CHECK(ask(call, 200ms) == Naming{"error:", "no answer", "200ms"});
  api.on(route, [&](Exchange& exchange) {
    stream_frames(port_opening(8080))(exchange);
    read_forwarded_request(exchange);
    stop.request_stop();
    exchange.hang();
  });
  CHECK(ask(call, 24h) == "error: stopped");
}

TEST_CASE_FIXTURE(ScriptedPort, "a port is asked only of the very pod") {
  auto successor = pod;
  successor["metadata"]["uid"] = "another";
  api.on(pod_route, {answer(200, pod), answer(200, successor)});
  CHECK(ask_with(forwarded_answer(200, "")) == Naming{"error:", "shop/db-0", "replaced"});
  CHECK(ask_with(forwarded_answer(200, "")) == Naming{"error:", "shop/db-0", "replaced"});
  subject.pod.uid.clear();
  CHECK(ask_with(forwarded_answer(200, "")) == Naming{"error:", "no pod"});
  CHECK(api.calls(route).size() == 1);
}

TEST_CASE_FIXTURE(ScriptedGates,
                  "a URL is asked with no pod and no cluster login, and no redirect is followed") {
  const HttpServer service([](Exchange& exchange) {
    exchange.reply(exchange.request().path() == "/moved" ? 302 : 200, "", {"Location: /ok"});
  });
  connection.impersonation = {"Impersonate-User: jane"};
  subject.pod.uid.clear();
  CHECK(ask(HttpCall{.url = service.url() + "/ok/{oldPod}"}) == "yes: HTTP 200");
  CHECK(ask(HttpCall{.url = service.url() + "/moved"}) == Naming{"error:", "HTTP 302", "redirects"});
  REQUIRE(service.requests().size() == 2);
  const auto request = service.requests().front();
  CHECK(request.target == "/ok/db-old");
  CHECK(request.header("authorization").empty());
  CHECK(request.header("impersonate-user").empty());
  CHECK(api.server().requests().empty());
}

TEST_CASE_FIXTURE(ScriptedGates, "S29: a URL's certificate is verified, and not by the cluster's authority") {
  CHECK(ask(HttpCall{.url = api.server().url()}) == Naming{"error:", "certificate"});
  CHECK(api.server().requests().empty());
}

TEST_CASE_FIXTURE(ScriptedGates, "a URL that cannot be reached is an error with no timing or query in it") {
  const ClosedPort closed;
  const auto text = ask(HttpCall{.url = closed.url() + "/x?key=private"});
  CHECK(text == Naming{"error:", "GET", closed.url() + "/x:"});
  CHECK(text.find(" ms") == std::string::npos);
}

}  // namespace
}  // namespace repool::test
