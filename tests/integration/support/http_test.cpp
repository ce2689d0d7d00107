#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <latch>
#include <thread>

#include "support/http/client.hpp"
#include "support/log.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/http_server.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

void say_hello(Exchange& exchange) { exchange.reply(200, "hello"); }
void stay_silent(Exchange& exchange) { exchange.hang(); }

std::string http_failure(const http::Request& request, const http::Options& options = {}) {
  return failure_of([&] { http::Client(options).send(request); });
}

TEST_CASE("an HTTP call carries its method, headers and binary body both ways") {
  HttpServer server([](Exchange& exchange) {
    exchange.reply(201, exchange.request().body, {"X-Mixed-Case:  one ", "Link: a", "link: b"});
  });
  std::string bytes;
  for (int index = 0; index < 2'000'000; ++index) bytes += static_cast<char>(index % 256);

  const auto response = http::Client().send(
      {.method = "PUT", .url = server.url() + "/a/../b?c=d", .headers = {"X-Asked: yes"}, .body = bytes});

  CHECK(response.status == 201);
  CHECK((response.body == bytes));
  CHECK(response.headers.at("x-mixed-case") == "one");
  CHECK(response.headers.at("link") == "a, b");
  const auto request = server.requests().at(0);
  CHECK(request.method == "PUT");
  CHECK(request.target == "/a/../b?c=d");
  CHECK(request.header("x-asked") == "yes");
  CHECK(request.header("expect").empty());
  CHECK(request.header("content-type").empty());
}

TEST_CASE("a redirect is an answer, and is not followed") {
  HttpServer elsewhere(say_hello);
  HttpServer server([&](Exchange& exchange) { exchange.reply(302, "", {"Location: " + elsewhere.url()}); });
  CHECK(http::Client().send({.url = server.url()}).status == 302);
  CHECK(elsewhere.connections() == 0);
}

TEST_CASE("calls in a row share one connection, and none inherits the last one's request") {
  const Authority authority;
  HttpServer server(say_hello, ServerTls{authority.issue("server")});
  http::Client client({.ca_pem = authority.pem()});

  client.send({.method = "POST", .url = server.url(), .headers = {"X-Once: 1"}, .body = "once"});
  CHECK(client.send({.method = "HEAD", .url = server.url()}).body.empty());
  CHECK(client.send({.url = server.url()}).body == "hello");

  CHECK(server.connections() == 1);
  CHECK(server.requests().at(2).body.empty());
  CHECK(server.requests().at(2).header("x-once").empty());
}

TEST_CASE("threads that call at once each get a connection, and all are kept") {
  constexpr std::size_t callers = 4;
  std::latch all_here(callers);
  HttpServer server([&](Exchange& exchange) {
    if (exchange.request().query("first") == "1") all_here.arrive_and_wait();
    exchange.reply(200, exchange.request().path());
  });
  http::Client client;
  std::atomic<std::size_t> right = 0;
  std::vector<std::jthread> threads;
  threads.reserve(callers);
  for (std::size_t caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&, path = "/" + std::to_string(caller)] {
      for (int call = 1; call <= 10; ++call) {
        if (client.send({.url = server.url() + path + "?first=" + std::to_string(call)}).body == path)
          ++right;
      }
    });
  }
  threads.clear();
  CHECK(right == callers * 10);
  CHECK(server.connections() == callers);
}

TEST_CASE("a streamed body goes to the callback, which can end the call") {
  HttpServer server([](Exchange& exchange) {
    if (exchange.request().path() == "/missing") return exchange.reply(404, "not here");
    exchange.begin_stream();
    exchange.send_chunk("one ");
    exchange.send_chunk("two");
    exchange.hang();
  });
  std::string seen;
  http::Request request{
      .url = server.url(),
      .on_data = [&](std::string_view piece) { return !(seen += piece).ends_with("two"); },
      .on_headers = [&](const http::Response& head) { seen += std::to_string(head.status) + " "; }};

  CHECK(http::Client().send(request).body.empty());
  CHECK(seen == "200 one two");

  request.url += "/missing";
  CHECK(http::Client().send(request).body == "not here");
  CHECK(seen == "200 one two");

  CHECK(http_failure({.url = server.url(),
                      .on_data = [](std::string_view) -> bool { throw Error("mine"); }}) == "Error: mine");
}

