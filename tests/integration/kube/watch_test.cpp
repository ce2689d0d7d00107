#include "kube/client/watch.hpp"

#include <atomic>

#include "model/text.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// A watch of /things that writes down what it is told. It cannot take in an object named "poison".
class WatchLog {
 public:
  explicit WatchLog(const ScriptedApi& api, const kube::Limits& limits = brisk())
      : client_(api.connection(), limits), watch_(client_, "/things", handlers()) {}

  const kube::Watch& watch() const { return watch_; }

  // All so far, once `last` is among it.
  std::string up_to(const std::string& last) {
    eventually([&] { return text().find(last) != std::string::npos; });
    return text();
  }

 private:
  kube::WatchHandlers handlers() {
    kube::WatchHandlers all;
    all.on_list_begin = [this] { add("["); };
    all.on_listed = noting("");
    all.on_list_end = [this] { add("]"); };
    all.on_changed = noting("+");
    all.on_deleted = noting("-");
    return all;
  }

  std::function<void(const json&)> noting(const std::string& mark) {
    return [this, mark](const json& object) {
      const std::string name = object["metadata"]["name"];
      if (name == "poison") throw Error("cannot take poison");
      add(mark + name);
    };
  }

  void add(const std::string& line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(line);
  }

  std::string text() {
    const std::lock_guard lock(mutex_);
    return join(lines_, " ");
  }

  std::mutex mutex_;
  Lines lines_;
  kube::Client client_;
  kube::Watch watch_;
};

std::string added(const std::string& name, const std::string& version) {
  return event_line("ADDED", api_object(name, version));
}

Lines watched_versions(const ScriptedApi& api) {
  Lines versions;
  for (const auto& call : api.calls("WATCH /things")) versions.push_back(call.query("resourceVersion"));
  return versions;
}

TEST_CASE("a watch lists, then follows from the list's version, however its lines are cut") {
  ScriptedApi api;
  api.on("GET /things", {answer_list("5", {api_object("a", "1")})});
  api.on("WATCH /things", {[](Exchange& exchange) {
           exchange.begin_stream();
           for (const char byte : added("b", "6")) exchange.send_chunk({&byte, 1});
           exchange.send_chunk(event_line("MODIFIED", api_object("a", "7")) + "\r\n" +
                               event_line("DELETED", api_object("b", "8")));
           exchange.hang();
         }});
  WatchLog log(api);
  CHECK(log.up_to("-b") == "[ a ] +b +a -b");
  CHECK(log.watch().health().current);
  CHECK(api.calls("WATCH /things").at(0).target ==
        "/things?watch=true&resourceVersion=5&allowWatchBookmarks=true&timeoutSeconds=30");
}

TEST_CASE("a watch that ends or drops goes on from its last event or bookmark, without listing") {
  ScriptedApi api;
  api.on("GET /things", {answer_list("5", {})});
  api.on("WATCH /things",
         {answer_stream(added("a", "6") + R"({"type":"ADD)", false),
          answer_stream(event_line("BOOKMARK", api_object("", "9")), true), api.pushed_events()});
  api.push("/things", added("b", "10"));
  WatchLog log(api);
  CHECK(log.up_to("+b") == "[ ] +a +b");
  CHECK(watched_versions(api) == Lines{"5", "6", "9"});
}

