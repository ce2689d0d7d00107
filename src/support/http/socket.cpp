#include "support/http/socket.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/http/headers.hpp"
#include "support/http/transfer.hpp"
#include "support/http/url.hpp"

namespace repool::http {
namespace {

// A connection that libcurl has made, with its TLS and its proxy, and then leaves to us.
class CurlSocket final : public Socket {
 public:
  CurlSocket(const Options& options, const Request& request)
      : activity_(printable(request.method + " " + Url(request.url).shown())),
        timeout_(request.timeout),
        stop_(request.stop) {
    if (!multi_ || !easy_) throw Error("cannot start libcurl: out of memory or file descriptors");
    connect_only(multi_.get(), easy_.get(), options, request);
    curl_easy_getinfo(easy_.get(), CURLINFO_ACTIVESOCKET, &descriptor_);
  }
  ~CurlSocket() override { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  std::optional<std::string> read() override {
    require_time();
    if (!unread_.empty()) return std::exchange(unread_, {});
    std::array<char, 16384> buffer{};
    std::size_t length = 0;
    const auto code = curl_easy_recv(easy_.get(), buffer.data(), buffer.size(), &length);
    if (code == CURLE_AGAIN) return "";
    if (code != CURLE_OK) fail("the connection was lost");
    if (length == 0) return std::nullopt;
    return std::string(buffer.data(), length);
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      require_time();
      std::size_t length = 0;
      const auto code = curl_easy_send(easy_.get(), bytes.data(), bytes.size(), &length);
      if (code != CURLE_OK && code != CURLE_AGAIN) return;
      if (code == CURLE_AGAIN) wait_until(CURL_WAIT_POLLOUT);
      bytes.remove_prefix(length);
    }
  }

  int descriptor() const override { return descriptor_; }
  void wait() override { wait_until(CURL_WAIT_POLLIN); }

  void put_back(std::string bytes) { unread_ = std::move(bytes); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Unavailable(fmt::format("cannot {}: {}", activity_, cause));
  }

 private:
  using Steady = std::chrono::steady_clock;

  void require_time() const {
    if (stop_.stop_requested()) fail("stopped");
    if (Steady::now() >= deadline_) fail("timed out after " + format_duration(timeout_));
  }

  void wait_until(short event) {
    const std::stop_callback wake(stop_, [this] { curl_multi_wakeup(multi_.get()); });
    const auto pause = std::clamp<Duration>(std::chrono::ceil<Duration>(deadline_ - Steady::now()), 0ms, 1s);
    curl_waitfd watched{.fd = descriptor_, .events = event};
    if (curl_multi_poll(multi_.get(), &watched, 1, static_cast<int>(pause.count()), nullptr) != CURLM_OK) {
      fail("the connection cannot be watched");
    }
  }

  std::string activity_;
  Duration timeout_;
  Steady::time_point deadline_ = Steady::now() + timeout_;
  std::stop_token stop_;
  std::unique_ptr<CURLM, CurlDeleter<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::unique_ptr<CURL, CurlDeleter<curl_easy_cleanup>> easy_{curl_easy_init()};
  curl_socket_t descriptor_ = CURL_SOCKET_BAD;
  std::string unread_;
};

// Lets libcurl read the answer to a request that has been sent already.
class AnswerOnly final : public Duplex {
 public:
  explicit AnswerOnly(Duplex& source) : source_(source) {}

  std::optional<std::string> read() override { return source_.read(); }
  void write(std::string_view /*bytes*/) override {}
  int descriptor() const override { return source_.descriptor(); }

 private:
  Duplex& source_;
};

// Connecting has checked the method and the headers.
std::string request_head(const Request& request) {
  const Url url(request.url);
  const auto query = url.part(CURLUPART_QUERY);
  auto head = fmt::format("{} {}{}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: repool\r\n", request.method,
                          url.part(CURLUPART_PATH), query.empty() ? "" : "?", query, url.authority());
  for (const auto& header : request.headers) head += header + "\r\n";
  return head + "\r\n";
}

constexpr std::string_view end_of_head = "\r\n\r\n";

// It may have read beyond the head.
std::string read_head(CurlSocket& socket) {
  constexpr std::size_t head_limit = std::size_t{64} * 1024;
  std::string bytes;
  while (bytes.find(end_of_head) == std::string::npos) {
    if (bytes.size() > head_limit) socket.fail("the answer's headers are larger than 64 KiB");
    const auto piece = socket.read();
    if (!piece) socket.fail("the server hung up before it answered");
    if (piece->empty()) socket.wait();
    bytes += *piece;
  }
  return bytes;
}

}  // namespace

Upgrade request_upgrade(const Options& options, const Request& request) {
  auto socket = std::make_unique<CurlSocket>(options, request);
  socket->write(request_head(request));
  auto bytes = read_head(*socket);
  if (!bytes.starts_with("HTTP/1.1 101")) {
    socket->put_back(std::move(bytes));
    AnswerOnly refusal(*socket);
    auto replay = request;
    replay.through = &refusal;
    return {.response = Client().send(replay)};
  }
  const auto end = bytes.find(end_of_head);
  Response response{.status = 101};
  for (const auto& line : split(std::string_view(bytes).substr(0, end), '\n')) add_header(response, line);
  socket->put_back(bytes.substr(end + end_of_head.size()));
  return {.response = std::move(response), .socket = std::move(socket)};
}

}  // namespace repool::http
