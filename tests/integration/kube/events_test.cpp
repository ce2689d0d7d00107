#include "kube/api_cluster.hpp"
#include "support/log.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

const std::string events_route = "POST /api/v1/namespaces/default/events";

NodeEvent cordon_event(const std::string& message) { return {"web-1", "uid-1", "Cordoned", message}; }

}  // namespace

TEST_CASE("S30: Events are written in order, about the Node's UID, with their text safe and bounded") {
  ScriptedApi api;
  api.on(events_route, {answer(201, {})});
  log::add_secret("a-token-in-an-event");
  const auto cluster = kube::open_cluster(api.connection(), {});
  cluster->post_event(cordon_event("\x1b[2J \xff a-token-in-an-event"));
  std::string long_text = "x";
  while (long_text.size() < 5000) long_text += "\xc3\xa9";
  cluster->post_event({"web-1", "uid-1", "PoweredOff", long_text, true});
  REQUIRE(eventually([&] { return api.calls(events_route).size() == 2; }));
  const auto first = json::parse(api.calls(events_route)[0].body);
  const auto second = json::parse(api.calls(events_route)[1].body);
  CHECK(first["involvedObject"].dump() ==
        R"({"apiVersion":"v1","kind":"Node","name":"web-1","uid":"uid-1"})");
  CHECK(first["type"] == "Normal");
  CHECK(first["message"] == "\\x1b[2J \\xff " + log::redact("a-token-in-an-event"));
  CHECK(first["metadata"]["name"] < second["metadata"]["name"]);
  CHECK(second["type"] == "Warning");
  CHECK(second["message"] == long_text.substr(0, 999) + "...");
}

TEST_CASE("an Event that fails is not tried again, and the next is") {
  ScriptedApi api;
  api.on(events_route, {answer_status(500, "InternalError", "no"), answer_text(404, "no"), answer(201, {})});
  const auto cluster = kube::open_cluster(api.connection(), {}, brisk());
  for (const char* message : {"a", "b", "c"}) cluster->post_event(cordon_event(message));
  REQUIRE(eventually([&] { return api.calls(events_route).size() == 3; }));
  CHECK(json::parse(api.calls(events_route)[2].body)["message"] == "c");
}

TEST_CASE("after a forbidden Event no more are tried") {
  ScriptedApi api;
  api.on(events_route, {answer_status(403, "Forbidden", "no")});
  auto cluster = kube::open_cluster(api.connection(), {});
  for (int count = 0; count < 20; ++count) cluster->post_event(cordon_event("a"));
  REQUIRE(eventually([&] { return !api.calls(events_route).empty(); }));
  cluster.reset();
  CHECK(api.calls(events_route).size() == 1);
}

TEST_CASE("a server that never answers an Event holds up neither other calls nor the end of the run") {
  ScriptedApi api;
  api.on(events_route, {hang});
  api.on("GET /api/v1/nodes/web-1", {answer(200, api_object("web-1", "1"))});
  auto cluster = kube::open_cluster(api.connection(), {}, {.silence = 1h, .call = 1h});
  for (int count = 0; count < 5000; ++count) cluster->post_event(cordon_event("a"));
  REQUIRE(eventually([&] { return !api.calls(events_route).empty(); }));
  CHECK(cluster->read_node("web-1"));
  cluster.reset();
  CHECK(api.calls(events_route).size() == 1);
}

}  // namespace repool::test