TEST_CASE("a watch lists again whenever it may have missed something") {
  Handler trouble;
  SUBCASE("a 410") { trouble = answer_status(410, "Expired", "too old"); }
  SUBCASE("a 410 as an event") {
    trouble = answer_stream(event_line("BOOKMARK", api_object("", "6")) +
                                event_line("ERROR", status_object(410, "Expired", "too old")),
                            true);
  }
  SUBCASE("another error event") {
    trouble = answer_stream(event_line("ERROR", status_object(500, "", "oh")), true);
  }
  SUBCASE("a line that is no event") { trouble = answer_stream("<html>\n", true); }
  SUBCASE("an event that a handler throws on") { trouble = answer_stream(added("poison", "6"), true); }
  SUBCASE("a server that is restarting") { trouble = answer_text(503, "starting"); }
  ScriptedApi api;
  api.on("GET /things",
         {answer_list("5", {api_object("a", "1")}), answer_list("20", {api_object("b", "19")})});
  api.on("WATCH /things", {trouble, api.pushed_events()});
  api.push("/things", added("c", "21"));
  WatchLog log(api, without_retries());
  CHECK(log.up_to("+c") == "[ a ] [ b ] +c");
  CHECK(watched_versions(api) == Lines{"5", "20"});
  CHECK_FALSE(log.watch().health().failure);
}

TEST_CASE("a watch's list that fails has no end, and begins again") {
  Handler second_page;
  SUBCASE("an expired page") { second_page = answer_status(410, "Expired", "too old"); }
  SUBCASE("a failed page") { second_page = answer_status(500, "", "etcd is down"); }
  SUBCASE("a handler that throws") { second_page = answer_list("5", {api_object("poison", "2")}); }
  ScriptedApi api;
  api.on("GET /things", {answer_list("5", {api_object("a", "1")}, "next"), second_page,
                         answer_list("9", {api_object("b", "8")})});
  CHECK(WatchLog(api, without_retries()).up_to("]") == "[ a [ b ]");
}

TEST_CASE("S29: a watch whose connection goes silent is given up and made anew") {
  ScriptedApi api;
  api.on("GET /things", {answer_list("5", {})});
  api.on("WATCH /things", {[](Exchange& exchange) {
                             exchange.begin_stream();
                             exchange.hang();
                           },
                           [](Exchange& exchange) { answer_stream(added("a", "6"), true)(exchange); }});
  auto limits = brisk();
  limits.watch_for = 0s;
  limits.watch_grace = 500ms;
  CHECK(WatchLog(api, limits).up_to("+a") == Containing{"+a"});
}

TEST_CASE("a watch tells why it is not current, and recovers") {
  ScriptedApi api;
  const auto forbidden = answer_status(403, "Forbidden", "cannot watch things");
  api.on("GET /things", {answer_list("5", {})});
  api.on("WATCH /things", {forbidden});
  auto limits = brisk();
  limits.stale_after = 0ms;
  const WatchLog log(api, limits);
  const auto failure = [&] { return failure_of([&] { log.watch().require_current(); }); };
  CHECK(failure() == Naming{"cannot watch things", "HTTP 403"});
  CHECK_FALSE(log.watch().health().current);

  api.on("WATCH /things", {api.pushed_events()});
  REQUIRE(eventually([&] { return log.watch().health().current; }));
  CHECK(failure() == "(nothing was thrown)");

  api.on("WATCH /things", {forbidden});
  api.push("/things", "broken\n");
  CHECK(eventually([&] { return failure() == Containing{"HTTP 403"}; }));
}

TEST_CASE("a short break in a watch is not a failure of its readers") {
  ScriptedApi api;
  api.on("GET /things", {answer_list("5", {}), hang});
  auto limits = brisk();
  limits.stale_after = 1h;
  const WatchLog log(api, limits);
  log.watch().require_current();
  api.push("/things", "broken\n");
  REQUIRE(eventually([&] { return !log.watch().health().current; }));
  CHECK(failure_of([&] { log.watch().require_current(); }) == "(nothing was thrown)");
}

TEST_CASE(
    "S29: the wait for a first list has a deadline, and destroying a watch does not wait for the server") {
  ScriptedApi api;
  api.on("GET /things", {hang});
  const WatchLog log(api, {.silence = 1h, .call = 1h, .first_list = 20ms});
  CHECK(failure_of([&] { log.watch().require_current(); }) == Naming{"Unavailable:", "/things", "in time"});
}

}  // namespace
}  // namespace repool::test