TEST_CASE("S29: a server that goes silent, or trickles for ever, meets a deadline") {
  HttpServer silent(stay_silent);
  const auto quiet = http_failure({.url = silent.url(), .timeout = 1h, .idle_timeout = 50ms});
  CHECK(quiet == Naming{"Unavailable:", "GET", silent.url()});
  CHECK(quiet == Naming{"silent", "50ms"});

  HttpServer trickling([](Exchange& exchange) {
    exchange.begin_stream();
    while (!exchange.closes_within(5ms)) exchange.send_chunk(".");
  });
  CHECK(http_failure({.url = trickling.url(), .timeout = 100ms, .idle_timeout = 1h}) ==
        Naming{"timed out", "100ms"});
}

TEST_CASE("a stop ends a call that is waiting, and keeps a new one from starting") {
  std::stop_source source;
  HttpServer server([&](Exchange& exchange) {
    source.request_stop();
    exchange.hang();
  });
  const http::Request request{
      .url = server.url(), .timeout = 1h, .idle_timeout = 1h, .stop = source.get_token()};
  const Naming stopped{"Unavailable:", "GET", server.url(), "stopped"};
  CHECK(http_failure(request) == stopped);
  CHECK(http_failure(request) == stopped);
  CHECK(server.connections() == 1);
}

