#include <future>

#include "support/base64.hpp"
#include "support/http/client.hpp"
#include "support/log.hpp"
#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

void always_answer(GitHttpServer& server, const std::string& answer) {
  server.intercept([answer](const auto&, const auto&) { return answer; });
}

void redirect_to(GitHttpServer& server, const std::string& base) {
  server.intercept([base](const Received& request, const auto& serve) {
    if (!request.target.starts_with("/old.git/")) return serve();
    return http_answer(301, "Location: " + base + "/origin.git" + request.target.substr(8) + "\r\n");
  });
}

git::RemoteOptions old_place_of(const Origin& origin) {
  auto options = origin.options();
  options.url = origin.http->url() + "/old.git";
  return options;
}

}  // namespace

TEST_CASE("a missing or wrong token is an error that says which") {
  const Origin origin(Way::Http);
  auto options = origin.options();
  options.token = "";
  CHECK(fetch_error(options) == Naming{"REPOOL_GIT_TOKEN", "HTTP 401"});
  options.token = "wrong-token";
  CHECK(fetch_error(options) == Naming{"refused", "--git-user", "HTTP 401"});
  CHECK(fails_for_good([&] { status_store_at(options)->acquire("prod"); }));
  options.token = "first\nsecond";
  CHECK(fetch_error(options) == Naming{"token", "one line"});
}

TEST_CASE("a token works as an editor saves it, and with the user name that is given") {
  Origin origin(Way::Http);
  const auto id = origin.commit({});
  auto options = origin.options();
  options.token = "\xef\xbb\xbf" + options.token + "\r\n";
  options.username = "deploy";
  CHECK(git::Repository(options).fetch("").id == id);
  CHECK(origin.http->take_requests().at(0).header("authorization") ==
        "Basic " + encode_base64(std::string("deploy:") + GitHttpServer::token));
}

TEST_CASE("S30: a token in the URL reaches no error, log, commit or cached file") {
  Origin origin(Way::Http);
  origin.commit({});
  auto options = origin.options();
  const auto plain_url = options.url;
  options.url.insert(7, "ada:" + http::escape(std::exchange(options.token, "")) + "@");
  git::Repository repository(options);
  CHECK(repository.display_url() == plain_url);
  repository.fetch("");
  must_acquire(*git::open_status_store(repository, {}), "prod")
      ->write(status_store_record("prod"), GitHttpServer::token);
  CHECK(origin.status_log() == Lines{"[redacted]"});
  for (const auto& file : files_below(options.cache_dir)) {
    CHECK_FALSE(file.string() + read_file(file) == Containing{"s3cret"});
  }
  origin.http->intercept([](const Received& request, const auto&) {
    return http_answer(403, "Content-Type: text/plain\r\n",
                       request.header("authorization") + "\x1b " + GitHttpServer::token);
  });
  const auto error = fetch_error(options);
  CHECK(error == Naming{"token", "read", "HTTP 403", "Basic [redacted]"});
  CHECK_FALSE(error == Containing{"s3cret"});
  CHECK_FALSE(error == Containing{"\x1b"});
}

TEST_CASE("S30: a token in the place of the user name is a secret too") {
  const git::Repository repository({.url = "http://lone-token@127.0.0.1/fleet"});
  CHECK(repository.display_url() == "http://127.0.0.1/fleet");
  CHECK(log::redact("lone-token") == "[redacted]");
}

TEST_CASE("S29: a certificate is trusted only through an authority, and for its own name") {
  Origin origin(Way::Https);
  const auto id = origin.commit({});
  auto options = origin.options();
  options.ca_file.clear();
  CHECK(fetch_error(options) == Naming{"--git-ca-file"});
  options = origin.options();
  options.url.replace(8, 9, "localhost");
  CHECK(fetch_error(options) == Naming{"certificate"});
  CHECK(origin.http->take_requests().empty());
  options.ca_file = origin.folder.write("notes.txt", "no certificate here");
  CHECK(fetch_error(options) == Naming{options.ca_file.string(), "--git-ca-file", "PEM"});

  CHECK(git::Repository(origin.options()).fetch("").id == id);
  must_acquire(*origin.status_store(), "prod")->write(status_store_record("prod"), "over TLS");
  CHECK(origin.status_log() == Lines{"over TLS"});
}

