// A loopback web server with a login, in front of the real `git http-backend`.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "tests/support/servers/http_server.hpp"

namespace repool::test {

class GitHttpServer {
 public:
  static constexpr const char* token = "s3cret/t0ken@+";

  // Gives the bytes to send; `serve` gives the usual ones. An empty answer hangs up, and `silence` never
  // comes.
  using Interceptor = std::function<std::string(const Received&, const std::function<std::string()>& serve)>;
  static constexpr const char* silence = "silence";

  // Serves the repositories in `root`.
  GitHttpServer(std::filesystem::path root, bool tls);

  std::string url() const { return server_.url(); }
  // The authority that signed its certificate; empty without TLS.
  const std::filesystem::path& ca_file() const { return ca_file_; }

  void intercept(Interceptor interceptor);
  void go_silent();
  // Whoever reads may then do so without a login.
  void make_public() { is_public_ = true; }
  // Those that came since the last call.
  std::vector<Received> take_requests();

 private:
  void handle(Exchange& exchange);

  std::filesystem::path root_;
  std::filesystem::path ca_file_;
  std::atomic<bool> is_public_ = false;
  std::mutex mutex_;
  Interceptor interceptor_;
  std::vector<Received> requests_;
  HttpServer server_;
};

inline bool is_push(const Received& request) { return request.path().ends_with("/git-receive-pack"); }

// `headers` are whole lines.
std::string http_answer(int status, const std::string& headers = "", const std::string& body = "");

}  // namespace repool::test
