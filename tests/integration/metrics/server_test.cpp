#include "metrics/server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/http/client.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

const metrics::Pages healthy{[] { return "some_metric 1\n"; }, [] { return std::nullopt; }};

http::Response ask(const metrics::Server& server, const std::string& path,
                   const std::string& method = "GET") {
  return http::Client().send({.method = method, .url = "http://" + server.address() + path});
}

Descriptor connect_to(const metrics::Server& server) {
  const auto port = parse_count(split(server.address(), ':').back()).value();
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  REQUIRE(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  return client;
}

bool say(const Descriptor& client, std::string_view text) {
  return send(client.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace

TEST_CASE("it serves the metrics and the health, and nothing else") {
  std::atomic<bool> stuck = false;
  const metrics::Server server(
      "127.0.0.1:0",
      {healthy.metrics, [&] { return stuck ? std::optional<std::string>("stuck") : std::nullopt; }});
  const auto page = ask(server, "/metrics?name=x");
  CHECK(page.body == "some_metric 1\n");
  CHECK(page.headers.at("content-type") == Containing{"version=0.0.4"});
  CHECK(ask(server, "/healthz").status == 200);
  stuck = true;
  CHECK(ask(server, "/healthz").status == 503);
  CHECK(ask(server, "/healthz").body == "stuck\n");
  CHECK(ask(server, "/").status == 404);
  CHECK(ask(server, "/metrics", "DELETE").status == 405);
}

TEST_CASE("a client that never ends its request holds up no other, and is hung up on") {
  const metrics::Server server("127.0.0.1:0", healthy, 500ms);
  const auto slow = connect_to(server);
  say(slow, "GET /metrics HTTP/1.1\r\nX: ");
  CHECK(ask(server, "/healthz").status == 200);
  CHECK(eventually([&] { return !say(slow, "x"); }));
}

TEST_CASE("a request that is too large is turned away") {
  const metrics::Server server("127.0.0.1:0", healthy);
  const auto client = connect_to(server);
  say(client, "GET /metrics HTTP/1.1\r\nHost: x\r\nX: " + std::string(40000, 'x') + "\r\n\r\n");
  std::array<char, 64> answer{};
  recv(client.get(), answer.data(), answer.size() - 1, 0);
  CHECK_FALSE(std::string_view(answer.data()).starts_with("HTTP/1.1 200"));
  CHECK(ask(server, "/healthz").status == 200);
}

TEST_CASE("a page that cannot be made fails one request") {
  const metrics::Server server("127.0.0.1:0", {[]() -> std::string { throw Error("no"); }, healthy.problem});
  CHECK_THROWS_AS(ask(server, "/metrics"), Error);
  CHECK(ask(server, "/healthz").status == 200);
}

TEST_CASE("an address that is wrong or taken is an error that says so") {
  for (const char* address :
       {"9464", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:80", "http://127.0.0.1:80"})
    CHECK(error_of([&] { const metrics::Server server(address, healthy); }) ==
          Naming{"--listen", address, "not an address"});
  const metrics::Server first("127.0.0.1:0", healthy);
  CHECK(error_of([&] { const metrics::Server second(first.address(), healthy); }) ==
        Naming{first.address(), "Address already in use"});
}

}  // namespace repool::test