TEST_CASE("a repository that has moved on its server is fetched and pushed to at its new place") {
  Origin origin(Way::Http);
  const auto id = origin.commit({});
  redirect_to(*origin.http, "");
  CHECK(git::Repository(old_place_of(origin)).fetch("").id == id);
  CHECK(holder_of(*status_store_at(old_place_of(origin)), "prod") == "nobody");
}

TEST_CASE("S30: a redirect takes the token to no other origin") {
  Origin origin(Way::Http);
  Origin elsewhere(Way::Http);
  const auto id = elsewhere.commit({});
  redirect_to(*origin.http, elsewhere.http->url());
  CHECK(fetch_error(old_place_of(origin)) == Naming{elsewhere.http->url(), "no token"});
  elsewhere.http->make_public();
  CHECK(git::Repository(old_place_of(origin)).fetch("").id == id);
  for (const auto& request : elsewhere.http->take_requests())
    CHECK_FALSE(request.headers.contains("authorization"));
}

TEST_CASE("S29: a redirect does not drop TLS, loop or lead to a login page") {
  Origin origin(Way::Https);
  Origin plain(Way::Http);
  redirect_to(*origin.http, plain.http->url());
  CHECK(fetch_error(old_place_of(origin)) == Naming{plain.http->url(), "not encrypted"});
  CHECK(plain.http->take_requests().empty());
  always_answer(*origin.http,
                http_answer(302, "Location: /origin.git/info/refs?service=git-upload-pack\r\n"));
  CHECK(fetch_error(origin.options()) == Naming{"redirects", "too often"});
  always_answer(*origin.http, http_answer(302, "Location: /users/sign_in\r\n"));
  CHECK(fetch_error(origin.options()) == Naming{"login page"});
}

TEST_CASE("S1: a web page, an overloaded server or a pack that is cut short gives no commit") {
  Origin origin(Way::Http);
  const auto id = origin.commit({{"a.yaml", random_hex(5000)}});
  git::Repository repository(origin.options());
  always_answer(*origin.http, http_answer(200, "Content-Type: text/html\r\n", "<html>"));
  CHECK(error_of([&] { repository.fetch(""); }) == Naming{"smart HTTP"});
  always_answer(*origin.http, http_answer(503));
  CHECK_THROWS_AS(repository.fetch(""), Unavailable);
  origin.http->intercept([](const Received& request, const auto& serve) {
    if (request.method == "GET") return serve();
    const auto whole = serve();
    return http_answer(200, "Content-Type: application/x-git-upload-pack-result\r\n",
                       whole.substr(whole.find("\r\n\r\n") + 4, 3000));
  });
  CHECK_THROWS_AS(repository.fetch(""), Unavailable);
  origin.http->intercept({});
  CHECK(repository.fetch("").id == id);
}

TEST_CASE("S29: an HTTP server that goes silent is given up on") {
  Origin origin(Way::Http);
  origin.commit({});
  auto options = origin.options();
  options.timeout = 300ms;
  SUBCASE("from the start") { origin.http->go_silent(); }
  SUBCASE("after its refs") {
    origin.http->intercept([](const Received& request, const auto& serve) {
      return request.method == "GET" ? serve() : GitHttpServer::silence;
    });
  }
  CHECK(fetch_error(options) == Naming{"timed out"});
  CHECK_THROWS_AS(status_store_at(options)->acquire("prod"), Unavailable);
}

TEST_CASE("a stop cuts short a fetch that is waiting for the server") {
  Origin origin(Way::Http);
  origin.http->go_silent();
  std::stop_source stop;
  auto options = origin.options();
  options.stop = stop.get_token();
  auto error = std::async(std::launch::async, [&] { return fetch_error(options); });
  CHECK(eventually([&] { return !origin.http->take_requests().empty(); }));
  stop.request_stop();
  CHECK(error.get() == Naming{"stopped"});
}

}  // namespace repool::test
