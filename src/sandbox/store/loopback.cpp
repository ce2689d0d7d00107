#include "sandbox/store/loopback.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <random>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {
namespace {

bool can_bind(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe) throw_system_error("make a socket");
  // As the servers do, so that the remains of old connections don't make a port look taken.
  const int yes = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

int free_port(int wanted) {
  if (wanted != 0 && can_bind(wanted)) return wanted;
  // Below the ports that Linux gives to outgoing connections, so that a port stays free over a restart.
  std::uniform_int_distribution<int> any(15000, 29999);
  std::random_device random;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const int port = any(random);
    if (can_bind(port)) return port;
  }
  throw_system_error("listen on 127.0.0.1");
}

std::string loopback_url(int port) { return fmt::format("https://127.0.0.1:{}", port); }

}  // namespace repool::sandbox
