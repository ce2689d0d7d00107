// A TCP port on the loopback that leads to a Unix socket, for a program that can only dial TCP.
#pragma once

#include <string>
#include <thread>

#include "support/system.hpp"

namespace repool {

// Any local user can connect, so what listens at the socket has to ask for a login.
class LoopbackForward {
 public:
  explicit LoopbackForward(std::string unix_socket);

  int port() const { return port_; }

 private:
  void serve(const std::stop_token& stop) const;

  std::string unix_socket_;
  Descriptor listener_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace repool
