#include "support/http/client.hpp"

#include <fmt/format.h>

#include <cctype>
#include <mutex>

#include "model/error.hpp"
#include "support/http/socket.hpp"
#include "support/http/transfer.hpp"

namespace repool::http {

struct Client::State {
  // One caller's means of making calls. The multi handle holds its kept connections, and can be woken.
  struct Handles {
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
  };

  Handles borrow() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) return {};
    auto handles = std::move(idle.back());
    idle.pop_back();
    return handles;
  }

  void give_back(Handles handles) {
    constexpr std::size_t most_idle = 32;
    const std::lock_guard lock(mutex);
    if (idle.size() < most_idle) idle.push_back(std::move(handles));
  }

  void close_idle() {
    const std::lock_guard lock(mutex);
    idle.clear();
  }

  Options options;
  std::mutex mutex;
  std::vector<Handles> idle;
};

Client::Client(Options options) : state_(std::make_unique<State>()) {
  static const auto started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw Error(fmt::format("cannot start libcurl: {}", curl_easy_strerror(started)));
  state_->options = std::move(options);
}

Client::~Client() = default;

Response Client::send(const Request& request) {
  auto handles = state_->borrow();
  if (!handles.multi || !handles.easy) throw Error("cannot start libcurl: out of memory or file descriptors");
  try {
    auto response = transfer(handles.multi.get(), handles.easy.get(), state_->options, request);
    state_->give_back(std::move(handles));
    return response;
  } catch (const Unavailable&) {
    // If the network dropped this connection it dropped the idle ones too, and each would take a deadline to
    // tell.
    if (!request.stop.stop_requested()) state_->close_idle();
    throw;
  }
}

Upgrade Client::upgrade(const Request& request) { return request_upgrade(state_->options, request); }

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                       std::string_view("-._~").find(letter) != std::string_view::npos;
    escaped += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace repool::http
