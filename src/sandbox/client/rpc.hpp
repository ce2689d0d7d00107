// Requests to the supervisor, over a Unix socket: a connection carries one request and its reply.
#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "model/time.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

// The path may be of any length. Replaces what is there.
Descriptor listen_at(const std::filesystem::path& socket_file);
// Empty if nobody listens.
Descriptor connect_to(const std::filesystem::path& socket_file);

struct Timeouts {
  Duration limit = 1min;
  std::stop_token stop;
  Duration after_stop{};  // How much longer to wait once `stop` is requested.
};

// Both throw Unavailable if the other side has gone or their timeouts runs out.
void send_message(const Descriptor& connection, std::string_view message);
std::string receive_message(const Descriptor& connection, const Timeouts& timeouts);

}  // namespace repool::sandbox
