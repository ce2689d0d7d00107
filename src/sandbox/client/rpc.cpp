#include "sandbox/client/rpc.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "model/error.hpp"
#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {
namespace {

// A socket's address holds 108 bytes, so it names the file by way of a descriptor of its folder.
Descriptor open_socket(const std::filesystem::path& file, int (*operation)(int, const sockaddr*, socklen_t)) {
  const Descriptor folder(open(file.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return Descriptor();
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(),
                   file.filename().string());
  Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!opened) return opened;
  const timeval timeouts{.tv_sec = 30};
  setsockopt(opened.get(), SOL_SOCKET, SO_SNDTIMEO, &timeouts, sizeof timeouts);
  while (operation(opened.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return Descriptor();
  }
  return opened;
}

[[noreturn]] void throw_connection_lost() {
  throw Unavailable("the connection to the sandbox's supervisor was lost");
}

}  // namespace

Descriptor listen_at(const std::filesystem::path& socket_file) {
  unlink(socket_file.c_str());
  auto listener = open_socket(socket_file, bind);
  if (!listener || listen(listener.get(), SOMAXCONN) != 0) {
    throw_system_error("listen at " + socket_file.string());
  }
  return listener;
}

Descriptor connect_to(const std::filesystem::path& socket_file) {
  auto connection = open_socket(socket_file, connect);
  if (!connection && errno != ENOENT && errno != ECONNREFUSED) {
    throw_system_error("connect to " + socket_file.string());
  }
  return connection;
}

// A message is one line, so that one whose sender was killed halfway is never taken for whole.
void send_message(const Descriptor& connection, std::string_view message) {
  const auto line = std::string(message) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const auto length = send(connection.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (length < 0 && errno != EINTR) throw_connection_lost();
    if (length > 0) rest.remove_prefix(static_cast<std::size_t>(length));
  }
}

std::string receive_message(const Descriptor& connection, const Timeouts& timeouts) {
  const Descriptor stopped(eventfd(0, EFD_CLOEXEC));
  if (!stopped) throw_system_error("wait for the sandbox's supervisor");
  const std::stop_callback wake(timeouts.stop, [&] { eventfd_write(stopped.get(), 1); });
  std::array watched{pollfd{connection.get(), POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};

  std::string message;
  for (auto deadline = Steady::now() + timeouts.limit; !message.ends_with('\n');) {
    const auto left = std::chrono::ceil<Duration>(deadline - Steady::now());
    if (left <= 0ms && timeouts.stop.stop_requested()) throw Unavailable("stopped waiting for the sandbox");
    if (left <= 0ms) {
      throw Unavailable("the sandbox's supervisor did not answer within " + format_duration(timeouts.limit));
    }
    if (poll(watched.data(), watched.size(), static_cast<int>(left.count())) <= 0) continue;
    if (watched[1].revents != 0) {
      watched[1].fd = -1;
      deadline = std::min(deadline, Steady::now() + timeouts.after_stop);
    }
    if (watched[0].revents == 0) continue;
    std::array<char, 16384> buffer{};
    const auto length = recv(connection.get(), buffer.data(), buffer.size(), 0);
    if (length <= 0) throw_connection_lost();
    message.append(buffer.data(), static_cast<std::size_t>(length));
  }
  return message;
}

}  // namespace repool::sandbox
