#include "tests/integration/git/git_http_server.hpp"

#include <fmt/format.h>

#include "support/base64.hpp"
#include "support/process/process.hpp"

namespace repool::test {
namespace {

std::string run_backend(const std::filesystem::path& root, const Received& request) {
  const Command backend{.arguments = {"git", "http-backend"},
                        .environment = {{"GIT_PROJECT_ROOT", root},
                                        {"GIT_HTTP_EXPORT_ALL", "1"},
                                        {"REMOTE_USER", "tester"},
                                        {"REQUEST_METHOD", request.method},
                                        {"PATH_INFO", request.path()},
                                        {"QUERY_STRING", "service=" + request.query("service")},
                                        {"CONTENT_TYPE", request.header("content-type")}}};
  const auto output = run_process(backend, 120s, request.body).output;
  const auto head = output.find("\r\n\r\n") + 2;
  return http_answer(output.starts_with("Status: ") ? std::stoi(output.substr(8)) : 200,
                     output.substr(0, head), output.substr(head + 2));
}

bool carries_token(const Received& request) {
  const auto header = request.header("authorization");
  return header.starts_with("Basic ") &&
         decode_base64(header.substr(6)).value_or("").ends_with(std::string(":") + GitHttpServer::token);
}

std::optional<ServerTls> tls_trusted_by(const std::filesystem::path& ca_file) {
  if (ca_file.empty()) return std::nullopt;
  const Authority authority;
  write_file(ca_file, authority.pem());
  return ServerTls{authority.issue("forge")};
}

}  // namespace

GitHttpServer::GitHttpServer(std::filesystem::path root, bool tls)
    : root_(std::move(root)),
      ca_file_(tls ? root_ / "ca.pem" : ""),
      server_([this](Exchange& exchange) { handle(exchange); }, tls_trusted_by(ca_file_)) {}

void GitHttpServer::handle(Exchange& exchange) {
  const auto& request = exchange.request();
  std::unique_lock lock(mutex_);
  requests_.push_back(request);
  const auto interceptor = interceptor_;
  lock.unlock();
  const auto serve = [&] {
    const bool allowed = carries_token(request) || (is_public_ && request.target.ends_with("upload-pack"));
    return allowed ? run_backend(root_, request) : http_answer(401, "WWW-Authenticate: Basic\r\n");
  };
  const auto answer = interceptor ? interceptor(request, serve) : serve();
  if (answer == silence) return exchange.hang();
  exchange.send_raw(answer);
}

void GitHttpServer::intercept(Interceptor interceptor) {
  const std::lock_guard lock(mutex_);
  interceptor_ = std::move(interceptor);
}

void GitHttpServer::go_silent() {
  intercept([](const auto&, const auto&) { return silence; });
}

std::vector<Received> GitHttpServer::take_requests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

std::string http_answer(int status, const std::string& headers, const std::string& body) {
  return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     body.size(), headers, body);
}

}  // namespace repool::test
