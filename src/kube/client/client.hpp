// Calls to a Kubernetes API server, as JSON. May be used from several threads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "kube/client/limits.hpp"
#include "kube/kubeconfig/kubeconfig.hpp"

namespace repool::kube {

struct Call {
  std::string method = "GET";
  std::string path;  // With its query.
  std::string body;
  std::string content_type = "application/json";
  bool retry = true;  // After a lost connection, a 429 or a 5xx; with jitter, and within a deadline.
  std::stop_token stop;
  std::string accept;              // Empty: JSON.
  bool reads_certificate = false;  // As in http::Request.
};

struct ListOptions {
  // If set, a list whose pages expire begins again, after this call to forget the items so far.
  std::function<void()> on_restart;
  std::stop_token stop;
  std::string accept;
  // If it holds for a failed first page, the list ends there, with no items and no resource version.
  std::function<bool(const http::Response&)> excuses;
  // If set, an item may lack the fields that this does not name. See partial_parse.hpp.
  const nlohmann::json* outline = nullptr;
};

// Takes the body of a 2xx answer as it comes.
struct Stream {
  Duration limit{};  // For the whole answer, silent or not.
  std::function<void()> on_open;
  std::function<void(std::string_view)> on_data;
};

// Lost connections, deadlines, 429 and 5xx are thrown as Unavailable, and other failures as Error.
class Client {
 public:
  explicit Client(Connection connection, const Limits& limits = {}, const std::string& agent = "repool");
  ~Client();

  // Any status is an answer; it throws only if there is none.
  http::Response send(const Call& call);
  // The body of a 2xx answer. Any other throws, with the server's message.
  nlohmann::json expect(const Call& call);
  // Hands over every item of every page, and returns the list's resource version. If it throws, the
  // items so far are not the whole list.
  std::string list(const std::string& path, const std::function<void(const nlohmann::json&)>& on_item,
                   const ListOptions& options = {});
  // As `send`, but never retried once the stream is open.
  http::Response stream(const Call& call, const Stream& stream);
  // Asks for another protocol with `headers`, and is never retried. Any answer but 101 throws. `limit` is for
  // the whole life of the connection.
  http::Upgrade upgrade(const Call& call, const std::vector<std::string>& headers, Duration limit);

  // Throws what a failed answer means, with the server's message.
  [[noreturn]] void fail(const Call& call, const http::Response& response) const;
  // As `expect`, for an answer that is already there.
  nlohmann::json body_of(const Call& call, const http::Response& response) const;

  const Limits& limits() const;
  // By the answers so far; see ServerClock.
  Time server_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `path` with one more query parameter, whose value is escaped.
std::string with_query(const std::string& path, std::string_view name, std::string_view value);
// An object's name as one segment of a path. Throws for a name that would address something else.
std::string path_segment(const std::string& name);

}  // namespace repool::kube
