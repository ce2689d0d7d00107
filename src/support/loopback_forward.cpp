#include "support/loopback_forward.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <future>
#include <list>

namespace repool {
namespace {

void copy_until_closed(int from, int to) {
  std::array<char, 65536> buffer{};
  while (true) {
    const auto length = recv(from, buffer.data(), buffer.size(), 0);
    if (length < 0 && errno == EINTR) continue;
    if (length <= 0 || send(to, buffer.data(), static_cast<std::size_t>(length), MSG_NOSIGNAL) != length)
      break;
  }
  // Both, so that the copy in the other direction ends too.
  shutdown(from, SHUT_RDWR);
  shutdown(to, SHUT_RDWR);
}

void forward_connection(const Descriptor& near_end, const std::string& unix_socket,
                        const std::stop_token& stop) {
  const Descriptor far_end(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  unix_socket.copy(&address.sun_path[0], sizeof address.sun_path - 1);
  if (connect(far_end.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    shutdown(near_end.get(), SHUT_RDWR);
    return;
  }
  const int on = 1;
  setsockopt(near_end.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const std::stop_callback on_stop(stop, [&] {
    shutdown(near_end.get(), SHUT_RDWR);
    shutdown(far_end.get(), SHUT_RDWR);
  });
  const std::jthread answers(copy_until_closed, far_end.get(), near_end.get());
  copy_until_closed(near_end.get(), far_end.get());
}

}  // namespace

LoopbackForward::LoopbackForward(std::string unix_socket)
    : unix_socket_(std::move(unix_socket)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!listener_ || bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw_system_error("open a port on the loopback");
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void LoopbackForward::serve(const std::stop_token& stop) const {
  constexpr std::size_t most_connections = 256;
  const std::stop_callback on_stop(stop, [&] { shutdown(listener_.get(), SHUT_RDWR); });
  std::list<std::future<void>> connections;
  while (!stop.stop_requested()) {
    Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    connections.remove_if([](const auto& one) { return one.wait_for(0s) == std::future_status::ready; });
    if (!accepted) {
      pause_unless_stopped(10ms, stop);
    } else if (connections.size() < most_connections) {
      connections.push_back(
          std::async(std::launch::async, forward_connection, std::move(accepted), unix_socket_, stop));
    }
  }
}

}  // namespace repool
