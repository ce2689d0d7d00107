#include "tests/support/servers/http_server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>

#include "model/text.hpp"

namespace repool::test {
namespace {

Descriptor bind_free_loopback_port() {
  Descriptor bound(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (!bound || bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_system_error("bind a loopback port");
  }
  return bound;
}

std::string url_of(const Descriptor& bound, std::string_view scheme) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(bound.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return fmt::format("{}://127.0.0.1:{}", scheme, ntohs(address.sin_port));
}

// For this thread and those that it starts, so that the code under test still meets the signal.
void block_sigpipe_here() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

std::optional<Received> read_request(Wire& wire) {
  const auto words = split(wire.read_line().value_or(""), ' ');
  if (words.size() != 3) return std::nullopt;
  Received request{.method = words[0], .target = words[1], .client_name = wire.client_name()};
  for (auto line = wire.read_line(); line && !line->empty(); line = wire.read_line()) {
    auto name = line->substr(0, line->find(':'));
    for (auto& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    auto& value = request.headers[name];
    if (!value.empty()) value += ", ";
    value += trim(std::string_view(*line).substr(std::min(name.size() + 1, line->size())));
  }
  auto body =
      wire.read_exactly(static_cast<std::size_t>(parse_count(request.header("content-length")).value_or(0)));
  if (!body) return std::nullopt;
  request.body = std::move(*body);
  return request;
}

}  // namespace

std::string Received::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Received::query(const std::string& name) const {
  for (const auto& pair : split(target.substr(std::min(path().size() + 1, target.size())), '&')) {
    if (pair.starts_with(name + "=")) return pair.substr(name.size() + 1);
  }
  return "";
}

void Exchange::reply(int status, std::string_view body, const std::vector<std::string>& headers) {
  auto answer = fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n", status, body.size());
  for (const auto& header : headers) answer += header + "\r\n";
  answer += "\r\n";
  if (request_.method != "HEAD") answer += body;
  wire_.write(answer);
  completed_ = true;
}

void Exchange::begin_stream() { wire_.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); }

void Exchange::send_chunk(std::string_view data) {
  wire_.write(fmt::format("{:x}\r\n{}\r\n", data.size(), data));
}

void Exchange::end_stream() {
  send_chunk("");
  completed_ = true;
}

void Exchange::hang() {
  while (!closes_within(1min)) continue;
}

struct HttpServer::State {
  struct Peer {
    Descriptor socket;
    std::jthread thread;
  };

  void accept_all() {
    block_sigpipe_here();
    while (true) {
      Descriptor accepted(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!accepted && (errno == EINTR || errno == ECONNABORTED)) continue;
      if (!accepted) return;
      const int number = accepted.get();
      const int on = 1;
      setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      const std::lock_guard lock(mutex);
      peers.push_back({std::move(accepted), std::jthread([this, number] { serve(number); })});
    }
  }

  void serve(int socket) {
    Wire wire(socket, tls.get());
    while (auto request = read_request(wire)) {
      record(*request);
      Exchange exchange(wire, std::move(*request));
      handler(exchange);
      if (!exchange.completed()) break;
    }
    shutdown(socket, SHUT_WR);
  }

  void record(const Received& request) {
    const std::lock_guard lock(mutex);
    requests.push_back(request);
  }

  Handler handler;
  std::shared_ptr<SSL_CTX> tls;
  Descriptor listener = bind_free_loopback_port();
  std::mutex mutex;
  std::vector<Received> requests;
  std::list<Peer> peers;
  std::jthread acceptor;
};

HttpServer::HttpServer(Handler handler, const std::optional<ServerTls>& tls)
    : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
  if (tls) state_->tls = tls_context(*tls);
  if (listen(state_->listener.get(), SOMAXCONN) != 0) throw_system_error("listen on loopback");
  state_->acceptor = std::jthread([state = state_.get()] { state->accept_all(); });
}

HttpServer::~HttpServer() {
  shutdown(state_->listener.get(), SHUT_RDWR);
  state_->acceptor.join();
  for (const auto& peer : state_->peers) shutdown(peer.socket.get(), SHUT_RDWR);
  for (auto& peer : state_->peers) peer.thread.join();
}

std::string HttpServer::url() const { return url_of(state_->listener, state_->tls ? "https" : "http"); }

std::size_t HttpServer::connections() const {
  const std::lock_guard lock(state_->mutex);
  return state_->peers.size();
}

std::vector<Received> HttpServer::requests() const {
  const std::lock_guard lock(state_->mutex);
  return state_->requests;
}

ClosedPort::ClosedPort() : socket_(bind_free_loopback_port()) {}

std::string ClosedPort::url() const { return url_of(socket_, "http"); }

}  // namespace repool::test
