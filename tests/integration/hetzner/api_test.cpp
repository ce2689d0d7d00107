#include <set>

#include "support/base64.hpp"
#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

int requests_left(HetznerRig& rig) {
  const auto reply = http::Client().send({.url = rig.cloud.endpoint() + "/locations",
                                          .headers = {"Authorization: Bearer " + HcloudStandIn::token()}});
  return std::stoi(reply.headers.at("ratelimit-remaining"));
}

}  // namespace

TEST_CASE("replacing a hundred nodes stays within the rate limit, and leaves a reserve to others") {
  HetznerRig rig;
  for (int ordinal = 101; ordinal <= 200; ++ordinal) {
    const auto order = rig.order(ordinal);
    const auto id = rig.plant("servers", order.identity.name, order.labels)["id"].dump();
    rig.plant("volumes", order.identity.name, order.labels, R"({"server": )" + id + '}');
  }
  rig.tell("settings", R"({"remaining": 500})");  // Too few, unless it slows down.
  rig.tell("actions", R"({"command": "create_server", "seconds": 30, "times": -1})");
  rig.tell("actions", R"({"seconds": 3, "times": -1})");

  const auto old = rig.provider->list().servers;
  REQUIRE(old.size() == 100);
  CHECK(failures_of_all(100, [&](int ordinal) { rig.provider->create(rig.order(ordinal)); }) == Lines{});
  CHECK(requests_left(rig) >= 340);
  CHECK(failures_of_all(100, [&](int number) {
          const auto& server = old.at(static_cast<std::size_t>(number - 1));
          rig.provider->power_off(server);
          rig.provider->destroy(server);
        }) == Lines{});
  rig.provider->tidy();
  CHECK(requests_left(rig) >= 340);
  CHECK(rig.everything().size() == 202);

  std::set<int> connections;
  int turned_away = 0;
  const Json requests = rig.tell("requests")["requests"];
  for (const auto& request : requests) {
    if (request["request"] != "GET /v1/locations") connections.insert(request["connection"].get<int>());
    turned_away += request["status"] == 429 ? 1 : 0;
  }
  CHECK(turned_away == 0);
  CHECK(connections.size() <= 8);
  CHECK(requests.size() - rig.cloud.requests("GET /v1/actions").size() < 1150);
  CHECK(requests.size() < 3600 / 2);
}

TEST_CASE("slow actions are polled ever less often, and not for ever") {
  HetznerRig rig;
  rig.tell("actions", R"({"command": "create_server", "hold": true})");
  CHECK(failure_of([&] { rig.provider->create(rig.order(1)); }) == Naming{"Unavailable", "action", "20m"});
  CHECK(rig.cloud.requests("GET /v1/actions").size() < 170);
  rig.tell("heal");
  CHECK(rig.provider->create(rig.order(1)).running);
  CHECK(rig.cloud.requests("POST /v1/servers").size() == 1);
}

TEST_CASE("what may pass is tried again, a few times") {
  HetznerRig rig;
  for (const char* code : {"conflict", "rate_limit_exceeded", "bad_gateway", "timeout"}) {
    rig.tell("forget");
    rig.cloud.control("fail", {{"match", "."}, {"times", 3}, {"code", code}});
    CHECK_NOTHROW(rig.provider->list());
    CHECK(rig.cloud.requests("GET /v1/servers").size() == 4);
  }
  rig.tell("settings", R"({"remaining": 0})");
  CHECK_NOTHROW(rig.provider->list());

  rig.tell("settings", R"({"remaining": 0, "refill_per_second": 0})");
  const auto failure = failure_of([&] { rig.provider->list(); });
  CHECK(failure == Naming{"Unavailable", "list", "servers"});
  CHECK(failure == Naming{"rate_limit_exceeded", "hour"});
}

TEST_CASE("a stop ends every call that waits") {
  HetznerRig rig;
  std::stop_source stop;
  auto options = rig.options();
  options.stop = stop.get_token();
  options.pause = {};
  const auto provider = hetzner::open_provider(options);
  rig.tell("actions", R"({"hold": true, "times": -1})");
  rig.plant("firewalls", "repool-prod-compute", providers::cluster_labels("prod"));
  const auto failures = failures_of_all(4, [&](int number) {
    if (number < 4) return void(provider->create(rig.order(number)));
    eventually([&] { return rig.cloud.names("volumes").size() == 3; });
    stop.request_stop();
  });
  REQUIRE(failures.size() == 3);
  for (const auto& failure : failures) CHECK(failure == Naming{"Unavailable", "create", "stopped"});
}