TEST_CASE("a refused connection, a hang-up and a body cut short may all pass") {
  const ClosedPort closed;
  HttpServer hanging_up([](Exchange&) {});
  HttpServer cutting(
      [](Exchange& exchange) { exchange.send_raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"); });
  for (const auto& url : {closed.url(), hanging_up.url(), cutting.url()}) {
    CHECK(http_failure({.url = url}) == Naming{"Unavailable:", "GET", url});
  }
}

TEST_CASE("S29: a certificate from an unknown authority is refused before anything is sent") {
  const Authority authority;
  HttpServer server(say_hello, ServerTls{authority.issue("server")});
  for (const auto& trusted : {std::string(), Authority().pem()}) {
    const auto failure = http_failure({.url = server.url()}, {.ca_pem = trusted});
    CHECK(failure == Naming{"Error:", "GET", server.url()});
    CHECK(failure == Naming{"certificate"});
  }
  CHECK(server.requests().empty());
}

TEST_CASE("S29: a certificate for another name is refused, unless that name is the one asked for") {
  const Authority authority;
  HttpServer server(say_hello, ServerTls{authority.issue("server", "DNS:api.localhost")});
  CHECK(http_failure({.url = server.url()}, {.ca_pem = authority.pem()}) ==
        Naming{"Error:", "GET", server.url()});
  CHECK(http_failure({.url = server.url()}, {.ca_pem = authority.pem(), .server_name = "other.localhost"}) ==
        Naming{"other.localhost"});
  CHECK(server.requests().empty());

  http::Client client({.ca_pem = authority.pem(), .server_name = "api.localhost"});
  CHECK(client.send({.url = server.url()}).body == "hello");
  CHECK("https://" + server.requests().at(0).header("host") == server.url());
}

TEST_CASE("S29: a given authority replaces the system's") {
  const Authority system;
  const TempDir folder;
  const auto file = folder.write("ca.pem", system.pem());
  folder.write("hashed/" + system.file_name_in_folder(), system.pem());
  bool from_folder = false;
  SUBCASE("in a file") { from_folder = false; }
  SUBCASE("in a folder") { from_folder = true; }
  const ScopedVariable variable(from_folder ? "SSL_CERT_DIR" : "SSL_CERT_FILE",
                                from_folder ? folder.path() / "hashed" : file);
  HttpServer server(say_hello, ServerTls{system.issue("server")});
  CHECK(http::Client().send({.url = server.url()}).body == "hello");
  CHECK(http_failure({.url = server.url()}, {.ca_pem = Authority().pem()}) ==
        Naming{"Error:", "GET", server.url()});
}

TEST_CASE("a client certificate is presented, and a server's refusal of it is final") {
  const Authority authority;
  HttpServer server(say_hello, ServerTls{authority.issue("server"), authority.pem()});
  const auto as = [&](const TlsIdentity& who) {
    return http::Options{authority.pem(), who.certificate_pem, who.key_pem};
  };

  http::Client(as(authority.issue("alice"))).send({.url = server.url()});
  CHECK(server.requests().at(0).client_name == "alice");

  CHECK(http_failure({.url = server.url()}, as({})) == Naming{"Error:", "GET", server.url()});
  CHECK(http_failure({.url = server.url()}, as(Authority().issue("bob"))) ==
        Naming{"Error:", "GET", server.url()});
  CHECK(http_failure({.url = server.url()},
                     as({authority.issue("a").certificate_pem, authority.issue("b").key_pem})) ==
        Naming{"Error:", "GET", server.url()});
}

TEST_CASE("only http and https URLs are called") {
  const TempDir folder;
  const auto file = folder.write("note", "private");
  HttpServer server(say_hello);
  const auto address = server.url().substr(std::string("http://").size());
  for (const auto& url : {"file://" + file.string(), "gopher://" + address, address, server.url() + "/a b",
                          server.url() + std::string("/a\0b", 4), std::string()}) {
    CHECK(http_failure({.url = url}) == Naming{"Error:", "https URL"});
  }
  CHECK(server.connections() == 0);
}

TEST_CASE("S30: neither a header nor a method can add a line to a request") {
  HttpServer server(say_hello);
  const auto broken = http_failure({.url = server.url(), .headers = {"Authorization: hush\r\nX-Added: 1"}});
  CHECK(broken == Naming{"Error:", "Authorization", "line break"});
  CHECK(broken.find("hush") == std::string::npos);
  CHECK(http_failure({.url = server.url(), .headers = {"X-A\nX-B: 1"}}) == Naming{"Name: value"});
  CHECK(http_failure({.method = "GET / HTTP/1.1\r\nX-Added:", .url = server.url()}) == Naming{"HTTP method"});
  CHECK(server.connections() == 0);
}

TEST_CASE("S30: an HTTP failure shows no login, query or known secret") {
  const ClosedPort closed;
  const auto address = closed.url().substr(std::string("http://").size());
  log::add_secret("hush-in-path");
  const auto failure = http_failure({.url = "http://me:hush@" + address + "/hush-in-path?key=hush"});
  CHECK(failure == Containing{closed.url() + "/[redacted]: "});
  CHECK(failure.find("hush") == std::string::npos);

  const auto by_proxy = http_failure({.url = closed.url()}, {.proxy = "odd://me:hush@" + address});
  CHECK(by_proxy == Naming{"GET", closed.url()});
  CHECK(by_proxy.find("hush") == std::string::npos);
}

TEST_CASE("a kept body has a limit, and a streamed one has none") {
  HttpServer server([](Exchange& exchange) { exchange.reply(200, std::string(1001, 'x')); });
  CHECK(http::Client().send({.url = server.url(), .body_limit = 1001}).body.size() == 1001);
  CHECK(http_failure({.url = server.url(), .body_limit = 1000}) ==
        Naming{"Error:", "GET", server.url(), "1000 bytes"});
  CHECK(http::Client()
            .send({.url = server.url(), .on_data = [](std::string_view) { return true; }, .body_limit = 1000})
            .status == 200);
}

TEST_CASE("loopback is reached directly whatever the variables say, but a chosen proxy is always used") {
  const ClosedPort closed;
  const ScopedVariable usual("http_proxy", closed.url());
  const ScopedVariable exempt("no_proxy", "localhost");
  HttpServer server(say_hello);
  HttpServer proxy([](Exchange& exchange) {
    exchange.reply(exchange.request().method == "CONNECT" ? 407 : 200, "proxy");
  });
  CHECK(http::Client().send({.url = server.url()}).body == "hello");

  const auto by_name = "://localhost" + server.url().substr(server.url().rfind(':'));
  CHECK(http::Client({.proxy = proxy.url()}).send({.url = "http" + by_name}).body == "proxy");
  const auto refused = http_failure({.url = "https" + by_name}, {.proxy = proxy.url()});
  CHECK(refused == Naming{"Error:", "GET", "https" + by_name});
  CHECK(refused == Naming{"407"});
}

TEST_CASE("a Unix socket takes the call in place of the URL's host and of any proxy") {
  const TempDir folder;
  const auto path = (folder.path() / "s").string();
  const Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  REQUIRE(listen(listener.get(), 1) == 0);
  std::string heard(4096, '\0');
  std::jthread server([&] {
    const Descriptor connection(accept(listener.get(), nullptr, nullptr));
    const std::string_view answer = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsocket";
    if (recv(connection.get(), heard.data(), heard.size(), 0) <= 0) return;
    send(connection.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
  });
  const ClosedPort closed;
  std::string body;
  CHECK_NOTHROW(
      body =
          http::Client({.proxy = closed.url(), .unix_socket = path}).send({.url = closed.url() + "/a"}).body);
  shutdown(listener.get(), SHUT_RDWR);
  server.join();
  CHECK(body == "socket");
  CHECK(heard.starts_with("GET /a HTTP/1.1"));
}

TEST_CASE("escaping leaves only unreserved characters") {
  CHECK(http::escape("aZ9-._~") == "aZ9-._~");
  CHECK(http::escape(std::string("/?&=# %+\n\0\xc3\xa9", 12)) == "%2F%3F%26%3D%23%20%25%2B%0A%00%C3%A9");
}

}  // namespace
}  // namespace repool::test
