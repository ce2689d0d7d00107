#include "kube/client/client.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <future>

#include "kube/client/api_status.hpp"
#include "kube/client/server_clock.hpp"
#include "kube/kubeconfig/login.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/partial_parse.hpp"
#include "model/backoff.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/http/socket.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

// Empty for the last page, and for what is no page at all.
std::string token_after(const http::Response& page) {
  static const nlohmann::json outline{{"metadata", {{"continue", true}}}};
  return text_at(parse_outlined(page.body, outline), {"metadata", "continue"});
}

}  // namespace

struct Client::State {
  State(Connection connection, const Limits& chosen)
      : server(connection.server.substr(0, connection.server.find_last_not_of('/') + 1)),
        headers(connection.impersonation),
        limits(chosen),
        login(std::move(connection), chosen.exec_plugin) {}

  std::string activity(const Call& call) const {
    return printable(fmt::format("{} {}{}", call.method, server, call.path.substr(0, call.path.find('?'))));
  }

  http::Request request_for(const Call& call) const {
    http::Request request{.method = call.method,
                          .url = server + call.path,
                          .headers = headers,
                          .body = call.body,
                          .timeout = limits.call,
                          .idle_timeout = limits.silence,
                          .connect_timeout = limits.connect,
                          .stop = call.stop,
                          .reads_certificate = call.reads_certificate};
    request.headers.push_back("Accept: " + (call.accept.empty() ? "application/json, */*" : call.accept));
    if (!call.body.empty()) request.headers.push_back("Content-Type: " + call.content_type);
    return request;
  }

  static http::Request logged_in(const Credentials& credentials, http::Request request) {
    if (!credentials.authorization.empty()) {
      request.headers.push_back("Authorization: " + credentials.authorization);
    }
    return request;
  }

  http::Response send_as(const Credentials& credentials, const http::Request& request) {
    const auto sent = std::chrono::steady_clock::now();
    auto response = credentials.http->send(logged_in(credentials, request));
    // A stream may end long after its headers.
    if (!request.on_data) clock.note(response, sent);
    return response;
  }

  // A 401 had no effect, so even a call that may not be retried is sent again with a newer login.
  http::Response send_once(const http::Request& request) {
    const auto credentials = login.current(request.stop);
    auto response = send_as(credentials, request);
    if (response.status != 401 || !login.renew(credentials)) return response;
    return send_as(login.current(request.stop), request);
  }

  http::Response send_with_retries(const http::Request& request, const std::function<bool()>& may_retry) {
    const auto deadline = std::chrono::steady_clock::now() + limits.retry_for;
    Backoff backoff(limits.first_pause, limits.longest_pause);
    const auto paused = [&](Duration at_least) {
      const auto pause = at_least + backoff.next();
      return may_retry() && std::chrono::steady_clock::now() + pause < deadline &&
             pause_unless_stopped(pause, request.stop);
    };
    while (true) {
      try {
        auto response = send_once(request);
        if (!is_transient(response.status) || !paused(status_of(response).retry_after)) return response;
      } catch (const Unavailable&) {
        if (!paused(0ms)) throw;
      }
    }
  }

  std::string server;
  std::vector<std::string> headers;
  Limits limits;
  Login login;
  ServerClock clock;
};

Client::Client(Connection connection, const Limits& limits, const std::string& agent)
    : state_(std::make_unique<State>(std::move(connection), limits)) {
  state_->headers.push_back("User-Agent: " + agent);
}

Client::~Client() = default;

const Limits& Client::limits() const { return state_->limits; }

Time Client::server_time() const { return state_->clock.now(); }

http::Response Client::send(const Call& call) {
  return state_->send_with_retries(state_->request_for(call), [&] { return call.retry; });
}

http::Response Client::stream(const Call& call, const Stream& stream) {
  bool open = false;
  auto request = state_->request_for(call);
  request.timeout = request.idle_timeout = stream.limit;
  request.on_headers = [&, sent = std::chrono::steady_clock::now()](const http::Response& response) {
    state_->clock.note(response, sent);
    if (!std::exchange(open, true) && stream.on_open) stream.on_open();
  };
  request.on_data = [&](std::string_view piece) {
    stream.on_data(piece);
    return true;
  };
  return state_->send_with_retries(request, [&] { return call.retry && !open; });
}