TEST_CASE("S30: a token works as editors save it, and anything else is refused unsent and unquoted") {
  HetznerRig rig;
  auto options = rig.options();
  for (const std::string& token :
       Lines{R"({"private_key":"marker"})", "marker marker", "marker\r\nX-Header: 1",
             std::string("marker\0", 7), "marker" + std::string(200, 'a'), " \n"}) {
    options.token = token;
    const auto failure = failure_of([&] { hetzner::open_provider(options)->list(); });
    CHECK(failure == Naming{"Error", "Hetzner token"});
    CHECK_FALSE(failure == Containing{"marker"});
  }
  options.token = "\xEF\xBB\xBF" + HcloudStandIn::token() + "\r\n";
  for (const std::string& endpoint :
       {rig.cloud.endpoint().substr(7), "http://me:marker@" + rig.cloud.endpoint().substr(7)}) {
    options.endpoint = endpoint;
    const auto failure = failure_of([&] { hetzner::open_provider(options); });
    CHECK(failure == Naming{"Error", "HCLOUD_ENDPOINT"});
    CHECK_FALSE(failure == Containing{"marker"});
  }
  CHECK(rig.cloud.requests() == Lines{});

  options.endpoint = rig.cloud.endpoint() + '/';
  hetzner::open_provider(options)->create(rig.order(1));
  CHECK_FALSE(rig.tell("requests").dump() == Containing{HcloudStandIn::token()});
  CHECK(log::redact(HcloudStandIn::token()) == "[redacted]");
}

TEST_CASE("a wrong or read-only token is explained, and not tried again") {
  HetznerRig rig;
  auto options = rig.options();
  options.token = "revoked-0123456789";
  CHECK(error_of([&] { hetzner::open_provider(options)->list(); }) ==
        Naming{"unauthorized", "token", "credentials"});
  CHECK(rig.cloud.requests().size() == 1);
  options.token = HcloudStandIn::read_only_token();
  const auto reader = hetzner::open_provider(options);
  CHECK(reader->offer(rig.spec()).price.has_value());
  CHECK(error_of([&] { reader->create(rig.order(1)); }) == Naming{"token_readonly", "Read & Write"});
  CHECK(rig.cloud.requests("POST").size() == 1);
}

TEST_CASE("S30: an answer that repeats the token, the user data or a password reaches no error and no log") {
  HetznerRig rig;
  auto order = rig.order(1);
  order.user_data = "#cloud-config\n{\"ssh_keys\": \"HostKeyMarker0123456789\"}\n";
  const auto encoded = encode_base64(order.user_data);
  std::string told;
  const auto create = [&] {
    const auto failure = failure_of([&] { rig.provider->create(order); });
    CHECK(failure == Naming{"create", order.identity.name});
    told += failure;
    rig.tell("heal");
  };
  for (Json fault :
       {Json{{"code", "invalid_input"}, {"echo", true}}, Json{{"code", "timeout"}, {"echo", true}},
        Json{{"code", "invalid_input"}, {"message", "bad value near KeyMarker012"}},
        Json{{"code", "invalid_input"}, {"message", encoded}}, Json{{"code", "HostKeyMarker"}},
        Json{{"status", 500}, {"body", order.user_data}},
        Json{{"status", 201}, {"body", R"({"root_password": "PasswordMarker", )"}}}) {
    fault.update({{"match", "^POST /v1/servers$"}, {"times", -1}});
    rig.cloud.control("fail", fault);
    create();
  }
  rig.cloud.control("actions",
                    {{"command", "create_server"}, {"error", "action_failed"}, {"message", order.user_data}});
  create();
  rig.tell("fail", R"({"match": ".", "echo": true, "times": -1})");
  create();
  told += rig.logged();
  CHECK(told == Containing{"Bearer [redacted]"});
  CHECK_FALSE(told == Containing{"Marker"});
  CHECK_FALSE(told == Containing{encoded.substr(0, 20)});
}

TEST_CASE("S30: a name stays one value in a URL") {
  HetznerRig rig;
  rig.plant("servers", "other");
  rig.provider->destroy({.id = "1", .name = "a&label_selector=b c#d"});
  CHECK(rig.cloud.requests("GET /v1/volumes") ==
        Lines{"GET /v1/volumes?name=a&label_selector=b c#d&sort=id:asc&per_page=50&page=1"});
  rig.tell("forget");
  CHECK(failure_of([&] { rig.provider->destroy({.id = "1/../2"}); }) == Naming{"Error", "ID"});
  CHECK(rig.cloud.requests() == Lines{});
}

}  // namespace repool::test
