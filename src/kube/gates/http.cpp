// An HTTP request to a port of a pod, by pods/portforward, or to a URL.
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <strings.h>

#include <algorithm>
#include <array>

#include "kube/client/websocket.hpp"
#include "kube/gates/call.hpp"
#include "kube/gates/field.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/http/socket.hpp"
#include "support/log.hpp"

namespace repool::kube {
namespace {

// One connection to a port on the pod's loopback.
class ForwardedPort final : public http::Duplex {
 public:
  ForwardedPort(int port, const CallContext& context)
      : socket_(open_pod_stream(fmt::format("portforward?ports={}", port), context)) {}

  std::optional<std::string> read() override {
    while (auto message = socket_.take()) {
      if (message->channel != data_channel && message->channel != error_channel) continue;
      auto& to_skip = port_bytes_left_.at(static_cast<std::size_t>(message->channel));
      const auto skipped = std::min(to_skip, message->data.size());
      to_skip -= skipped;
      auto data = message->data.substr(skipped);
      if (data.empty()) continue;
      if (message->channel == error_channel) throw Unavailable(data);
      return data;
    }
    if (socket_.ended()) return std::nullopt;
    return "";
  }

  void write(std::string_view bytes) override { socket_.send(data_channel, bytes); }
  int descriptor() const override { return socket_.descriptor(); }

 private:
  static constexpr int data_channel = 0;
  static constexpr int error_channel = 1;

  WebSocket socket_;
  std::array<std::size_t, 2> port_bytes_left_{2, 2};  // Each channel begins with the port's number.
};

std::string authorization_from(const std::string& name, const CallContext& context) {
  const auto& ns = context.pod.ns;
  const auto secret = context.client.expect(
      {.path = fmt::format("/api/v1/namespaces/{}/secrets/{}", path_segment(ns), path_segment(name)),
       .stop = context.stop});
  const auto entry = [&](const char* key) {
    return decode_base64(text_at(secret, {"data", key})).value_or("");
  };
  const auto username = entry("username");
  const auto password = entry("password");
  if (!username.empty() && !password.empty()) {
    const auto login = encode_base64(username + ":" + password);
    log::add_secret(trim(password));
    log::add_secret(login);
    return "Basic " + login;
  }
  const std::string token(trim(entry("token")));
  if (token.empty()) {
    throw Error(fmt::format("Secret {}/{} has neither a username and a password, nor a token", ns, name));
  }
  log::add_secret(token);
  return "Bearer " + token;
}

bool sets_header(const HttpCall& call, const char* name) {
  return std::ranges::any_of(call.headers,
                             [&](const auto& header) { return strcasecmp(header.first.c_str(), name) == 0; });
}

std::string url_to_ask(const HttpCall& call, const Placeholders& values) {
  constexpr int highest_port = 65535;
  if (!call.url.empty()) return fill_url_placeholders(call.url, values);
  if (call.port < 1 || call.port > highest_port) throw Error(fmt::format("{} is not a port", call.port));
  if (!call.path.starts_with('/')) throw Error("the path must begin with a slash");
  return fmt::format("http://localhost:{}{}", call.port, fill_placeholders(call.path, values));
}

http::Request gate_request(const HttpCall& call, const CallContext& context) {
  http::Request request{.method = call.method,
                        .url = url_to_ask(call, context.values),
                        .body = fill_placeholders(call.body, context.values),
                        .timeout = context.timeout,
                        .idle_timeout = context.timeout,
                        .connect_timeout = context.client.limits().connect,
                        .stop = context.stop,
                        .body_limit = std::size_t{4} * 1024 * 1024};
  for (const auto& [name, value] : call.headers) {
    request.headers.push_back(name + ": " + fill_placeholders(value, context.values));
  }
  if (!sets_header(call, "Content-Type") && parse_or_null(request.body).is_structured()) {
    request.headers.emplace_back("Content-Type: application/json");
  }
  if (!call.secret.empty()) {
    if (sets_header(call, "Authorization")) throw Error("give a secret or an Authorization header, not both");
    request.headers.push_back("Authorization: " + authorization_from(call.secret, context));
  }
  return request;
}

GateAnswer judge_response(const HttpCall& call, const std::optional<FieldTester>& field,
                          const std::string& other_yes, const http::Response& response) {
  const auto status = fmt::format("HTTP {}", response.status);
  if (!other_yes.empty() && response.body.find(other_yes) != std::string::npos) {
    return yes_or_no(true, fmt::format("{}, with \"{}\"", status, other_yes));
  }
  if (call.statuses.empty() ? !http::succeeded(response)
                            : std::ranges::count(call.statuses, response.status) == 0) {
    require_admitted(response);
    return yes_or_no(false, status);
  }
  if (!field) return yes_or_no(true, status);
  const auto document = parse_or_null(response.body);
  if (document.is_null()) throw Error(status + ", but the answer is not JSON");
  const auto verdict = field->test(document);
  return yes_or_no(verdict.holds, status + ", " + verdict.text);
}

}  // namespace

void require_admitted(const http::Response& response) {
  if (response.status / 100 == 3)
    throw Error(fmt::format("HTTP {}, and redirects are not followed", response.status));
  if (response.status == 401 || response.status == 403)
    throw Error(fmt::format("HTTP {}: the login is missing or refused", response.status));
}

http::Response send_http(const HttpCall& call, const CallContext& context) {
  auto request = gate_request(call, context);
  std::optional<ForwardedPort> port;
  if (call.url.empty()) {
    read_asked_pod(context);
    request.through = &port.emplace(call.port, context);
  }
  // A client of its own has none of the cluster's credentials, and no kept connection to repeat a request on.
  return http::Client().send(request);
}

GateAnswer ask(const HttpCall& call, const CallContext& context) {
  std::optional<FieldTester> field;
  if (call.field) field.emplace(*call.field, context.values);
  const auto other_yes = fill_placeholders(call.or_body_contains, context.values);
  auto answer = judge_response(call, field, other_yes, send_http(call, context));
  if (call.url.empty() && answer.verdict == GateAnswer::Verdict::Yes) read_asked_pod(context);
  return answer;
}

}  // namespace repool::kube
