// The server's side of exec and port-forward over a WebSocket, byte by byte, so that a test can get it wrong.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/gate.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {

// The first bytes of frames: the final bit and the opcode.
enum class FrameStart : unsigned char {
  Fragment = 0x02,
  LastFragment = 0x80,
  Binary = 0x82,
  Close = 0x88,
  Ping = 0x89,
  Pong = 0x8a,
};

struct ClientFrame {
  FrameStart start;
  std::string payload;
};

std::string frame(FrameStart start, const std::string& payload = "");
std::string on_channel(char channel, const std::string& data);
// The frames that end a command: its status, and the close.
std::string command_exit(int code);
// The frames that begin a port-forward.
std::string port_opening(int port);

std::string handshake_answer(const Received& request, const std::string& protocol = "v4.channel.k8s.io");
// Nothing if the client has gone, or has not masked the frame.
std::optional<ClientFrame> read_frame(Exchange& exchange);
// An HTTP request that comes on channel 0.
std::string read_forwarded_request(Exchange& exchange);

// Accepts the upgrade and sends the frames, in one write, and then hangs up.
Handler stream_frames(const std::string& frames);
// Accepts a port-forward, reads a request, sends the frames that `answer` gives for it, and hangs up.
Handler serve_port(const std::function<std::string(const std::string& request)>& answer);
// The frame of a whole HTTP answer.
std::string forwarded_answer(int status, const std::string& body);

// "yes: TEXT", "no: TEXT" or "error: TEXT"
std::string said(const GateAnswer& answer);

}  // namespace repool::test
