// An HTTP or HTTPS server on a free loopback port, whose every byte a test can script: it can answer, stream,
// go silent or hang up. Each connection has a thread of its own, so handlers must guard what they share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "support/system.hpp"
#include "tests/support/servers/authority.hpp"
#include "tests/support/servers/wire.hpp"

namespace repool::test {

struct Received {
  std::string method;
  std::string target;                          // The path with its query, as sent.
  std::map<std::string, std::string> headers;  // Names in lower case; repeated ones joined by ", ".
  std::string body;
  std::string client_name;  // The client certificate's common name.

  std::string path() const { return target.substr(0, target.find('?')); }
  // Both are empty if there is none. A query's value is still escaped.
  std::string header(const std::string& name) const;
  std::string query(const std::string& name) const;
};

// One request, and the means to answer it. Unless the handler completes the answer, with `reply` or
// `end_stream`, the connection is dropped when it returns.
class Exchange {
 public:
  Exchange(Wire& wire, Received request) : wire_(wire), request_(std::move(request)) {}

  const Received& request() const { return request_; }
  void reply(int status, std::string_view body = {}, const std::vector<std::string>& headers = {});
  void begin_stream();
  void send_chunk(std::string_view data);
  void end_stream();
  void send_raw(std::string_view bytes) { wire_.write(bytes); }
  std::optional<std::string> read_raw(std::size_t size) { return wire_.read_exactly(size); }
  // Whether the client, or the server's end, closes the connection within `limit`.
  bool closes_within(Duration limit) { return wire_.closes_within(limit); }
  // Says nothing until then.
  void hang();

  bool completed() const { return completed_; }

 private:
  Wire& wire_;
  Received request_;
  bool completed_ = false;
};

using Handler = std::function<void(Exchange&)>;

class HttpServer {
 public:
  explicit HttpServer(Handler handler, const std::optional<ServerTls>& tls = std::nullopt);
  ~HttpServer();

  // As "https://127.0.0.1:PORT".
  std::string url() const;
  // All that it has accepted or received so far.
  std::size_t connections() const;
  std::vector<Received> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A loopback port that refuses connections, and that no other program can take while this lives.
class ClosedPort {
 public:
  ClosedPort();
  std::string url() const;

 private:
  Descriptor socket_;
};

}  // namespace repool::test
