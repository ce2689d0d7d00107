#include "tests/integration/kube/gate_streams.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

#include "support/base64.hpp"

namespace repool::test {

std::string frame(FrameStart start, const std::string& payload) {
  const auto size = payload.size();
  const int length_bytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
  std::string bytes{static_cast<char>(start), static_cast<char>(length_bytes == 0 ? size
                                                                : size < 65536    ? 126
                                                                                  : 127)};
  for (int byte = length_bytes - 1; byte >= 0; --byte) bytes += static_cast<char>(size >> (8 * byte));
  return bytes + payload;
}

std::string on_channel(char channel, const std::string& data) {
  return frame(FrameStart::Binary, channel + data);
}

std::string command_exit(int code) {
  auto status = json::parse(R"({"metadata": {}, "status": "Success"})");
  if (code != 0) {
    status["status"] = "Failure";
    status["reason"] = "NonZeroExitCode";
    status["details"]["causes"][0] = {{"reason", "ExitCode"}, {"message", std::to_string(code)}};
  }
  return on_channel(3, status.dump()) + frame(FrameStart::Close, "\x03\xe8");
}

std::string port_opening(int port) {
  const std::string number{static_cast<char>(port), static_cast<char>(port >> 8)};
  return on_channel(0, number) + on_channel(1, number);
}

std::string handshake_answer(const Received& request, const std::string& protocol) {
  const auto text = request.header("sec-websocket-key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format(
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Accept: {}\r\nSec-WebSocket-Protocol: {}\r\n\r\n",
      encode_base64(std::string(digest.begin(), digest.end())), protocol);
}

std::optional<ClientFrame> read_frame(Exchange& exchange) {
  const auto head = exchange.read_raw(2);
  if (!head || ((*head)[1] & 0x80) == 0) return std::nullopt;
  auto size = static_cast<std::size_t>((*head)[1] & 0x7f);
  if (size >= 126) {
    const auto length = exchange.read_raw(size == 126 ? 2 : 8).value_or("");
    size = 0;
    for (const char byte : length) size = size << 8U | static_cast<unsigned char>(byte);
  }
  const auto mask = exchange.read_raw(4);
  auto payload = exchange.read_raw(size);
  if (!mask || !payload) return std::nullopt;
  for (std::size_t at = 0; at < size; ++at)
    (*payload)[at] = static_cast<char>((*payload)[at] ^ (*mask)[at % 4]);
  return ClientFrame{static_cast<FrameStart>((*head)[0]), *payload};
}

std::string read_forwarded_request(Exchange& exchange) {
  std::string request;
  while (const auto next = read_frame(exchange)) {
    if (next->start == FrameStart::Binary && next->payload.starts_with('\0'))
      request += next->payload.substr(1);
    const auto head_end = request.find("\r\n\r\n");
    if (head_end == std::string::npos) continue;
    const auto header = request.find("Content-Length: ");
    const auto length = header < head_end ? std::stoul(request.substr(header + 16, 20)) : 0;
    if (request.size() >= head_end + 4 + length) break;
  }
  return request;
}

Handler stream_frames(const std::string& frames) {
  return [=](Exchange& exchange) { exchange.send_raw(handshake_answer(exchange.request()) + frames); };
}

Handler serve_port(const std::function<std::string(const std::string& request)>& answer) {
  return [=](Exchange& exchange) {
    stream_frames(port_opening(8080))(exchange);
    exchange.send_raw(answer(read_forwarded_request(exchange)));
  };
}

std::string forwarded_answer(int status, const std::string& body) {
  return on_channel(
      0, fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body));
}

std::string said(const GateAnswer& answer) {
  using Verdict = GateAnswer::Verdict;
  return (answer.verdict == Verdict::Yes  ? "yes: "
          : answer.verdict == Verdict::No ? "no: "
                                          : "error: ") +
         answer.text;
}

}  // namespace repool::test
