#include "sandbox/loopback.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <random>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {
namespace {

// Whether `operation`, bind or connect, works on the port.
bool try_port(int port, int (*operation)(int, const sockaddr*, socklen_t)) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe) throw_system_error("make a socket");
  // As the servers do, so that the remains of old connections don't make a port look taken.
  const int yes = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const timeval patience{.tv_sec = 1};
  setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return operation(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

int free_port(int wanted) {
  if (wanted != 0 && try_port(wanted, bind)) return wanted;
  // Below the ports that Linux gives to outgoing connections, so that a port stays free over a restart.
  std::uniform_int_distribution<int> any(15000, 29999);
  std::random_device random;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const int port = any(random);
    if (try_port(port, bind)) return port;
  }
  throw_system_error("listen on 127.0.0.1");
}

bool is_listening(int port) { return try_port(port, connect); }

std::string loopback_url(int port) { return fmt::format("https://127.0.0.1:{}", port); }

}  // namespace repool::sandbox
