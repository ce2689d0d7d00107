#include "kube/client/websocket.hpp"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <wslay/wslay.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "model/error.hpp"
#include "support/base64.hpp"
#include "support/http/socket.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

// Not v5: the API server translates that one, and reports Success when the kubelet's stream ends with no
// status. This one it passes through, so the status is the container runtime's own.
constexpr const char* channel_protocol = "v4.channel.k8s.io";

// RFC 6455, section 4.2.2.
std::string accept_value_for(const std::string& key) {
  const auto text = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return encode_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::unique_ptr<http::Socket> shake_hands(Client& client, const Call& call, Duration limit) {
  const auto key = encode_base64(random_hex(8));
  auto [response, socket] = client.upgrade(
      call,
      {"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: " + key,
       std::string("Sec-WebSocket-Protocol: ") + channel_protocol},
      limit);
  if (response.headers["sec-websocket-accept"] != accept_value_for(key)) {
    throw Error("the server's answer is not a WebSocket handshake");
  }
  if (response.headers["sec-websocket-protocol"] != channel_protocol) {
    throw Error(std::string("the server does not speak ") + channel_protocol);
  }
  return std::move(socket);
}

}  // namespace

// wslay reads and writes only memory here, so that no failure of the socket has to cross its frames.
struct WebSocket::State {
  using Steady = std::chrono::steady_clock;

  State(std::unique_ptr<http::Socket> upgraded, Duration ping_every)
      : socket(std::move(upgraded)), ping_interval(ping_every) {
    const wslay_event_callbacks callbacks{.recv_callback = give_bytes,
                                          .send_callback = take_bytes,
                                          .genmask_callback = make_mask,
                                          .on_msg_recv_callback = take_message};
    if (wslay_event_context_client_init(&frames, &callbacks, this) != 0) throw std::bad_alloc();
    wslay_event_config_set_max_recv_msg_length(frames, std::uint64_t{1024} * 1024);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { wslay_event_context_free(frames); }

  static ssize_t give_bytes(wslay_event_context_ptr context, std::uint8_t* buffer, std::size_t size,
                            int /*flags*/, void* self) {
    auto& bytes = static_cast<State*>(self)->incoming;
    if (bytes.empty()) {
      wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
      return -1;
    }
    const auto length = std::min(size, bytes.size());
    std::copy_n(bytes.begin(), length, buffer);
    bytes.erase(0, length);
    return static_cast<ssize_t>(length);
  }

  static ssize_t take_bytes(wslay_event_context_ptr /*context*/, const std::uint8_t* data, std::size_t size,
                            int /*flags*/, void* self) {
    static_cast<State*>(self)->outgoing.append(reinterpret_cast<const char*>(data), size);
    return static_cast<ssize_t>(size);
  }

  static int make_mask(wslay_event_context_ptr /*context*/, std::uint8_t* mask, std::size_t size,
                       void* /*self*/) {
    return RAND_bytes(mask, static_cast<int>(size)) == 1 ? 0 : -1;
  }

  static void take_message(wslay_event_context_ptr /*context*/, const wslay_event_on_msg_recv_arg* message,
                           void* self) {
    if (message->opcode != WSLAY_BINARY_FRAME || message->msg_length == 0) return;
    static_cast<State*>(self)->messages.push_back(
        {.channel = message->msg[0],
         .data = {reinterpret_cast<const char*>(message->msg + 1), message->msg_length - 1}});
  }

  void send_frame(wslay_opcode opcode, std::string_view data) {
    const wslay_event_msg message{.opcode = static_cast<std::uint8_t>(opcode),
                                  .msg = reinterpret_cast<const std::uint8_t*>(data.data()),
                                  .msg_length = data.size()};
    // It is refused once the stream is closing, which `take` reports.
    if (wslay_event_queue_msg(frames, &message) == WSLAY_ERR_NOMEM) throw std::bad_alloc();
    flush();
  }

  void flush() {
    if (wslay_event_send(frames) != 0) throw Error("cannot make a WebSocket frame");
    socket->write(std::exchange(outgoing, {}));
  }

  // False if nothing has come.
  bool receive() {
    if (wslay_event_get_read_enabled(frames) == 0) {
      throw Error("the server broke the WebSocket protocol, or sent a message of more than 1 MiB");
    }
    auto bytes = socket->read();
    if (!bytes) throw Unavailable("the connection was cut");
    if (bytes->empty()) return false;
    incoming += *bytes;
    if (wslay_event_recv(frames) != 0) wslay_event_shutdown_read(frames);
    flush();  // Pongs, and the answer to a close.
    return true;
  }

  bool closed() const { return wslay_event_get_close_received(frames) != 0; }

  std::unique_ptr<http::Socket> socket;
  Duration ping_interval;
  Steady::time_point next_ping = Steady::now() + ping_interval;
  wslay_event_context_ptr frames = nullptr;
  std::string incoming;
  std::string outgoing;
  std::deque<ChannelMessage> messages;
};

WebSocket::WebSocket(Client& client, const Call& call, Duration limit)
    : state_(std::make_unique<State>(shake_hands(client, call, limit), client.limits().ping)) {}

WebSocket::~WebSocket() = default;

std::optional<ChannelMessage> WebSocket::take() {
  auto& state = *state_;
  while (state.messages.empty()) {
    if (state.closed()) return std::nullopt;
    if (state.receive()) continue;
    if (const auto now = State::Steady::now(); now >= state.next_ping) {
      state.next_ping = now + state.ping_interval;
      state.send_frame(WSLAY_PING, "repool");
    }
    return std::nullopt;
  }
  auto message = std::move(state.messages.front());
  state.messages.pop_front();
  return message;
}

bool WebSocket::ended() const { return state_->messages.empty() && state_->closed(); }

void WebSocket::wait() { state_->socket->wait(); }

int WebSocket::descriptor() const { return state_->socket->descriptor(); }

void WebSocket::send(int channel, std::string_view data) {
  std::string message(1, static_cast<char>(channel));
  state_->send_frame(WSLAY_BINARY_FRAME, message.append(data));
}

}  // namespace repool::kube
