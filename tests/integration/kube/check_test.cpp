// The answers are in the forms of Prometheus's query API and Alertmanager's API v2. The lab has the real
// ones.
#include "tests/integration/kube/gate_rig.hpp"

namespace repool::test {
namespace {

struct ScriptedChecks : ScriptedGates {
  std::string check(const decltype(Check::what)& what) const {
    kube::Client client(connection, limits);
    return said(kube::open_gates(client)->check({"a", what, "shop", "db", 90s}));
  }

  std::string query(int status, const std::string& body) const {
    const HttpServer server(answer_text(status, body));
    auto answer = check(PrometheusCheck{{.url = server.url() + "/prefix/"}, "a{b=\"&\"}", 0, 1});
    CHECK(server.requests().at(0).target == "/prefix/api/v1/query?query=a%7Bb%3D%22%26%22%7D");
    return answer;
  }

  std::string query_giving(const Lines& values) const {
    auto result = json::array();
    for (const auto& value : values)
      result.push_back({{"metric", {{"n", std::to_string(result.size())}}}, {"value", {1.5, value}}});
    return query(
        200, json{{"status", "success"}, {"data", {{"resultType", "vector"}, {"result", result}}}}.dump());
  }

  std::string alerts(const std::string& body, Duration uptime = 1h) const {
    const HttpServer server([&](Exchange& exchange) {
      const bool is_status = exchange.request().path() == "/api/v2/status";
      exchange.reply(200, is_status ? json{{"uptime", format_time(system_now() - uptime)}}.dump() : body);
    });
    auto answer = check(AlertmanagerCheck{{.url = server.url()}, {"team=a"}});
    const auto request = server.requests().at(0);
    CHECK(Lines{request.query("silenced"), request.query("inhibited"), request.query("filter")} ==
          Lines{"false", "false", "team%3Da"});
    return answer;
  }
};

TEST_CASE_FIXTURE(ScriptedChecks, "a query passes only if it has samples, and all are within the bounds") {
  CHECK(query_giving({"0", "1", "1e-3"}).starts_with("yes"));
  CHECK(query_giving({"0", "1.5"}) == "no: {n=\"1\"} is above 1");
  CHECK(query_giving({"NaN", "-Inf"}) == "no: {n=\"1\"} is below 0");
  CHECK(query_giving({"+Inf"}).starts_with("no"));
  CHECK(query_giving({"0", "NaN"}) == Naming{"error:", "not a number"});
  CHECK(query_giving({}) == Naming{"error:", "no series"});
  CHECK(query(200, R"({"status":"success","data":{"resultType":"scalar","result":[1,"2"]}})")
            .starts_with("no"));
  CHECK(query(200, R"({"status":"success","data":{"resultType":"matrix","result":[]}})") ==
        Naming{"error:", "matrix"});
  CHECK(query(400, R"({"status":"error","error":"1:3: parse error"})") == Naming{"error:", "parse error"});
  CHECK(
      query(
          200,
          R"({"status":"success","warnings":["store down"],"data":{"resultType":"scalar","result":[1,"0"]}})") ==
      Naming{"error:", "store down"});
  CHECK(query(200, "<html>").starts_with("error"));
  CHECK(query(503, "").starts_with("error"));
}

TEST_CASE_FIXTURE(ScriptedChecks,
                  "an alert fails a check unless it always fires, and a new Alertmanager is not believed") {
  CHECK(alerts(R"([{"labels": {"alertname": "Watchdog"}}])").starts_with("yes"));
  CHECK(alerts(R"([{"labels": {"alertname": "Watchdog"}}, {"labels": {"alertname": "Slow"}}])") ==
        "no: firing: Slow");
  CHECK(alerts("[]", 30s) == Naming{"error:", "started", "2m"});
  CHECK(alerts("{}").starts_with("error"));
}

TEST_CASE_FIXTURE(ScriptedChecks, "a Service's port leads to the target port of a Ready pod") {
  api.on("GET /api/v1/namespaces/shop/services/db",
         answer(200, api_object("db", "1",
                                R"({"spec": {"ports": [{"name": "web", "port": 80, "protocol": "TCP"}]}})")));
  const auto give_pod = [&](bool ready) {
    auto slice =
        api_object("db-x", "1", R"({"ports": [{"name": "other", "port": 1}, {"name": "web", "port": 8080}],
        "endpoints": [{"targetRef": {"kind": "Pod", "name": "db-0", "uid": "uid-db-0"}}]})");
    slice["endpoints"][0]["conditions"]["ready"] = ready;
    api.on("GET /apis/discovery.k8s.io/v1/namespaces/shop/endpointslices", answer_list("1", {slice}));
  };
  api.on(pod_route + "/portforward",
         serve_port([](const std::string&) { return forwarded_answer(200, ""); }));
  give_pod(true);
  CHECK(check(HttpCall{.port = 80}) == "yes: HTTP 200");
  CHECK(api.calls(pod_route + "/portforward").at(0).query("ports") == "8080");
  CHECK(check(HttpCall{.port = 81}) == Naming{"error:", "shop/db", "81"});
  give_pod(false);
  CHECK(check(HttpCall{.port = 80}) == Naming{"error:", "no Ready pod"});
}

}  // namespace
}  // namespace repool::test
