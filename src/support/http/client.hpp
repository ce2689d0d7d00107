// HTTP over libcurl: verified TLS, a deadline on every call, and connections that are kept alive.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace repool::http {

class Duplex;
struct Upgrade;

struct Options {
  std::string ca_pem;  // Empty: the system's authorities, or those of SSL_CERT_FILE and SSL_CERT_DIR.
  std::string client_certificate_pem;
  std::string client_key_pem;
  std::string server_name;  // The name to verify, if it is not the URL's host.
  std::string proxy;        // Empty: as the usual variables say, but never for loopback.
  std::string unix_socket;  // If set, connections go there, whatever the URL's host and the proxy.
  bool operator==(const Options&) const = default;
};

struct Response {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case; repeated ones joined by ", ".
  std::string body;
  std::optional<Time> certificate_expires;  // With `reads_certificate`: the first of the server's chain.
};

struct Request {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  std::string body;
  Duration timeout = 30s;          // For the whole call.
  Duration idle_timeout = 30s;     // For a stretch in which nothing moves, connecting included.
  Duration connect_timeout = 30s;  // For connecting alone.
  std::stop_token stop;            // Ends the call at once, with Unavailable.
  // If set, it gets the body of a 2xx answer piece by piece; returning false ends the call without error.
  std::function<bool(std::string_view)> on_data;
  // If set, it gets the status and headers of a 2xx answer before any of its body.
  std::function<void(const Response&)> on_headers;
  // A body that is kept, rather than handed to `on_data`, is an Error once it is larger.
  std::size_t body_limit = std::size_t{128} * 1024 * 1024;
  // If set, the request goes over this stream, as plain HTTP, and no connection is made to the URL's host.
  Duplex* through = nullptr;
  bool reads_certificate = false;  // It costs a new connection, since only a handshake shows the chain.
};

// May be used from several threads. It follows no redirect and retries nothing, except that libcurl sends a
// request once more if a kept connection turns out to be closed before any of the answer came.
class Client {
 public:
  explicit Client(Options options = {});
  ~Client();

  // Any status is an answer. Throws Unavailable for what may pass, and Error for the rest, such as a bad
  // certificate. What a callback throws ends the call and is passed on.
  Response send(const Request& request);
  // As `send`, for a request with no body that asks for another protocol. It gets a connection of its own,
  // to which its `timeout` and `stop` go on applying. See socket.hpp.
  Upgrade upgrade(const Request& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Percent-encodes one path segment or query value.
std::string escape(std::string_view text);

// Its Date header, if it has a valid one.
std::optional<Time> date_of(const Response& response);
inline bool succeeded(const Response& response) { return response.status / 100 == 2; }

}  // namespace repool::http
