#include "support/http/relay.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "model/error.hpp"

namespace repool::http {

Relay::Relay(Duplex& far_end)
    : far_end_(far_end), listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(&address.sun_path[1], name_.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_.size());
  if (!listener_ || bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    throw_system_error("open a local socket");
  }
}

bool Relay::step() {
  if (!near_end_) return accept_libcurl();
  return pass_request() || (asked_ && pass_answer());
}

std::vector<curl_waitfd> Relay::awaited() const {
  if (!near_end_) return {{.fd = listener_.get(), .events = CURL_WAIT_POLLIN}};
  std::vector<curl_waitfd> awaited{{.fd = near_end_.get(), .events = CURL_WAIT_POLLIN}};
  if (asked_ && !ended_ && undelivered_.empty()) {
    awaited.push_back({.fd = far_end_.descriptor(), .events = CURL_WAIT_POLLIN});
  }
  return awaited;
}

void Relay::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

bool Relay::accept_libcurl() {
  Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
    throw_system_error("accept a local connection");
  }
  // Any process can connect to an abstract socket.
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!accepted || getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != getpid()) {
    return false;
  }
  near_end_ = std::move(accepted);
  return true;
}

bool Relay::pass_request() {
  std::array<char, 16384> buffer{};
  const auto length = recv(near_end_.get(), buffer.data(), buffer.size(), 0);
  if (length <= 0) return false;
  asked_ = true;
  far_end_.write({buffer.data(), static_cast<std::size_t>(length)});
  return true;
}

bool Relay::pass_answer() {
  if (ended_) return false;
  if (undelivered_.empty()) {
    std::optional<std::string> piece;
    try {
      piece = far_end_.read();
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    if (!piece) {
      ended_ = true;
      shutdown(near_end_.get(), SHUT_WR);
      return true;
    }
    undelivered_ = std::move(*piece);
  }
  const auto length = send(near_end_.get(), undelivered_.data(), undelivered_.size(), MSG_NOSIGNAL);
  if (length <= 0) return false;
  undelivered_.erase(0, static_cast<std::size_t>(length));
  return true;
}

}  // namespace repool::http
