// An API server that says only what a test tells it to, over TLS.
#pragma once

#include <nlohmann/json.hpp>

#include <concepts>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "kube/client/limits.hpp"
#include "kube/kubeconfig/kubeconfig.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/http_server.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {

using nlohmann::json;

const Authority& api_authority();

// Answers that are given in turn, and the last one from then on.
struct Script {
  template <std::convertible_to<Handler>... Answers>
  Script(const Answers&... given) {
    (answers.emplace_back(given), ...);
  }

  std::deque<Handler> answers;
};

// A route is "METHOD PATH", without the query; a watch's method is WATCH. One with no script is answered with
// a plain 404, or for a watch with the events that `push` gives it.
class ScriptedApi {
 public:
  // With `client_certificates`, it lets in only those that `api_authority` issued.
  explicit ScriptedApi(bool client_certificates = false);

  void on(const std::string& route, const Script& script);
  // Sends this to the watch of `path`, now or when there is one.
  void push(const std::string& path, const std::string& bytes);
  Handler pushed_events();

  std::vector<Received> calls(const std::string& route) const;
  const HttpServer& server() const { return server_; }
  kube::Connection connection() const;

 private:
  void dispatch(Exchange& exchange);

  std::mutex mutex_;
  std::map<std::string, std::deque<Handler>> scripts_;
  std::map<std::string, std::string> unsent_;
  HttpServer server_;
};

// Pauses of a millisecond or two. No deadline is shortened, so a slow machine fails nothing.
kube::Limits brisk();
kube::Limits without_retries();

Handler answer(int code, const json& body, const std::vector<std::string>& headers = {});
Handler answer_text(int code, const std::string& body, const std::vector<std::string>& headers = {});
Handler answer_status(int code, const std::string& reason, const std::string& message,
                      const json& details = {});
Handler answer_not_found(const std::string& kind, const std::string& name);
Handler answer_list(const std::string& version, const std::vector<json>& items, const std::string& next = "");
// Sends the bytes as a stream, and ends it or drops the connection.
Handler answer_stream(const std::string& bytes, bool end_cleanly);
inline void hang_up(Exchange& /*exchange*/) {}
inline void hang(Exchange& exchange) { exchange.hang(); }

json status_object(int code, const std::string& reason, const std::string& message, const json& details = {});
// Its UID is "uid-NAME". `more` is merged in, and is JSON text.
json api_object(const std::string& name, const std::string& version, const std::string& more = "{}");
std::string event_line(const std::string& type, const json& object);

}  // namespace repool::test
