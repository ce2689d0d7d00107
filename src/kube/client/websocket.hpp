// A WebSocket to the API server, in the protocol v4.channel.k8s.io: each message begins with the number of
// its channel. For one thread.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kube/client/client.hpp"

namespace repool::kube {

struct ChannelMessage {
  int channel = 0;
  std::string data;
};

// All throw Unavailable once `limit` has passed or the call is stopped.
class WebSocket {
 public:
  WebSocket(Client& client, const Call& call, Duration limit);
  ~WebSocket();

  // The next message, if one has come. Throws if the stream is cut or breaks the protocol, but only after
  // every message that came before.
  std::optional<ChannelMessage> take();
  // Whether the server has closed it properly, and every message was taken.
  bool ended() const;
  // After `take` gave nothing: returns when it is worth another try.
  void wait();
  int descriptor() const;

  void send(int channel, std::string_view data);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::kube