http::Upgrade Client::upgrade(const Call& call, const std::vector<std::string>& headers, Duration limit) {
  auto request = state_->request_for(call);
  request.headers.insert(request.headers.end(), headers.begin(), headers.end());
  request.timeout = limit;
  auto credentials = state_->login.current(call.stop);
  const auto ask = [&] { return credentials.http->upgrade(State::logged_in(credentials, request)); };
  auto upgrade = ask();
  if (upgrade.response.status == 401 && state_->login.renew(credentials)) {
    credentials = state_->login.current(call.stop);
    upgrade = ask();
  }
  if (http::succeeded(upgrade.response)) {
    throw Error(fmt::format("cannot {}: the connection was not upgraded; does a proxy bar WebSockets?",
                            state_->activity(call)));
  }
  if (!upgrade.socket) fail(call, upgrade.response);
  return upgrade;
}

void Client::fail(const Call& call, const http::Response& response) const {
  auto status = status_of(response);
  if ((status.code == 401 || status.code == 403) && !is_https(state_->server)) {
    status.message += "; credentials are not sent over plain http, so give the server's https address";
  } else if (status.code == 401) {
    status.message += "; the server did not accept the credentials, which may have expired";
  }
  throw_status(state_->activity(call), status);
}

nlohmann::json Client::body_of(const Call& call, const http::Response& response) const {
  if (!http::succeeded(response)) fail(call, response);
  auto body = parse_or_null(response.body);
  if (body.is_null() && !response.body.empty()) {
    throw Error(fmt::format("cannot {}: the answer is not JSON; is this a Kubernetes API server?",
                            state_->activity(call)));
  }
  return body;
}

nlohmann::json Client::expect(const Call& call) { return body_of(call, send(call)); }

std::string Client::list(const std::string& path, const std::function<void(const nlohmann::json&)>& on_item,
                         const ListOptions& options) {
  const auto first_page = with_query(path, "limit", std::to_string(limits().page_size));
  const nlohmann::json outline{
      {"metadata", true}, {"items", options.outline == nullptr ? nlohmann::json(true) : *options.outline}};
  int restarts_left = options.on_restart ? 2 : 0;
  const auto call_for = [&](const std::string& token) {
    return Call{.path = token.empty() ? first_page : with_query(first_page, "continue", token),
                .stop = options.stop,
                .accept = options.accept};
  };
  std::string token;
  std::future<http::Response> ahead;
  while (true) {
    const Call call = call_for(token);
    const auto failure = [&](std::string_view why) {
      return fmt::format("cannot {}: {}", state_->activity(call), why);
    };
    const auto response = ahead.valid() ? ahead.get() : send(call);
    if (response.status == 410 && !token.empty()) {
      // The answer offers a token to go on with, but the pages would then be of different moments.
      if (restarts_left-- == 0) throw Unavailable(failure("the list expired before its last page"));
      options.on_restart();
      token.clear();
      continue;
    }
    if (!http::succeeded(response) && token.empty() && options.excuses && options.excuses(response))
      return "";
    if (!http::succeeded(response)) fail(call, response);
    auto next = token_after(response);
    if (!next.empty() && next == token) throw Error(failure("the server gave the same page twice"));
    // The server makes the next page while this one is read.
    if (!next.empty())
      ahead = std::async(std::launch::async, [this, then = call_for(next)] { return send(then); });
    auto page = parse_outlined(response.body, outline);
    if (page.is_null()) page = body_of(call, response);  // It says what is wrong.
    auto version = text_at(page, {"metadata", "resourceVersion"});
    // Some other answer must not read as "there are none".
    if (!page.contains("items") || version.empty())
      throw Error(failure("the answer is not a Kubernetes list"));
    for (const auto& item : array_at(page, {"items"})) on_item(item);
    if (next.empty()) return version;
    token = std::move(next);
  }
}

std::string with_query(const std::string& path, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", path, path.find('?') == std::string::npos ? '?' : '&', name,
                     http::escape(value));
}

std::string path_segment(const std::string& name) {
  // The server routes on the decoded path, so escaping is not enough for these.
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos) {
    throw Error(fmt::format("\"{}\" is not the name of a Kubernetes object", printable(name)));
  }
  return http::escape(name);
}

}  // namespace repool::kube
